package supervisor

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/foreground"
	"nullray/jail/protocol"
	"nullray/sandbox/procs"
)

// terminal is the user's terminal as nullray found it.
type terminal struct {
	file  *os.File
	modes *unix.Termios
}

func saveTerminal() *terminal {
	for _, file := range [...]*os.File{os.Stdin, os.Stderr, os.Stdout} {
		if modes, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS); err == nil {
			return &terminal{file, modes}
		}
	}
	return nil
}

func (t *terminal) restore() {
	if t != nil {
		foreground.Restore(int(t.file.Fd()), nil, t.modes)
	}
}

// pause stops every command until resume is called. Pauses nest. No command starts
// meanwhile, and no timeout runs.
func (j *jails) pause() (resume func()) {
	j.pausing.Lock()
	defer j.pausing.Unlock()
	j.pauses++
	if j.pauses == 1 {
		cells := j.ready()
		hold(cells, true)
		release := procs.Hold(func() (pids []int) {
			for _, c := range cells {
				pids = append(pids, procs.Descendants(c.process.Pid)...)
			}
			return pids
		})
		j.unpause = func() { release(); hold(cells, false) }
	}
	return func() {
		j.pausing.Lock()
		defer j.pausing.Unlock()
		j.pauses--
		if j.pauses == 0 {
			j.unpause()
		}
	}
}

func hold(cells []*liveCell, held bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, c := range cells {
		_, _ = cell.Hold.Call(ctx, c.control, held)
	}
}

// pauseForUser is pause for a time in which the user may change files.
func (r *run) pauseForUser() (resume func()) {
	resumeCommands := r.jails.pause()
	since := time.Now()
	return func() {
		defer resumeCommands()
		if conn := r.toAgent.Load(); conn != nil {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			_, _ = protocol.Held.Call(ctx, conn, since)
		}
	}
}

// lendTerminal gives use the user's terminal, in its original modes and with nothing
// typed ahead. The agent and the commands are stopped meanwhile, so that they can
// neither draw over a question nor read its answer.
func (r *run) lendTerminal(use func(terminal *os.File) error) error {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return errors.New("there is no terminal to ask on")
	}
	defer tty.Close()
	r.prompting.Lock()
	defer r.prompting.Unlock()
	resume := r.pauseForUser()
	defer resume()
	if agent := r.jails.agent; agent != nil {
		release := procs.Hold(func() []int { return []int{agent.Pid} })
		defer release()
	}
	agentModes, err := changeModes(tty, unix.TCSETSF, func(modes *unix.Termios) {
		if r.jails.terminal != nil {
			*modes = *r.jails.terminal.modes
		}
	})
	if err != nil {
		return err
	}
	defer func() { _, _ = changeModes(tty, unix.TCSETSF, func(modes *unix.Termios) { *modes = agentModes }) }()
	// The agent, which would end the run, is held until use returns.
	cancel := foreground.AfterEnd(func() { _ = tty.SetReadDeadline(time.Now()) })
	defer cancel()
	r.yieldTerminal(tty)
	return use(tty)
}

// changeModes gives the modes as they were. It avoids File.Fd, which would stop read deadlines from working.
func changeModes(tty *os.File, request uint, change func(*unix.Termios)) (before unix.Termios, err error) {
	raw, err := tty.SyscallConn()
	if err != nil {
		return before, err
	}
	closed := raw.Control(func(fd uintptr) {
		var modes *unix.Termios
		modes, err = unix.IoctlGetTermios(int(fd), unix.TCGETS)
		if err == nil {
			before = *modes
			change(modes)
			err = foreground.Set(int(fd), request, modes)
		}
	})
	return before, errors.Join(closed, err)
}
