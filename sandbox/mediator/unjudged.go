package mediator

import (
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
)

// These calls read something of a file without opening it, so Landlock does not judge them.

func (m *Mediator) mayRead(o guard.Object) bool {
	return !strings.HasPrefix(o.Path, "/") || m.Policy.Allows(o.Path, sandbox.Read) && m.Guards().Hiding(o) == nil
}

// getXattr refuses what programs have stored on a file. Its ACL and label are as open as its mode.
func (c *call) getXattr(t target) error {
	c.onlyLooks = true
	name, err := c.xattrName()
	if err != nil {
		return err
	}
	file, err := c.object(t)
	if err != nil {
		return err
	}
	if strings.HasPrefix(name, "user.") && (!c.m.mayRead(file.Object) || isInBlindView(file)) {
		return unix.EACCES
	}
	if err := c.unlessMoved(nil); err != nil {
		return err
	}
	value := make([]byte, min(c.args[3], maxXattr))
	c.result, err = unix.Getxattr(guard.FDPath(file.fd), name, value)
	if err != nil || len(value) == 0 || c.result == 0 {
		return err
	}
	return c.write(c.args[2], value[:c.result])
}

// isInBlindView finds a file of the host's in the cell's own /tmp, which is an overlay that opens nothing.
func isInBlindView(file place) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(file.fd, &fs) == nil && fs.Type != unix.OVERLAYFS_SUPER_MAGIC || !file.Is(unix.S_IFREG) && !file.Is(unix.S_IFDIR) {
		return false
	}
	opened, err := guard.Reopen(file.fd, unix.O_RDONLY|unix.O_NONBLOCK)
	return err != nil || unix.Close(opened) != nil
}

// addWatch refuses a watch outside the grants, whose events would tell the names in a folder.
func (c *call) addWatch() error {
	events, err := c.keep(c.borrow(c.int(0)))
	if err != nil {
		return err
	}
	mask, t := uint32(c.args[2]), target{at: c.cwd(1)}
	if mask&unix.IN_DONT_FOLLOW != 0 {
		t.flags = noFollow
	}
	file, err := c.object(t)
	if err != nil {
		return err
	}
	if !c.m.mayRead(file.Object) {
		return unix.EACCES
	}
	c.result, err = unix.InotifyAddWatch(events, guard.FDPath(file.fd), mask&^unix.IN_DONT_FOLLOW)
	return err
}
