package repl

import (
	"context"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"nullray/agent/ui/repl/keys"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// longWork is when the user has probably turned to something else.
const longWork = 10 * time.Second

// notify calls the user back. auto does so only if they seem to be away; any
// other setting, always.
func (r *repl) notify(ctx context.Context, news protocol.News, since time.Time) {
	how := setting.Notify.In(r.app.Settings())
	away := r.focus == keys.FocusOut || r.focus == "" && time.Since(since) >= longWork
	if how == setting.NotifyOff || how == setting.NotifyAuto && !away {
		return
	}
	signal := "\a"
	if r.screen.Smart && (how == setting.NotifyOSC || how == setting.NotifyAuto && knowsOSC9(os.Getenv("TERM"))) {
		signal = "\x1b]9;nullray: " + news.Text() + "\a"
	}
	ring := func() {
		if term.IsTerminal(int(os.Stderr.Fd())) {
			_, _ = os.Stderr.WriteString(signal)
		}
	}
	if how != setting.NotifyDesktop && (how != setting.NotifyAuto || signal != "\a") {
		ring()
		return
	}
	go func() {
		_, err := protocol.Notify.Call(context.WithoutCancel(ctx), r.app.Supervisor, news)
		switch {
		case err != nil && how == setting.NotifyDesktop:
			r.app.Notice("no desktop notification: %v", err)
		case err != nil:
			r.post(ring)
		}
	}()
}

func knowsOSC9(terminal string) bool {
	return strings.Contains(terminal, "kitty") || strings.Contains(terminal, "ghostty") || strings.Contains(terminal, "wezterm")
}
