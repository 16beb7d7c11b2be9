package repl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"nullray/agent/model"
	"nullray/agent/ui/repl/editor"
	"nullray/agent/ui/repl/render"
	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/sandbox/excerpt"
)

func isShellLine(message editor.Message) bool { return strings.HasPrefix(message.Typed, "!") }

// shell runs the user's own command in the cell. The model learns of it with the next message.
func (r *repl) shell(ctx context.Context, line string) error {
	line = strings.TrimSpace(line)
	if line == "" {
		return errors.New("write the command after the !, as in !git status")
	}
	r.app.Audit.Record(audit.Event{Kind: audit.Command, Outcome: audit.Allowed, By: audit.ByUser, Subject: line})
	var kept excerpt.Writer
	shown := &lineWriter{emit: func(text string) {
		// Waiting keeps a flood from piling up, and so Ctrl-C prompt.
		_ = r.call(func() error { r.out.Rows(render.Lines("", text)...); return nil })
	}}
	both := io.MultiWriter(&kept, shown)
	result, err := r.app.Cell().Capture(ctx, cell.Command{Argv: []string{"bash", "-c", line}, NoUndo: true}, nil, both, both)
	shown.flush(len(shown.held))
	if err != nil {
		return err
	}
	notes := result.Notes
	if result.Status != 0 {
		notes = append(notes, fmt.Sprint("exit status ", result.Status))
	}
	for _, note := range notes {
		r.app.Notice("%s", note)
	}
	report := fmt.Sprintf("I ran this myself:\n$ %s\n%s%s", line, kept.Take(), strings.Join(notes, "\n"))
	r.app.History.Append(model.Message{Role: model.User, Content: report})
	return nil
}

// lineWriter passes a stream on in whole lines.
type lineWriter struct {
	emit func(string)
	held []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	const longestLine = 64 << 10
	w.held = append(w.held, p...)
	if len(w.held) > longestLine && !bytes.Contains(p, []byte("\n")) {
		w.flush(len(w.held))
	}
	w.flush(bytes.LastIndexByte(w.held, '\n') + 1)
	return len(p), nil
}

func (w *lineWriter) flush(n int) {
	if n > 0 {
		w.emit(string(w.held[:n]))
		w.held = append(w.held[:0], w.held[n:]...)
	}
}
