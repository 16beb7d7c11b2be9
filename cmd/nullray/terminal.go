package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"nullray/agent/ui/repl/host"
	"nullray/agent/ui/repl/screen"
	"nullray/jail/wire"
	"nullray/profiles"
)

// serveTerminal does for the REPL what its jail forbids, and cleans up after it.
func (l *launch) serveTerminal(mux wire.Mux) error {
	if err := l.recordCrashes(mux); err != nil {
		return err
	}
	if !profiles.Print.In(l.settings()) {
		l.createTabsFile()
		host.Suspend.Handle(mux, l.suspend)
		host.Notices.Handle(mux, l.notices.await)
		host.Notify.Handle(mux, l.notifyDesktop)
		host.Doctor.Handle(mux, func(context.Context, wire.None) (string, error) { return l.doctorReport(), nil })
		l.keepTerminalModes(mux)
	} else {
		l.jail.StopCommandsWithJob()
	}
	return nil
}

// holdNotices leaves the terminal to the REPL, if there is to be one on it.
func (l *launch) holdNotices() (release func()) {
	if profiles.Print.In(l.settings()) || !term.IsTerminal(syscall.Stdout) || !term.IsTerminal(syscall.Stderr) {
		return func() {}
	}
	return l.notices.hold()
}

// keepTerminalModes undoes the REPL's modes for the supervisor's prompts, and when the agent dies in them.
func (l *launch) keepTerminalModes(mux wire.Mux) {
	var mu sync.Mutex
	var modes screen.Modes
	write := func(out io.Writer, text func(screen.Modes) string) {
		mu.Lock()
		defer mu.Unlock()
		_, _ = io.WriteString(out, text(modes)) // fails only once the terminal is gone
	}
	host.SetModes.Handle(mux, func(_ context.Context, now screen.Modes) (wire.None, error) {
		mu.Lock()
		defer mu.Unlock()
		modes = now
		return wire.None{}, nil
	})
	l.jail.BeforeConsole = func(terminal *os.File) { write(terminal, screen.Modes.Yield) }
	l.afterAgent = append(l.afterAgent, func(syscall.WaitStatus) { write(os.Stdout, screen.Modes.Rescue) })
}

// suspend stops the whole job, as the terminal would have. Console stops the commands,
// which are in sessions of their own, and the agent before it can read the shell's input.
func (l *launch) suspend(context.Context, wire.None) (wire.None, error) {
	return wire.None{}, l.jail.Console(func(*os.File) error {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, unix.SIGCONT)
		defer signal.Stop(continued)
		err := unix.Kill(0, unix.SIGTSTP)
		select {
		case <-continued:
		case <-time.After(time.Second): // with no shell to continue the job, the kernel does not stop it
		}
		return err
	})
}

func (l *launch) notifyDesktop(ctx context.Context, news host.News) (wire.None, error) {
	program, err := l.findOutsideJail("notify-send")
	if err != nil {
		return wire.None{}, errors.New("there is no notify-send outside the jail; install it, or set NULLRAY_NOTIFY to osc or bell")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--app-name=nullray", "nullray", news.Text())
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	for _, name := range []string{"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY"} {
		if value := l.settings().Var(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if cmd.Run() != nil {
		return wire.None{}, errors.New("notify-send failed; without a desktop, set NULLRAY_NOTIFY to osc or bell")
	}
	return wire.None{}, nil
}

// findOutsideJail finds a program on PATH, unless a command could have put it there.
func (l *launch) findOutsideJail(name string) (string, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	writable, err := l.writable()
	if err != nil || len(writable.Code(found)) > 0 {
		return "", exec.ErrNotFound
	}
	return found, nil
}

// createTabsFile makes open_tabs exist, since only a file that does can be granted to the agent.
func (l *launch) createTabsFile() {
	s := l.settings()
	if s.Dirs.Config == "" || profiles.Ephemeral.In(s) || os.MkdirAll(s.Dirs.Config, 0o700) != nil {
		return
	}
	if file, err := os.OpenFile(filepath.Join(s.Dirs.Config, "open_tabs"), os.O_RDONLY|os.O_CREATE|unix.O_NONBLOCK, 0o600); err == nil {
		file.Close() // otherwise /tab says that it cannot save
	}
}
