package mediator

import "golang.org/x/sys/unix"

// handleLegacy is the table of calls that newer architectures have only in their *at form.
func (c *call) handleLegacy() error {
	switch c.number {
	case unix.SYS_OPEN:
		return c.open(c.cwd(0), 0, c.int(1), uint32(c.args[2]))
	case unix.SYS_CREAT:
		return c.open(c.cwd(0), 0, unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, uint32(c.args[1]))
	case unix.SYS_STAT:
		return c.stat(c.args[0], c.args[1], 0)
	case unix.SYS_LSTAT:
		return c.stat(c.args[0], c.args[1], noFollow)
	case unix.SYS_ACCESS:
		return c.access(c.args[0], c.int(1), 0)
	case unix.SYS_READLINK:
		return c.readlink(c.args[0], c.args[1], c.int(2))
	case unix.SYS_MKDIR:
		return c.create(c.cwd(0), unix.S_IFDIR|uint32(c.args[1])&0o7777)
	case unix.SYS_MKNOD:
		return c.mknod(c.cwd(0), uint32(c.args[1]))
	case unix.SYS_SYMLINK:
		return c.symlink(c.args[0], c.cwd(1))
	case unix.SYS_LINK:
		return c.link(c.cwd(0), c.cwd(1), 0)
	case unix.SYS_UNLINK:
		return c.unlink(c.cwd(0), 0)
	case unix.SYS_RMDIR:
		return c.unlink(c.cwd(0), unix.AT_REMOVEDIR)
	case unix.SYS_RENAME:
		return c.rename(c.cwd(0), c.cwd(1), 0)
	case unix.SYS_CHMOD:
		return c.chmod(target{at: c.cwd(0)}, c.args[1])
	case unix.SYS_CHOWN:
		return c.chown(target{at: c.cwd(0)}, 1)
	case unix.SYS_LCHOWN:
		return c.chown(target{at: c.cwd(0), flags: noFollow}, 1)
	case unix.SYS_UTIME:
		return c.setTimes(target{at: c.cwd(0)}, c.args[1], seconds)
	case unix.SYS_UTIMES:
		return c.setTimes(target{at: c.cwd(0)}, c.args[1], microseconds)
	case unix.SYS_FUTIMESAT:
		return c.setTimes(c.atOrFD(0), c.args[2], microseconds)
	}
	return unix.ENOSYS
}
