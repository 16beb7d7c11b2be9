package mediator

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

const (
	ttyMajor      = 5 // /dev/tty is 5:0
	ptySlaveMajor = 136
)

// openDevice opens a terminal only if it is one of the cell's.
func (c *call) openDevice(fd int, device guard.Object, o opening) error {
	number := device.Stat.Rdev
	if number == unix.Mkdev(ttyMajor, 0) {
		caller, err := procs.Stat(int(c.thread))
		number = caller.Terminal
		if err != nil || unix.Major(number) != ptySlaveMajor {
			return unix.ENXIO
		}
		fd, err = c.keep(unix.Open("/dev/pts/"+strconv.Itoa(int(unix.Minor(number))), openPath, 0))
		if err != nil {
			return err
		}
	}
	if unix.Major(number) != ptySlaveMajor {
		// The commands' own Landlock layer has the same devices, less the terminals.
		if o.forWriting() && len(c.m.Direct) > 0 && !c.redirected {
			return errLetThrough
		}
		return c.giveReopened(fd, o)
	}
	// Asked again once it is open, when its number can no longer pass to another.
	if !c.m.holdsMaster(unix.Minor(number)) {
		return unix.EACCES
	}
	opened, err := c.keep(reopen(fd, o))
	if err == nil && !c.m.holdsMaster(unix.Minor(number)) {
		err = unix.EACCES
	}
	if err == nil {
		err = c.give(opened, o.has(unix.O_CLOEXEC))
	}
	if err != nil {
		return err
	}
	return c.takeTerminal(o)
}

func (m *Mediator) holdsMaster(index uint32) bool {
	for _, pid := range append(procs.Descendants(m.self), m.self) {
		for _, fd := range procs.Numbered(pid, "fd") {
			name := strconv.Itoa(fd)
			if link, _ := os.Readlink(procs.Path(pid, "fd/"+name)); strings.HasSuffix(link, "/ptmx") &&
				procs.Field(pid, "fdinfo/"+name, "tty-index") == strconv.Itoa(int(index)) {
				return true
			}
		}
	}
	return false
}
