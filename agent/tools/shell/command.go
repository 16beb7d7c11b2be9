package shell

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/internal/shorten"
	"nullray/sandbox/safetext"
)

const shownLines = 40

// Task names a command in the background.
type Task struct{ ID, Line string }

func (t *task) summary() Task { return Task{string(t.id), shorten.Line(t.line, 60)} }

// TellEnded lets the model know why a task that it started is gone.
func (t Task) TellEnded(history *agent.History, why string) {
	topic := "task " + t.ID
	history.Remind(topic, "") // a later task may have the same name and end
	history.Remind(topic, fmt.Sprintf("Task %s (%s) has ended: %s", t.ID, t.Line, why))
}

// tasks lists them, oldest first.
func (s *Shell) tasks() []*task {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.byID), func(a, b *task) int { return a.tail.began.Compare(b.tail.began) })
}

// Running lists the tasks that have not ended.
func (s *Shell) Running() (running []Task) {
	for _, t := range s.tasks() {
		if !t.ended() {
			running = append(running, t.summary())
		}
	}
	return running
}

func (t *task) state() string {
	switch {
	case !t.ended():
		return "running for " + time.Since(t.tail.began).Truncate(time.Second).String()
	case t.err != nil:
		return "stopped"
	}
	return fmt.Sprint("exit status ", t.result.Status)
}

// Command is /tasks.
func (s *Shell) Command(a *app.App) app.Command {
	return app.Command{
		Name: "tasks", Usage: "[ID | stop ID | stop all]", Help: "list the background commands, show one's output, or stop it",
		Complete: app.Choices("stop"),
		Run: func(_ context.Context, args string) (err error) {
			var text string
			switch verb, id, _ := strings.Cut(args, " "); verb {
			case "":
				text = s.list()
			case "stop":
				text, err = s.stopForUser(a.History, taskID(strings.TrimSpace(id)))
			default:
				text, err = s.show(taskID(args))
			}
			if err == nil {
				a.UI.Print(text)
			}
			return err
		},
	}
}

func (s *Shell) list() string {
	var rows strings.Builder
	for _, t := range s.tasks() {
		fmt.Fprintf(&rows, "%s\t%s\t%s\n", safetext.Line(string(t.id)), t.state(), t.summary().Line)
	}
	return cmp.Or(phrase.Table(rows.String()), "no command has run in the background")
}

func (s *Shell) show(id taskID) (string, error) {
	t, err := s.find(id)
	if err != nil {
		return "", err
	}
	return annotate(strings.Join(t.tail.lines(shownLines), "\n"), t.state()), nil
}

func (s *Shell) stopForUser(history *agent.History, id taskID) (string, error) {
	var out strings.Builder
	for _, t := range s.tasks() {
		if t.ended() || t.id != id && id != "all" {
			continue
		}
		t.stop()
		<-t.done
		t.summary().TellEnded(history, "the user stopped it.")
		fmt.Fprintf(&out, "stopped task %s\n", safetext.Line(string(t.id)))
	}
	if out.Len() == 0 && id == "all" {
		return "no task is running", nil
	}
	if out.Len() == 0 {
		return "", fmt.Errorf("no running task is called %q; /tasks lists them", id)
	}
	return out.String(), nil
}
