package repl

import (
	"context"
	"fmt"
	"strings"

	"nullray/agent/internal/phrase"
	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/style"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// statusLine says what the next message will run under. What does not fit is left off its end.
func (r *repl) statusLine(width int) render.Line {
	theme, s := r.out.Theme, r.app.Settings()
	if r.hint != "" {
		return render.Text(theme.Warn, r.hint).Fit(width)
	}
	line := render.Text(theme.Accent, r.app.Mode().Name)
	add := func(how style.Style, text string) {
		if longer := line.Add(theme.Dim, r.screen.Glyph(" · ", " | ")).Add(how, text); text != "" && longer.Width() <= width {
			line = longer
		}
	}
	if r.vi.Normal {
		add(theme.Bold, "NORMAL")
	}
	if r.app.Perms() == setting.PermsYolo {
		add(theme.Warn, "perms yolo")
	} else {
		add(theme.Dim, "perms "+string(r.app.Perms()))
	}
	if r.app.RunsConfined() {
		add(theme.Dim, "commands run unasked")
	}
	if s.Has(setting.Gate.Entry) {
		add(theme.Dim, fmt.Sprint("gate ", int(r.app.Gate())))
	}
	add(r.jailStatus())
	if running := len(r.app.Shell.Running()); running > 0 {
		add(theme.Accent, phrase.Count(running, "task"))
	}
	add(r.contextStatus())
	if len(r.attached) > 0 {
		add(theme.Accent, phrase.Count(len(r.attached), "attachment"))
	}
	add(theme.Dim, r.tabs.Status())
	if total := r.app.Usage().Total; total.CostKnown && !setting.HideSensitive.In(s) {
		add(theme.Dim, total.Cost())
	}
	add(theme.Dim, r.app.Client.Name())
	return line
}

func (r *repl) jailStatus() (style.Style, string) {
	state, how := r.app.Sandbox.Jail(), r.out.Theme.Good
	switch state {
	case sandbox.JailOff:
		how = r.out.Theme.Bad
	case sandbox.JailPartial:
		how = r.out.Theme.Warn
	}
	return how, "jail " + string(state)
}

func (r *repl) contextStatus() (style.Style, string) {
	const nearlyFull = 80
	used := r.app.Usage().Last.Total()
	if used == 0 { // not known until the provider has counted this history
		return "", ""
	}
	if r.window == 0 {
		return r.out.Theme.Dim, "context " + tokens(used)
	}
	percent, how := used*100/r.window, r.out.Theme.Dim
	if percent >= nearlyFull {
		how = r.out.Theme.Warn
	}
	return how, fmt.Sprintf("context %s (%d%%)", tokens(used), percent)
}

// measureWindow may ask the model's server, so it is a job's work and not the screen's.
func (r *repl) measureWindow(ctx context.Context) {
	if ctx.Err() == nil && r.app.Usage().Last.Total() > 0 {
		window := r.app.Client.Window(ctx)
		r.post(func() { r.window = window })
	}
}

func tokens(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/1000), ".0") + "k"
}
