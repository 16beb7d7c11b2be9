package mediator

import "golang.org/x/sys/unix"

// at is a path argument, as the *at calls take it.
type at struct {
	dir     int
	address uint64
	// mayBeEmpty lets "" stand for dir itself.
	mayBeEmpty bool
}

func (c *call) at(dir, path int) at { return at{dir: c.int(dir), address: c.args[path]} }
func (c *call) cwd(path int) at     { return at{dir: unix.AT_FDCWD, address: c.args[path]} }

// target is a file that a call names: by path, with AT_ flags, or by descriptor.
type target struct {
	at
	flags int
	byFD  bool
}

func (c *call) fd() target { return target{at: at{dir: c.int(0)}, byFD: true} }

// atOrFD is for the calls in which no path means the descriptor itself.
func (c *call) atOrFD(flags int) target {
	return target{at: c.at(0, 1), flags: flags, byFD: c.args[1] == 0 && c.int(0) != unix.AT_FDCWD}
}

const noFollow = unix.AT_SYMLINK_NOFOLLOW

// handle is the table of mediated calls. It matches the filters in sandbox/filter.
func (c *call) handle() error {
	switch c.number {
	case unix.SYS_OPENAT:
		return c.open(c.at(0, 1), 1, c.int(2), uint32(c.args[3]))
	case unix.SYS_MKDIRAT:
		return c.create(c.at(0, 1), unix.S_IFDIR|uint32(c.args[2])&0o7777)
	case unix.SYS_MKNODAT:
		return c.mknod(c.at(0, 1), uint32(c.args[2]))
	case unix.SYS_SYMLINKAT:
		return c.symlink(c.args[0], c.at(1, 2))
	case unix.SYS_LINKAT:
		return c.link(c.at(0, 1), c.at(2, 3), c.int(4))
	case unix.SYS_UNLINKAT:
		return c.unlink(c.at(0, 1), c.int(2))
	case unix.SYS_RENAMEAT:
		return c.rename(c.at(0, 1), c.at(2, 3), 0)
	case unix.SYS_RENAMEAT2:
		return c.rename(c.at(0, 1), c.at(2, 3), uint(uint32(c.args[4])))

	case unix.SYS_TRUNCATE:
		return c.truncate(c.cwd(0), int64(c.args[1]))
	case unix.SYS_FCHMOD:
		return c.chmod(c.fd(), c.args[1])
	case unix.SYS_FCHMODAT:
		return c.chmod(target{at: c.at(0, 1)}, c.args[2])
	case unix.SYS_FCHOWN:
		return c.chown(c.fd(), 1)
	case unix.SYS_FCHOWNAT:
		return c.chown(target{at: c.at(0, 1), flags: c.int(4)}, 2)
	case unix.SYS_UTIMENSAT:
		return c.setTimes(c.atOrFD(c.int(3)), c.args[2], nanoseconds)
	case unix.SYS_SETXATTR:
		return c.setXattr(target{at: c.cwd(0)})
	case unix.SYS_LSETXATTR:
		return c.setXattr(target{at: c.cwd(0), flags: noFollow})
	case unix.SYS_FSETXATTR:
		return c.setXattr(c.fd())
	case unix.SYS_GETXATTR:
		return c.getXattr(target{at: c.cwd(0)})
	case unix.SYS_LGETXATTR:
		return c.getXattr(target{at: c.cwd(0), flags: noFollow})
	case unix.SYS_INOTIFY_ADD_WATCH:
		if c.m.StandIns != nil {
			return c.repeatInScratch(1) // without namespaces no descriptor may be there to borrow
		}
		return c.addWatch()
	case unix.SYS_REMOVEXATTR:
		return c.removeXattr(target{at: c.cwd(0)})
	case unix.SYS_LREMOVEXATTR:
		return c.removeXattr(target{at: c.cwd(0), flags: noFollow})
	case unix.SYS_FREMOVEXATTR:
		return c.removeXattr(c.fd())

	case unix.SYS_NEWFSTATAT:
		return c.stat(c.args[1], c.args[2], c.int(3))
	case unix.SYS_STATX:
		return c.statx()
	case unix.SYS_STATFS:
		return c.statfs()
	case unix.SYS_FACCESSAT:
		return c.access(c.args[1], c.int(2), 0)
	case unix.SYS_FACCESSAT2:
		return c.access(c.args[1], c.int(2), c.int(3))
	case unix.SYS_READLINKAT:
		return c.readlink(c.args[1], c.args[2], c.int(3))
	case unix.SYS_LISTXATTR:
		return c.listXattrs(0)
	case unix.SYS_LLISTXATTR:
		return c.listXattrs(noFollow)
	case unix.SYS_CHDIR:
		return c.repeatInScratch(0)
	case unix.SYS_EXECVE:
		return c.execute()

	case unix.SYS_SOCKET, unix.SYS_SOCKETPAIR, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT,
		unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG, unix.SYS_CLONE:
		return c.handleSocket()

	case unix.SYS_FALLOCATE:
		return c.allocate()
	case unix.SYS_SCHED_SETAFFINITY:
		return c.setAffinity()
	case unix.SYS_SETPRIORITY:
		return c.setPriority(unix.PRIO_PROCESS)
	case unix.SYS_IOPRIO_SET:
		const ioprioWhoProcess = 1
		return c.setPriority(ioprioWhoProcess)
	case unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR, unix.SYS_PRLIMIT64:
		return c.signalOne(c.int(0))

	case unix.SYS_KILL:
		return c.kill()
	case unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO:
		return c.signalOne(c.int(0))
	case unix.SYS_FCNTL:
		if c.int(1) == unix.F_SETOWN {
			return c.signal(c.int(2))
		}
		return c.lock()
	case unix.SYS_FLOCK:
		return c.lock()
	}
	return c.handleLegacy()
}
