// Package peer is what a cell's server asks /proc about a process that it has been told of.
package peer

import (
	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// Status reads status files, and keeps the last one open: the mediator asks on each new file.
type Status struct {
	pid, fd int
}

// Field is procs.Field for the status file. A kept file fails once its thread has gone.
func (s *Status) Field(pid int, name string) string {
	if s.pid == pid {
		if value := procs.FieldIn(s.fd, name); value != "" {
			return value
		}
	}
	if s.pid != 0 {
		_ = unix.Close(s.fd)
	}
	s.pid = pid
	s.fd, _ = unix.Open(procs.Path(pid, "status"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return procs.FieldIn(s.fd, name)
}

// IsBelow reports whether the process or thread pid descends from ancestor.
func IsBelow(pid, ancestor int) bool {
	for pid > 1 {
		process, err := procs.Stat(pid)
		if err != nil {
			return false
		}
		pid = process.Parent
		if pid == ancestor {
			return true
		}
	}
	return false
}
