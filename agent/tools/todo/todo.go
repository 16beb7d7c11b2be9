// Package todo is the task list: the model keeps it, and sees it at the end of each request.
package todo

import (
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
	if replaced, ok := event.(agent.Replaced); ok && !replaced.Compacted {
		l.Set(lastWritten(replaced.Messages))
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

func (l *List) String() string {
	var lines []string
	marks := map[Status]string{Pending: " ", InProgress: ">", Completed: "x", Cancelled: "-"}
	for i, item := range l.Items() {
		lines = append(lines, fmt.Sprintf("%d. [%s] %s", i+1, marks[item.Status], item.Content))
	}
	return strings.Join(lines, "\n")
}

// Reminder gives the list for a request's tail, while tasks are open.
func (l *List) Reminder() string {
	if l.Open() == 0 {
		return ""
	}
	return "\n\nYour task list ([>] in progress, [x] completed, [-] cancelled); update it with " + toolName + ":\n" + l.String()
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
	return agent.Result{Text: written + l.String()}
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

// lastWritten finds the list that a history ends with, after a resume or a rewind.
func lastWritten(messages []model.Message) (items []Item) {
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
	}
	return items
}
