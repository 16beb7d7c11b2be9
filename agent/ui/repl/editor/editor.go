// Package editor holds the message that the user is writing. While the REPL is
// idle, liner edits and shows it; during a turn it is one of the live rows.
package editor

import (
	"slices"
	"strings"

	"nullray/agent/ui/repl/keys"
	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/screen"
	"nullray/agent/ui/repl/style"
)

// The marks before a message's first line and before the others.
const (
	Marker       = "> "
	Continuation = "  "
)

// Editor is a draft. Its zero value is an empty one that cannot be opened.
type Editor struct {
	Screen  *screen.Screen
	History *History

	above  []string // finished lines
	line   line     // liner has it instead while prompt is set
	pastes []paste

	prompt *prompt
	header []render.Line // the rows that Open drew above liner's
	width  int           // of the window, then
}

// Open hands a closed draft to liner, below header, and reports whether liner has it.
func (e *Editor) Open(header []render.Line) bool {
	fits := func() bool { width, _ := e.Screen.Size(); return width >= screen.MinWidth }
	if !fits() {
		return false
	}
	width, height := e.Screen.Size()
	above := e.rowsAbove(width)
	e.width = width
	e.header = slices.Concat(header, above[max(0, len(above)-height/2):])
	e.Screen.Print(e.header...)
	e.Screen.Draw(nil)
	e.prompt = startPrompt(e.marker(), e.line, e.History.entries, fits)
	if e.prompt == nil {
		e.Screen.Erase(len(e.header))
	}
	return e.prompt != nil
}

// IsOpen reports whether liner has the draft.
func (e *Editor) IsOpen() bool { return e.prompt != nil }

// Close takes the draft back from liner, and erases what Open drew.
func (e *Editor) Close() {
	if e.prompt == nil {
		return
	}
	e.line, e.prompt = e.prompt.stop(), nil
	width, _ := e.Screen.Size()
	// After a resize the terminal has wrapped the rows anew, but liner went up by its old count.
	cursor := render.Text("", Marker+e.line.before).Width()
	rows := cursor/width - cursor/e.width
	for _, row := range e.header {
		rows += len(row.Break(width))
	}
	e.Screen.Erase(rows)
}

// Abandon is Close after another has written below the header, which then stays.
func (e *Editor) Abandon() {
	e.header = nil
	e.Close()
}

func (e *Editor) marker() string {
	if len(e.above) > 0 {
		return Continuation
	}
	return Marker
}

func (e *Editor) rowsAbove(width int) (rows []render.Line) {
	for _, text := range e.above {
		rows = append(rows, render.Text("", text).Break(width-len(Marker))...)
	}
	return render.Hang(render.Text("", Marker), render.Text("", Continuation), rows)
}

// Rows shows a closed draft, with a mark for its cursor.
func (e *Editor) Rows(theme style.Theme, width int) []render.Line {
	row := render.Text("", e.marker()+e.line.before)
	if under := e.line.edit(keys.Right).before[len(e.line.before):]; under == "" || theme.Plain() {
		row = row.Add(theme.Dim, "▏").Add("", e.line.after)
	} else {
		row = row.Add(theme.Reverse, under).Add("", e.line.after[len(under):])
	}
	return append(e.rowsAbove(width), row.Break(width)...)
}

// Type inserts a character that the user typed.
func (e *Editor) Type(text string) {
	if e.prompt != nil {
		e.prompt.send(text)
	} else {
		e.line.before += text
	}
}

// Edit does one of the line editor's actions.
func (e *Editor) Edit(action keys.Action) {
	if len(e.above) > 0 && e.editAcrossLines(action) {
		return
	}
	if e.prompt != nil {
		e.prompt.send(linerKey(action))
	} else {
		e.line = e.line.edit(action)
	}
}

// editAcrossLines reaches the finished lines, which liner does not know of.
func (e *Editor) editAcrossLines(action keys.Action) (done bool) {
	if action != keys.HistoryPrev && action != keys.Backspace {
		return false
	}
	e.Close()
	last := len(e.above) - 1
	switch {
	case action == keys.HistoryPrev:
		e.line = line{e.above[last], newlineMark + e.line.String()}
	case e.line.before == "":
		e.line.before = e.above[last]
	default:
		return false
	}
	e.above = e.above[:last]
	return true
}

// Newline starts another line at the cursor.
func (e *Editor) Newline() {
	e.Close()
	e.above = append(e.above, strings.Split(e.line.before, newlineMark)...)
	e.line.before = ""
}

// Continue turns a backslash before the cursor into a new line, if there is one.
func (e *Editor) Continue() (continued bool) {
	e.Close()
	e.line.before, continued = strings.CutSuffix(e.line.before, `\`)
	if continued {
		e.Newline()
	}
	return continued
}

// Empty reports whether nothing is written.
func (e *Editor) Empty() bool {
	e.Close()
	return len(e.above) == 0 && e.line == line{}
}

// BeforeCursor is the draft up to the cursor.
func (e *Editor) BeforeCursor() string {
	e.Close()
	return strings.Join(append(slices.Clip(e.above), e.line.before), "\n")
}

// Complete replaces word, which ends at the cursor.
func (e *Editor) Complete(word, with string) {
	e.Close()
	e.line.before = strings.TrimSuffix(e.line.before, word) + with
}

// Take empties the draft and returns it.
func (e *Editor) Take() Message {
	e.Close()
	typed := unfold(strings.Join(append(e.above, e.line.String()), "\n"))
	e.above, e.line = nil, line{}
	return Message{Typed: typed, Text: e.expand(typed)}
}

// Restore puts text in front of the draft, as lines of its own. It reports
// whether the text shows there, rather than a label for it.
func (e *Editor) Restore(text string) (shown bool) {
	var lines []string
	shown = canHold(text)
	if shown {
		lines = strings.Split(strings.ReplaceAll(text, "\t", tabMark), "\n")
	} else {
		lines = []string{e.hold(text)}
	}
	if e.Empty() {
		lines, e.line.before = lines[:len(lines)-1], lines[len(lines)-1]
	}
	e.above = append(lines, e.above...)
	return shown
}
