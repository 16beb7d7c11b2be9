package editor

import (
	"os"

	"github.com/peterh/liner"

	"nullray/agent/ui/repl/keys"
)

// prompt is one call of liner's Prompt. liner has fixed keys and no way to be
// asked for its line or to be cancelled, so it reads from a pipe instead of the
// terminal. The pipe carries only typed text and the editing keys that it knows;
// its completer is the way to its line; and closing the pipe ends it.
type prompt struct {
	keys     *os.File
	replace  chan line
	replaced chan line
	done     chan struct{}
}

// startPrompt shows marker and text. fits is asked after liner has measured the
// terminal, since on a narrow one liner would not edit at all.
func startPrompt(marker string, text line, history []string, fits func() bool) *prompt {
	in, out, err := os.Pipe()
	if err != nil {
		return nil
	}
	terminal := os.Stdin
	os.Stdin = in
	state := liner.NewLiner()
	os.Stdin = terminal

	p := &prompt{out, make(chan line, 1), make(chan line), make(chan struct{})}
	finish := func() {
		state.Close()
		in.Close()
		close(p.done)
	}
	// On a terminal that has hung up liner does not edit either, and swap would wait for ever.
	if _, err := liner.TerminalMode(); err != nil || !fits() {
		finish()
		out.Close()
		return nil
	}
	state.SetMultiLineMode(true)
	state.SetBeep(false)
	state.SetWordCompleter(p.complete)
	for _, entry := range history {
		state.AppendHistory(entry)
	}
	go func() {
		defer finish()
		_, _ = state.PromptWithSuggestion(marker, text.String(), -1) // ends only with the pipe
	}()
	if text.after != "" {
		p.swap(text) // liner misplaces a cursor that starts on any row but the last
	}
	return p
}

func (p *prompt) complete(text string, cursor int) (head string, completions []string, tail string) {
	runes := []rune(text)
	cursor = min(cursor, len(runes)) // a history search counts it in bytes
	p.replaced <- line{string(runes[:cursor]), string(runes[cursor:])}
	next := <-p.replace
	return next.before, []string{""}, next.after
}

// swap gives liner another line and returns the one that it had.
func (p *prompt) swap(text line) line {
	p.replace <- text
	p.send("\t")
	select {
	case old := <-p.replaced:
		return old
	case <-p.done:
		return line{}
	}
}

// stop wipes the line from the screen, leaving the cursor on its first row, and returns it.
func (p *prompt) stop() line {
	text := p.swap(line{})
	p.keys.Close()
	<-p.done
	return text
}

func (p *prompt) send(input string) {
	_, _ = p.keys.WriteString(input) // fails only if liner has ended, which swap notices
}

// linerKey is the input that makes liner do action.
func linerKey(action keys.Action) string {
	for _, pair := range [...]struct {
		action keys.Action
		input  string
	}{
		{keys.LineStart, "\x01"}, {keys.Left, "\x02"}, {keys.LineEnd, "\x05"}, {keys.Right, "\x06"},
		{keys.KillToEnd, "\x0b"}, {keys.HistoryNext, "\x0e"}, {keys.HistoryPrev, "\x10"}, {keys.HistorySearch, "\x12"},
		{keys.Transpose, "\x14"}, {keys.KillToStart, "\x15"}, {keys.KillWordLeft, "\x17"}, {keys.Yank, "\x19"},
		{keys.Backspace, "\x7f"}, {keys.Delete, "\x1b[3~"},
		{keys.WordLeft, "\x1bb"}, {keys.WordRight, "\x1bf"}, {keys.KillWordRight, "\x1bd"},
	} {
		if pair.action == action {
			return pair.input
		}
	}
	return ""
}
