package egress

import (
	"os"

	"golang.org/x/sys/unix"
)

// Bell tells the agent that a firewall has something for EndCommand, so that the
// usual command, which has not, costs no request. It is an eventfd.
type Bell struct{ File *os.File }

// NewBell makes one that has not rung.
func NewBell() (Bell, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	return Bell{os.NewFile(uintptr(fd), "bell")}, os.NewSyscallError("eventfd", err)
}

// Copy gives a descriptor to send.
func (b Bell) Copy() (*os.File, error) {
	raw, err := b.File.SyscallConn()
	fd := -1
	if err == nil {
		_ = raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return os.NewFile(uintptr(fd), "bell"), err
}

// ring does nothing for the zero Bell.
func (b Bell) ring() { _, _ = b.File.Write([]byte{1, 0, 0, 0, 0, 0, 0, 0}) }
