package repl

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"nullray/agent/ui/repl/editor"
	"nullray/agent/ui/repl/keys"
	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/transcript"
	"nullray/profiles/setting"
)

// A job that ends sooner than this shows no spinner.
const spinnerDelay = 150 * time.Millisecond

// tailLines is how much of a running command's output shows.
const tailLines = 6

// draw brings the screen up to date.
func (r *repl) draw() {
	width, height := r.screen.Size()
	if r.question != nil {
		r.question.arm(r)
	}
	switch {
	case r.pager != nil:
		r.screen.Fill(r.pager.Rows(r.out.Theme, width, height))
	case !r.screen.Smart:
		r.drawPlain()
	case r.question != nil:
		r.draft.Close()
		r.screen.Draw(r.question.rows(r.out.Theme, &r.draft, width))
	case r.job != nil:
		r.draft.Close()
		r.screen.Draw(r.busyRows(width))
	default:
		if r.screen.Unwritten() {
			r.draft.Close()
		}
		if !r.draft.IsOpen() && !r.draft.Open([]render.Line{nil, r.statusLine(width - 1)}) {
			r.screen.Draw(r.draft.Rows(r.out.Theme, width))
		}
	}
}

func (r *repl) drawPlain() {
	if r.screen.Interactive && r.job == nil && (!r.prompted || r.screen.Unwritten()) {
		width, _ := r.screen.Size()
		r.screen.Print(nil, r.statusLine(width-1))
		r.screen.Stream(editor.Marker)
		r.prompted = true
	}
	r.screen.Draw(nil)
}

func (r *repl) busyRows(width int) []render.Line {
	elapsed := time.Since(r.job.began)
	if r.job.turns == 0 && elapsed < spinnerDelay {
		return nil
	}
	theme := r.out.Theme
	rows := append(r.out.Pending(), nil, r.spinner(elapsed, width))
	for _, line := range r.app.Shell.Tail(tailLines) {
		rows = append(rows, render.Text(theme.Dim, "  "+line).Fit(width-1))
	}
	if r.app.Beside != nil {
		for _, line := range r.app.Beside() {
			rows = append(rows, render.Text(theme.Dim, "  "+line).Fit(width-1))
		}
	}
	for _, message := range slices.Concat(r.steering, r.later) {
		rows = append(rows, render.Text(theme.Dim, "  queued: "+message.Typed))
	}
	return slices.Concat(rows, []render.Line{nil, r.statusLine(width - 1)}, r.draft.Rows(theme, width))
}

func (r *repl) spinner(elapsed time.Duration, width int) render.Line {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	activity, theme := cmp.Or(r.out.Activity(), "working"), r.out.Theme
	if r.job.stopped {
		activity = "stopping"
	}
	note := render.Text(theme.Dim, "  "+transcript.Elapsed(elapsed))
	if key := cmp.Or(r.keys.Key(keys.Stop), r.keys.Key(keys.Interrupt)); key != "" {
		note = note.Add(theme.Dim, " · "+string(key)+" stops")
	}
	frame := frames[int(elapsed/tickEvery)%len(frames)]
	return render.Text(theme.Accent, string(frame)+" ").Add("", activity).Fit(width - note.Width() - 1).Join(note)
}

func (r *repl) splash() {
	s, theme := r.app.Settings(), r.out.Theme
	if !setting.Splash.In(s) || !r.screen.Interactive {
		return
	}
	where := r.app.Workspace
	if rest, inHome := strings.CutPrefix(where, s.Dirs.Home+"/"); inHome && s.Dirs.Home != "" {
		where = "~/" + rest
	}
	tips := []string{"/help", "@path attaches", "!CMD runs"}
	if key := r.keys.Key(keys.CycleMode); key != "" && r.screen.Smart {
		tips = append(tips, string(key)+" changes mode")
	}
	r.out.Apart(
		render.Text(theme.Accent.With(theme.Bold), "nullray").Add("", " in "+where),
		render.Text(theme.Dim, strings.Join(append(tips, "ctrl-d quits"), r.screen.Glyph(" · ", ", "))))
}
