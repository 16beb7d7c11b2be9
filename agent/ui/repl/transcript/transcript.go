// Package transcript shows a conversation's events as they come.
package transcript

import (
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/ui/repl/editor"
	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/screen"
	"nullray/agent/ui/repl/style"
	"nullray/profiles/setting"
)

// Transcript writes the scrollback, and knows what is still in progress.
type Transcript struct {
	Screen   *screen.Screen
	Theme    style.Theme
	Settings func() *setting.Settings
	Blocks   Blocks
	// LastDiff is the latest edit's.
	LastDiff string

	reply     render.Markdown
	reasoning strings.Builder
	running   []agent.Call
	last      kind
}

// kind is what was printed last. A blank row parts two kinds.
type kind int

const (
	nothing kind = iota
	message
	prose
	brief // calls of one row each, which stay together
	long
	notice
)

func (t *Transcript) print(k kind, rows ...render.Line) {
	if len(rows) == 0 {
		return
	}
	t.begin(k)
	t.Screen.Print(rows...)
}

func (t *Transcript) begin(k kind) {
	if t.last != nothing && (t.last != k || k == long || k == message) {
		t.Screen.Print(nil)
	}
	t.last = k
}

func (t *Transcript) width() int {
	width, _ := t.Screen.Size()
	return width
}

// Show takes the next event.
func (t *Transcript) Show(event agent.Event) {
	switch e := event.(type) {
	case agent.Reasoning:
		t.reasoning.WriteString(e.Text)
	case agent.Text:
		t.endReasoning()
		t.write(e.Text)
	case agent.Replied:
		t.EndReply()
	case agent.Retrying:
		t.EndReply()
		t.Notice("retrying: " + e.Why)
	case agent.Notice:
		t.Notice(e.Text)
	case agent.CallStarted:
		t.running = append(t.running, e.Call)
	case agent.CallEnded:
		if at := slices.IndexFunc(t.running, func(call agent.Call) bool { return call.ID == e.Call.ID }); at >= 0 {
			t.running = slices.Delete(t.running, at, at+1)
		}
		t.showCall(e)
	case agent.TurnEnded:
		t.EndReply()
		t.showOutcome(e.Outcome)
	}
}

func (t *Transcript) write(text string) {
	if !t.Screen.Smart {
		t.begin(prose)
		t.Screen.Stream(text)
		return
	}
	t.reply.Theme, t.reply.Width = t.Theme, t.width()
	t.print(prose, t.reply.Write(text)...)
}

// EndReply makes what has come of a reply final.
func (t *Transcript) EndReply() {
	t.endReasoning()
	t.print(prose, t.reply.Close()...)
	if t.last == prose {
		t.last = long
	}
}

func (t *Transcript) endReasoning() {
	text := strings.TrimSpace(t.reasoning.String())
	t.reasoning.Reset()
	if text == "" {
		return
	}
	var rows []render.Line
	for _, line := range render.Lines(t.Theme.Dim.With(t.Theme.Italic), text) {
		rows = append(rows, line.Wrap(t.width()-len(indent))...)
	}
	t.showBlock(render.Text(t.Theme.Dim, t.bullet()+"thinking"), Block{Title: "thinking", Text: text, rows: rows}, fold{head: 2})
}

func (t *Transcript) showOutcome(outcome agent.Outcome) {
	switch outcome.Stopped {
	case agent.Done:
	case agent.Failed, agent.OverBudget:
		t.Error(outcome.Err)
	case agent.Interrupted:
		t.Notice("interrupted")
	case agent.Looping:
		t.Notice("stopped: " + agent.ErrLooping.Error() + "; tell it what to try, or /continue")
	case agent.MaxSteps:
		t.Notice(fmt.Sprintf("stopped after %d steps; /continue goes on", outcome.Steps))
	default:
		t.Notice("stopped: " + strings.ReplaceAll(string(outcome.Stopped), "_", " "))
	}
}

// Pending is the rows of a reply that are not final yet.
func (t *Transcript) Pending() []render.Line {
	rows := t.reply.Pending()
	if len(rows) > 0 && t.last != prose {
		return append([]render.Line{nil}, rows...)
	}
	return rows
}

// Activity says what is going on now, or "" while the model has the word.
func (t *Transcript) Activity() string {
	switch {
	case len(t.running) > 1:
		return fmt.Sprintf("%d calls", len(t.running))
	case len(t.running) == 1:
		return strings.TrimSpace(t.running[0].Tool.Name + " " + subject(t.running[0]))
	case t.reasoning.Len() > 0:
		return "thinking"
	}
	return ""
}

// Message shows what the user sent.
func (t *Transcript) Message(text string) {
	t.EndReply()
	var rows []render.Line
	for _, line := range render.Lines(t.Theme.Bold, text) {
		rows = append(rows, line.Wrap(t.width()-len(editor.Marker))...)
	}
	t.print(message, render.Hang(render.Text(t.Theme.Accent, editor.Marker), render.Text("", editor.Continuation), rows)...)
}

// Echoed notes that the terminal itself has shown what the user sent.
func (t *Transcript) Echoed() {
	t.Screen.Echoed()
	t.last = message
}

// Notice shows a line from nullray itself.
func (t *Transcript) Notice(text string) { t.remark(t.Theme.Warn, text) }

// Hint is a Notice that needs no attention.
func (t *Transcript) Hint(text string) { t.remark(t.Theme.Dim, text) }

// Error shows a failure.
func (t *Transcript) Error(err error) { t.remark(t.Theme.Bad, fmt.Sprint("error: ", err)) }

// remark leaves a reply in progress to go on below it.
func (t *Transcript) remark(s style.Style, text string) {
	for _, line := range render.Lines(s, text) {
		// A URL that is cut into rows can be neither clicked nor copied.
		isURL := strings.HasPrefix(line.Plain(), "http") && !strings.Contains(line.Plain(), " ")
		if t.Screen.Smart && !isURL {
			t.print(notice, line.Wrap(t.width())...)
		} else {
			t.print(notice, line)
		}
	}
}

// Output shows a command's output, and colours it if it is a diff.
func (t *Transcript) Output(text string) {
	if render.IsDiff(text) {
		t.Rows(render.Diff(t.Theme, text, true).Lines...)
	} else {
		t.Rows(render.Lines("", text)...)
	}
}

// Rows shows rows as they are.
func (t *Transcript) Rows(rows ...render.Line) {
	t.EndReply()
	t.print(notice, rows...)
}

// Apart shows rows with space around them.
func (t *Transcript) Apart(rows ...render.Line) {
	t.EndReply()
	t.print(long, rows...)
}
