// Package todo is the task list: the model keeps it, and is told when anyone else changes it.
package todo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// Status is how far a task has come.
type Status string

// The statuses.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Cancelled  Status = "cancelled"
)

// Item is one task.
type Item struct {
	Content string `json:"content"`
	Status  Status `json:"status"`
}

const (
	toolName   = "todo_write"
	maxItems   = 200
	maxContent = 2000
)

// List is a conversation's tasks.
type List struct {
	mu    sync.Mutex
	items []Item
	// known is the list as the history last shows it.
	known string
}

// Tool is todo_write.
func (l *List) Tool(a *app.App) agent.Tool {
	return agent.Tool{
		Name:        toolName,
		Whole:       true,
		Description: "Replace your task list, for work of several steps. Keep it current.",
		Schema: `{"type":"object","properties":{"todos":{"type":"array","items":{"type":"object","properties":{"content":{"type":"string"},` +
			`"status":{"type":"string","enum":["pending","in_progress","completed","cancelled"]}}}}},"required":["todos"]}`,
		Run: func(_ context.Context, call agent.Call) agent.Result { return l.write(a.Mode(), call.Args) },
	}
}

// Command is /todo.
func (l *List) Command(a *app.App) app.Command {
	return app.Command{Name: "todo", Aliases: []string{"todos"}, Usage: "[add TEXT | done N | clear]",
		Help: "show or change the task list", Complete: app.Choices("add", "done", "clear"),
		Run: func(_ context.Context, args string) error { return l.command(a.UI, args) }}
}

// Observe takes the list from a history that replaces the present one.
func (l *List) Observe(event agent.Event) {
	replaced, ok := event.(agent.Replaced)
	if !ok {
		return
	}
	items := lastShown(replaced.Messages)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known = describe(items)
	if !replaced.Compacted {
		l.items = items
	}
}

// Set replaces the tasks.
func (l *List) Set(items []Item) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = items
}

// Items gives a copy of the tasks.
func (l *List) Items() []Item {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// Open counts the tasks that are still to do.
func (l *List) Open() (open int) {
	for _, item := range l.Items() {
		if item.Status == Pending || item.Status == InProgress {
			open++
		}
	}
	return open
}

func (l *List) String() string { return describe(l.Items()) }

func marks() map[Status]string {
	return map[Status]string{Pending: " ", InProgress: ">", Completed: "x", Cancelled: "-"}
}

func describe(items []Item) string {
	var lines []string
	for i, item := range items {
		lines = append(lines, fmt.Sprintf("%d. [%s] %s", i+1, marks()[item.Status], item.Content))
	}
	return strings.Join(lines, "\n")
}

// parse undoes describe.
func parse(list string) (items []Item) {
	for line := range strings.SplitSeq(list, "\n") {
		_, rest, _ := strings.Cut(line, ". [")
		given, content, _ := strings.Cut(rest, "] ")
		for status, mark := range marks() {
			if mark == given {
				items = append(items, Item{content, status})
			}
		}
	}
	return items
}

const (
	topic    = "tasks"
	reminder = "Your task list ([>] in progress, [x] completed, [-] cancelled); update it with " + toolName + ":\n"
)

// Remind tells the model of the list, if that is not as the model last saw it.
func (l *List) Remind(history *agent.History) {
	if list, isNews := l.show(); isNews {
		history.Remind(topic, "") // the model's own list may have come between two that are alike
		history.Remind(topic, reminder+cmp.Or(list, "(empty)"))
	}
}

// show gives the list, which the model knows from now on.
func (l *List) show() (list string, isNews bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	list = describe(l.items)
	isNews, l.known = list != l.known, list
	return list, isNews
}

const written = "The task list is now:\n"

func (l *List) write(mode app.Mode, args json.RawMessage) agent.Result {
	if mode.Name == setting.ModePlan {
		return agent.Failure("plan mode keeps no task list; the plan's to-dos are created when the user approves it")
	}
	items, err := decode(args)
	if err != nil {
		return agent.Failure("%v", err)
	}
	l.Set(items)
	list, _ := l.show()
	return agent.Result{Text: written + list}
}

func decode(raw json.RawMessage) ([]Item, error) {
	var args struct{ Todos []Item }
	if err := json.Unmarshal(raw, &args); err != nil || args.Todos == nil {
		return nil, errors.New(`give the whole list, as {"todos": [{"content": "...", "status": "pending"}]}`)
	}
	if len(args.Todos) > maxItems {
		return nil, fmt.Errorf("the list takes %d tasks at most; merge some", maxItems)
	}
	for i := range args.Todos {
		item := &args.Todos[i]
		item.Content = strings.Join(strings.Fields(item.Content), " ")
		if item.Content == "" || len(item.Content) > maxContent {
			return nil, fmt.Errorf("task %d needs a content of 1 to %d bytes", i+1, maxContent)
		}
		item.Status = statusNamed(string(item.Status))
		if item.Status == "" {
			return nil, fmt.Errorf("task %d needs the status pending, in_progress, completed or cancelled", i+1)
		}
	}
	return args.Todos, nil
}

func statusNamed(name string) Status {
	switch strings.ToLower(name) {
	case "", "pending", "todo":
		return Pending
	case "in_progress", "in progress", "in-progress":
		return InProgress
	case "completed", "done":
		return Completed
	case "cancelled", "canceled":
		return Cancelled
	}
	return ""
}

// lastShown finds the list that a history ends with, after a resume or a rewind.
func lastShown(messages []model.Message) (items []Item) {
	asked := map[string]string{}
	for _, message := range messages {
		for _, call := range message.ToolCalls {
			if call.Name == toolName {
				asked[call.ID] = call.Arguments
			}
		}
		if args, ok := asked[message.ToolCallID]; ok && strings.HasPrefix(message.Content, written) {
			items, _ = decode(json.RawMessage(args))
		}
		if message.Role == model.Reminder && message.Name == topic {
			items = parse(message.Content)
		}
	}
	return items
}
