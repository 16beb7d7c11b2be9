package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/foreground"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

func (r *run) setModes(_ context.Context, modes protocol.Modes) (wire.None, error) {
	r.modes.Store(&modes)
	return wire.None{}, nil
}

// yieldTerminal erases the REPL's live rows, and readies the terminal for a prompt.
func (r *run) yieldTerminal(tty *os.File) {
	modes := r.modes.Load()
	if modes == nil {
		return
	}
	if modes.Reports {
		fmt.Fprint(tty, protocol.EraseBelow)
	}
	fmt.Fprint(tty, protocol.Modes{Reports: modes.Reports, Mouse: modes.Mouse}.Undo())
}

// rescueTerminal undoes the modes in which the agent has died.
func (r *run) rescueTerminal() {
	modes := r.modes.Load()
	if modes == nil || *modes == (protocol.Modes{}) {
		return
	}
	fmt.Print(modes.Undo())
	if modes.Reports {
		fmt.Print("\r\n" + protocol.EraseBelow)
	}
}

// stopCommandsWithJob makes Ctrl-Z stop the commands too, which are in sessions of their
// own. It is for a run whose terminal sends SIGTSTP; the REPL reads the key itself.
func (r *run) stopCommandsWithJob() {
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, unix.SIGTSTP)
	go func() {
		for range stops {
			resume := r.pauseForUser()
			foreground.Stop()
			resume()
		}
	}()
}

// suspend stops the whole job, as the terminal would have. lendTerminal stops the commands,
// which are in sessions of their own, and the agent before it can read the shell's input.
func (r *run) suspend(context.Context, wire.None) (wire.None, error) {
	return wire.None{}, r.lendTerminal(func(*os.File) error {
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

func (r *run) notifyDesktop(ctx context.Context, news protocol.News) (wire.None, error) {
	program, err := r.findOutsideJail("notify-send")
	if err != nil {
		return wire.None{}, errors.New("there is no notify-send outside the jail; install it, or set NULLRAY_NOTIFY to osc or bell")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--app-name=nullray", "nullray", news.Text())
	cmd.Dir, cmd.Env = "/", append(r.variables("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY", "WAYLAND_DISPLAY"), "PATH=/usr/bin:/bin")
	if err := cmd.Run(); err != nil {
		return wire.None{}, errors.New("notify-send failed; without a desktop, set NULLRAY_NOTIFY to osc or bell")
	}
	return wire.None{}, nil
}

// variables gives those that are set, for the environment of a program outside the jail.
func (r *run) variables(names ...string) (env []string) {
	for _, name := range names {
		if value := r.settings().Var(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// findOutsideJail finds a program on PATH, unless a command could have put it there.
func (r *run) findOutsideJail(name string) (string, error) {
	found, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	writable, err := r.writable()
	if err != nil || len(writable.Code(found)) > 0 {
		return "", exec.ErrNotFound
	}
	return found, nil
}

// createTabsFile makes open_tabs exist, since only a file that does can be granted to the agent.
func (r *run) createTabsFile() {
	s := r.settings()
	if s.Dirs.Config == "" || setting.Ephemeral.In(s) {
		return
	}
	_ = os.MkdirAll(s.Dirs.Config, 0o700)
	file, err := os.OpenFile(filepath.Join(s.Dirs.Config, "open_tabs"), os.O_RDONLY|os.O_CREATE|unix.O_NONBLOCK, 0o600)
	if err == nil {
		file.Close() // otherwise /tab says that it cannot save
	}
}
