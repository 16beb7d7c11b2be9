package mediator

import (
	"errors"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
	"nullray/sandbox/procs/peer"
)

// Changes to a process's scheduling and limits are judged here, and so are signals before
// Landlock 6. Their targets are in registers, which no other thread can change, so the
// kernel may carry them out.

func (c *call) kill() error {
	if isOutsider, answer := c.m.Guardian.SignalOutsider(int(c.thread), c.int(0), c.int(1)); isOutsider {
		return answer
	}
	if c.int(0) != -1 {
		return c.signal(c.int(0))
	}
	// "Everyone" is every other process in the cell.
	caller := c.process()
	var err error = unix.ESRCH
	for _, pid := range procs.Descendants(c.m.self) {
		if pid == caller {
			continue
		}
		if result := unix.Kill(pid, unix.Signal(c.int(1))); !errors.Is(result, unix.ESRCH) {
			err = result
		}
	}
	return err
}

// signalOne is signal for a call that names no groups, and so refuses a negative id by itself.
func (c *call) signalOne(target int) error { return c.signal(max(target, 0)) }

// signal judges a process, a thread, a group (negative) or the caller's own group (zero).
func (c *call) signal(target int) error {
	if target == 0 || target > 0 && peer.IsBelow(target, c.m.self) {
		return errLetThrough
	}
	// A group never spans sessions, and commands have sessions of their own.
	for _, pid := range procs.Descendants(c.m.self) {
		if member, _ := procs.Stat(pid); target < 0 && member.Group == -target {
			return errLetThrough
		}
	}
	if err := unix.Kill(target, 0); err != nil {
		return err
	}
	return unix.EPERM
}
