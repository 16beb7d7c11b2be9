package mediator

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// privateSocket gives the path in the cell's own folders that a Unix address directly
// in /tmp or /dev/shm stands for, or "". No symlink can lie on the way to it.
func (c *call) privateSocket(address socketAddress) string {
	path := address.path()
	if folder := filepath.Dir(path); path != filepath.Clean(path) || folder != "/tmp" && folder != "/dev/shm" {
		return ""
	}
	if private := c.m.private(path); private != path {
		return private
	}
	return ""
}

// namesPrivateSocket reports whether the mediator must, and can, lead an address in the caller's memory elsewhere.
func (c *call) namesPrivateSocket(pointer uint64, size int) bool {
	if !c.m.network.borrows {
		return false
	}
	address, _ := c.address(pointer, size)
	return c.privateSocket(address) != ""
}

func (c *call) bindPrivate(path string) error {
	s, err := c.takeSocket()
	if errors.Is(err, errNotHeld) {
		return errLetThrough
	} else if err != nil {
		return err
	}
	if s.protocol != protocolUnix {
		return unix.EINVAL
	}
	c.m.network.markOwn(s.inode)
	return addressOf(unix.AF_UNIX, path).pass(unix.SYS_BIND, s.fd)
}
