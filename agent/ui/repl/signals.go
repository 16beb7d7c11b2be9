package repl

import (
	"context"
	"os"
	"strings"
	"syscall"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

func (r *repl) signal(sig os.Signal) {
	const echoWindow = 250 * time.Millisecond
	switch sig {
	case syscall.SIGTERM, syscall.SIGHUP:
		r.status = 128 + int(sig.(syscall.Signal))
		r.quit()
	case syscall.SIGWINCH:
		r.draft.Close()
	case syscall.SIGCONT:
		if time.Since(r.resumed) > echoWindow {
			r.draft.Abandon()
		}
		r.resume()
	case syscall.SIGINT:
		// It comes from the terminal, and again from the supervisor.
		if time.Since(r.signalled) > echoWindow {
			r.signalled, r.prompted = time.Now(), false
			r.interrupt()
		}
	}
}

// endingStatus is that of a signal to end that is still waiting, or 0. In the background
// such a signal makes the terminal fail, which may be noticed first.
func endingStatus(signals <-chan os.Signal) int {
	for len(signals) > 0 {
		if sig := <-signals; sig == syscall.SIGTERM || sig == syscall.SIGHUP {
			return 128 + int(sig.(syscall.Signal))
		}
	}
	return 0
}

func (r *repl) enter() error { return r.screen.Enter(setting.AltScreen.In(r.app.Settings())) }

// resume takes the terminal back after the shell or the supervisor has had it.
func (r *repl) resume() {
	r.prompted = false
	if r.pager != nil {
		r.closePager()
	}
	if r.question != nil {
		r.question.armed, r.question.shown = false, time.Now()
	}
	if err := r.enter(); err != nil {
		r.quit()
	}
}

func (r *repl) leave() {
	r.draft.Close()
	r.out.EndReply()
	r.screen.Leave()
}

func (r *repl) suspend(ctx context.Context) {
	r.leave()
	if _, err := protocol.Suspend.Call(ctx, r.app.Supervisor, wire.None{}); err != nil {
		r.out.Error(err)
	}
	r.resume()
	r.resumed = time.Now()
}

// takeLeave says how to come back, after an alternate screen has gone.
func (r *repl) takeLeave() {
	r.leave()
	if command := r.app.Session.ResumeCommand(); command != "" && r.status == 0 && r.screen.Interactive {
		r.out.Hint("to go on with this session: " + command)
		r.screen.Draw(nil)
	}
}

// editDraft has the supervisor run the user's editor, which the agent cannot. Nothing is sent.
func (r *repl) editDraft(ctx context.Context) {
	draft := r.draft.Take()
	r.leave()
	edited, err := protocol.EditText.Call(ctx, r.app.Supervisor, draft.Text)
	r.resume()
	r.resumed, r.signalled = time.Now(), time.Now() // a Ctrl-C that is on its way was meant for the editor
	if err != nil {
		r.out.Error(err)
		edited = draft.Typed
	}
	r.draft.Restore(strings.TrimRight(strings.ReplaceAll(edited, "\r\n", "\n"), "\n"))
}
