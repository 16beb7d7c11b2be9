package jail

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/foreground"
	"nullray/sandbox/procs"
)

// ErrNoTerminal is returned by Console when there is nobody to ask.
var ErrNoTerminal = errors.New("there is no terminal to ask on")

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

// Pause stops every command until resume is called. Pauses nest. No command starts
// meanwhile, and no timeout runs.
func (s *Supervisor) Pause() (resume func()) {
	s.pausing.Lock()
	defer s.pausing.Unlock()
	if s.pauses++; s.pauses == 1 {
		cells := s.Cells()
		hold(cells, true)
		release := procs.Hold(func() (pids []int) {
			for _, c := range cells {
				pids = append(pids, procs.Descendants(c.process.Pid)...)
			}
			return pids
		})
		s.unpause = func() { release(); hold(cells, false) }
	}
	return func() {
		s.pausing.Lock()
		defer s.pausing.Unlock()
		if s.pauses--; s.pauses == 0 {
			s.unpause()
		}
	}
}

func hold(cells []*Cell, held bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, c := range cells {
		_, _ = cell.Hold.Call(ctx, c.control, held)
	}
}

// Console gives ask the user's terminal, in its original modes and with nothing
// typed ahead. The agent and the commands are stopped meanwhile, so that they can
// neither draw over a question nor read its answer.
func (s *Supervisor) Console(ask func(terminal *os.File) error) error {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return ErrNoTerminal
	}
	defer tty.Close()
	s.console.Lock()
	defer s.console.Unlock()
	s.mu.Lock()
	agent := s.agent
	s.mu.Unlock()
	defer s.pauseForUser()()
	if agent != nil {
		defer procs.Hold(func() []int { return []int{agent.Pid} })()
	}

	raw, err := tty.SyscallConn()
	if err != nil {
		return err
	}
	var modes *unix.Termios
	// Control, unlike Fd, leaves read deadlines working on the terminal.
	_ = raw.Control(func(fd uintptr) {
		if modes, err = unix.IoctlGetTermios(int(fd), unix.TCGETS); err == nil {
			original := modes
			if s.terminal != nil {
				original = s.terminal.modes
			}
			err = foreground.Set(int(fd), unix.TCSETSF, original)
		}
	})
	if err != nil {
		return err
	}
	defer func() { _ = raw.Control(func(fd uintptr) { _ = foreground.Set(int(fd), unix.TCSETSF, modes) }) }()
	// The agent, which would end the run, is held until ask returns.
	defer foreground.AfterEnd(func() { _ = tty.SetReadDeadline(time.Now()) })()
	if s.BeforeConsole != nil {
		s.BeforeConsole(tty)
	}
	return ask(tty)
}
