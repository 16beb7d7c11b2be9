package repl

import (
	"context"
	"fmt"
	"strings"
	"time"

	"nullray/agent/app"
	"nullray/agent/ui/repl/editor"
	"nullray/agent/ui/repl/keys"
	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/screen"
	"nullray/agent/ui/repl/style"
	"nullray/jail/protocol"
)

// The keyboard must rest before a question takes keys. Until then they go on to
// the draft, so that typing ahead answers nothing.
const (
	quietTime = 300 * time.Millisecond
	// A pause within a message can be longer, and "okay" ends as an answer does.
	quietTimeInDraft = 1500 * time.Millisecond
)

type question struct {
	app.Question
	answered chan app.Answer
	input    editor.Editor
	shown    time.Time
	armed    bool
	tall     int    // the question's rows, if they are more than the screen holds
	miss     string // the last input that was no answer
}

// Ask implements app.UI.
func (r *repl) Ask(ctx context.Context, asked app.Question) (app.Answer, error) {
	if !r.screen.Interactive {
		return app.Answer{}, app.ErrHeadless
	}
	select {
	case r.asking <- struct{}{}:
		defer func() { <-r.asking }()
	case <-ctx.Done():
		return app.Answer{}, ctx.Err()
	}
	q := &question{Question: asked, answered: make(chan app.Answer, 1)}
	q.input.Restore(asked.Draft)
	r.post(func() { r.pose(ctx, q) })
	select {
	case answer := <-q.answered:
		return answer, nil
	case <-ctx.Done():
		r.post(func() { r.question = nil })
		return app.Answer{}, ctx.Err()
	}
}

// pose prints all of the question, behind a gutter that its text cannot imitate.
func (r *repl) pose(ctx context.Context, q *question) {
	theme := r.out.Theme
	width, height := r.screen.Size()
	body := append(render.Lines(theme.Bold, q.Detail), render.Diff(theme, q.Diff, true).Lines...)
	rows := render.Hang(render.Text(theme.Warn, "? "), render.Spaces(2), render.Text(theme.Warn.With(theme.Bold), q.Title).Wrap(width-2))
	rows = append(rows, render.Gutter(render.Text(theme.Warn, r.screen.Glyph("│ ", "| ")), body, width)...)
	if len(rows)+len(q.Choices)+4 > height {
		q.tall = len(rows)
	}
	r.out.Apart(rows...)
	r.draft.Close()
	r.screen.Draw(nil)
	r.question, q.shown = q, time.Now()
	if r.job != nil && r.job.turns > 0 {
		r.notify(ctx, protocol.Waiting, r.job.began)
	}
}

// arm lets the question take keys, once the keyboard has rested.
func (q *question) arm(r *repl) {
	rested := time.Since(r.pressed)
	if q.armed || len(r.input) > 0 || min(time.Since(q.shown), rested) < quietTime || rested < quietTimeInDraft && !r.draft.Empty() {
		return
	}
	q.armed = true
	if !r.screen.Smart {
		r.screen.DropUnread()
		q.promptPlain(r.screen)
	}
}

func (q *question) promptPlain(s *screen.Screen) {
	s.Print(q.choices(style.Theme{})...)
	s.Stream("? ")
}

func (q *question) choices(theme style.Theme) []render.Line {
	rows := []render.Line{nil}
	if q.tall > 0 {
		rows = append(rows, render.Text(theme.Warn, fmt.Sprintf("This is %d rows long; scroll up to read all of it.", q.tall)))
	}
	widest := 0
	names := make([]render.Line, len(q.Choices))
	for i, choice := range q.Choices {
		names[i] = render.Text(theme.Accent.With(theme.Bold), choice.Names[0])
		if choice.TakesText {
			names[i] = names[i].Add(theme.Dim, " [text]")
		}
		widest = max(widest, names[i].Width())
	}
	for i, choice := range q.Choices {
		rows = append(rows, render.Spaces(2).Join(names[i]).Join(render.Spaces(widest+2-names[i].Width())).Add("", choice.Label))
	}
	if q.miss != "" {
		rows = append(rows, render.Text(theme.Bad, fmt.Sprintf("%q is none of these", q.miss)))
	}
	return rows
}

func (q *question) rows(theme style.Theme, draft *editor.Editor, width int) (rows []render.Line) {
	switch {
	case q.armed:
	case draft.Empty():
		return []render.Line{render.Text(theme.Dim, "  ...")}
	default:
		return append([]render.Line{render.Text(theme.Dim, "pause your typing to answer")}, draft.Rows(theme, width)...)
	}
	for _, row := range append(q.choices(theme), render.Text(theme.Dim, "type one, then Enter")) {
		rows = append(rows, row.Break(width)...)
	}
	return append(rows, q.input.Rows(theme, width)...)
}

// takes reports whether the press was for the question.
func (q *question) takes(r *repl, press keys.Press) bool {
	action := r.keys.Action(press.Key)
	switch {
	case action == keys.Interrupt || action == keys.Stop:
		r.stop()
	case action == keys.Quit || action == keys.Suspend:
		return false
	case !q.armed:
		return false
	case press.Key == screen.Line:
		r.screen.Echoed()
		q.answer(r, press.Text)
	case press.Key == keys.Typed:
		q.input.Type(press.Text)
	case press.Key == keys.Pasted:
		q.input.Paste(press.Text)
	case action == keys.Submit:
		q.answer(r, q.input.Take().Text)
	default:
		q.input.Edit(action)
	}
	return true
}

func (q *question) answer(r *repl, text string) {
	answer, ok := q.Match(text)
	if !ok {
		q.miss = strings.TrimSpace(text)
		if !r.screen.Smart {
			q.promptPlain(r.screen)
		}
		return
	}
	for _, choice := range q.Choices {
		if choice.Names[0] == answer.Name && r.screen.Smart {
			label, _, _ := strings.Cut(choice.Label, " (")
			r.screen.Print(render.Text(r.out.Theme.Warn, "└ ").Add("", strings.TrimSuffix(label+": "+answer.Text, ": ")))
		}
	}
	r.question = nil
	q.answered <- answer
}
