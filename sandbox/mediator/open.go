package mediator

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

// opening is an open call's flags and mode.
type opening struct {
	flags int
	mode  uint32
}

func (o opening) has(flags int) bool { return o.flags&flags == flags }

func (o opening) forWriting() bool {
	return o.flags&unix.O_ACCMODE == unix.O_WRONLY || o.flags&unix.O_ACCMODE == unix.O_RDWR
}

func (o opening) changes() bool { return o.flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0 }

const maxTries = 16

func (c *call) open(arg at, flags int, mode uint32) error {
	o := opening{flags, mode & 0o7777}
	if (o.has(unix.O_CREAT) || o.has(unix.O_TMPFILE)) && mode&unix.S_ISUID != 0 {
		return unix.EPERM
	}
	base, path, err := c.path(arg)
	if err != nil {
		return err
	}
	exclusive := o.has(unix.O_CREAT | unix.O_EXCL)
	found, err := c.lookUp(base, path, !exclusive && !o.has(unix.O_NOFOLLOW))
	if err != nil {
		return err
	}
	if found.fd < 0 && !o.has(unix.O_CREAT) {
		return unix.ENOENT
	}
	if found.fd >= 0 && exclusive {
		return unix.EEXIST
	}
	if found.fd < 0 {
		err = c.openNew(found, o)
	} else {
		err = c.openExisting(found.fd, o)
	}
	// The mediator creates exclusively, and something outside the cell may have been quicker.
	madeMeanwhile := found.fd < 0 && !exclusive && errors.Is(err, unix.EEXIST)
	if c.tries++; c.tries < maxTries && (madeMeanwhile || errors.Is(err, errInCache) && c.copyFromCache(base, path)) {
		return c.open(arg, flags, mode)
	}
	return err
}

// direct reports whether the kernel may carry out an open for writing. Should the
// path change first, the commands' Landlock layer lets it write only to Direct.
func (c *call) direct(path string, o opening) bool {
	return o.forWriting() && !c.redirected && c.m.isDirect(path)
}

func (m *Mediator) isDirect(path string) bool {
	return slices.ContainsFunc(m.Direct, func(dir string) bool { return sandbox.Within(path, dir) })
}

func (c *call) openNew(free place, o opening) error {
	e, err := c.entryAt(free.dir, free.name)
	if err != nil {
		return err
	}
	if c.direct(e.Path, o) {
		return errLetThrough
	}
	if err := c.mayWrite(e.Object); err != nil {
		return err
	}
	err = c.giveCreated(e.dir, e.name, opening{o.flags | unix.O_EXCL | unix.O_NOFOLLOW, o.mode})
	if err == nil {
		c.m.noteMade(e)
	}
	return err
}

func (c *call) giveCreated(dir int, name string, o opening) error {
	mode := c.masked(o.mode)
	fd, err := c.keep(unix.Openat(dir, name, o.flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode))
	if err != nil {
		return err
	}
	if mode&c.m.umask != 0 {
		_ = unix.Fchmod(fd, mode)
	}
	return c.giveWritable(fd, o.has(unix.O_CLOEXEC))
}

// masked applies the caller's umask. The kernel then applies the server's, which is undone.
func (c *call) masked(mode uint32) uint32 {
	mask, err := strconv.ParseUint(c.m.status.Field(int(c.thread), "Umask"), 8, 32)
	if err != nil {
		mask = 0o77
	}
	return mode &^ uint32(mask)
}

func (c *call) openExisting(fd int, o opening) error {
	object, err := guard.Identify(fd)
	switch {
	case err != nil:
		return err
	case object.Is(unix.S_IFLNK):
		return unix.ELOOP
	case object.Is(unix.S_IFCHR):
		return c.openDevice(fd, object, o)
	case c.direct(object.Path, o) && object.Stat.Nlink <= 1:
		return errLetThrough
	case unix.Major(object.Stat.Dev) == 0 && onProc(fd):
		err = refuseOwn(object.Path)
	default:
		err = c.judged(object)
	}
	if err == nil && o.changes() {
		err = c.mayWrite(object)
	}
	if err != nil {
		return err
	}
	if rule := c.m.Guards().Hiding(object); rule != nil {
		standIn, err := c.keep(rule.OpenStandIn())
		if err != nil {
			return err
		}
		return c.give(standIn, o.has(unix.O_CLOEXEC))
	}
	if o.has(unix.O_TMPFILE) {
		return c.giveCreated(fd, ".", o)
	}
	if object.Is(unix.S_IFIFO) && !o.has(unix.O_NONBLOCK) && strings.HasPrefix(object.Path, "/") {
		return c.openFIFO(fd, o)
	}
	if o.changes() && object.Is(unix.S_IFREG) {
		// An open that will fail anyway must leave the file as it is.
		if object.Stat.Nlink > 1 {
			err = unix.Faccessat(unix.AT_FDCWD, guard.FDPath(fd), unix.W_OK, 0)
		}
		if err == nil && o.has(unix.O_DIRECTORY) {
			err = unix.ENOTDIR
		}
		if err == nil {
			fd, err = c.unshared(fd, object, o.has(unix.O_TRUNC))
		}
		if err != nil {
			return err
		}
	}
	return c.giveReopened(fd, o)
}

// reopen opens the very object that was judged. Landlock has its say here.
func reopen(fd int, o opening) (int, error) {
	return guard.Reopen(fd, o.flags&^unix.O_NOFOLLOW|unix.O_NOCTTY)
}

func (c *call) giveReopened(fd int, o opening) error {
	opened, err := c.keep(reopen(fd, o))
	if err != nil {
		return err
	}
	if o.forWriting() {
		return c.giveWritable(opened, o.has(unix.O_CLOEXEC))
	}
	return c.give(opened, o.has(unix.O_CLOEXEC))
}

// openFIFO waits for the other end aside, so that other calls go on.
func (c *call) openFIFO(object int, o opening) error {
	fd, err := unix.FcntlInt(uintptr(object), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		opened, err := reopen(fd, o)
		if err == nil {
			defer unix.Close(opened)
			err = c.give(opened, o.has(unix.O_CLOEXEC))
		}
		c.answer(err)
	}()
	go func() {
		defer unix.Close(fd)
		for {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
			// If the caller was killed, being the other end releases the open.
			if !c.waiting() {
				if both, err := reopen(fd, opening{flags: unix.O_RDWR}); err == nil {
					_ = unix.Close(both)
				}
			}
		}
	}()
	return errAnswered
}

const (
	ttyMajor      = 5 // /dev/tty is 5:0
	ptySlaveMajor = 136
)

// openDevice opens a terminal only if it is one of the cell's.
func (c *call) openDevice(fd int, device guard.Object, o opening) error {
	number := device.Stat.Rdev
	if number == unix.Mkdev(ttyMajor, 0) {
		caller, err := procs.Stat(int(c.thread))
		if number = caller.Terminal; err != nil || unix.Major(number) != ptySlaveMajor {
			return unix.ENXIO
		}
		if fd, err = c.keep(unix.Open("/dev/pts/"+strconv.Itoa(int(unix.Minor(number))), openPath, 0)); err != nil {
			return err
		}
	}
	if unix.Major(number) != ptySlaveMajor {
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
	if err != nil {
		return err
	}
	return c.give(opened, o.has(unix.O_CLOEXEC))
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

// errInCache is a write to a host cache, perhaps through a link in the project's layer.
var errInCache = errors.New("the host's caches are read-only")

// copyFromCache replaces a link from the project's layer to a host cache with a copy.
func (c *call) copyFromCache(base int, path string) bool {
	link, err := c.entryAt(base, path)
	if err != nil || !link.Is(unix.S_IFLNK) || !c.m.isDirect(link.Path) {
		return false
	}
	found, err := c.lookUp(link.dir, link.name, true)
	if err != nil || unix.Unlinkat(link.dir, link.name, 0) != nil {
		return false
	}
	shared, err := guard.Identify(found.fd)
	if err != nil || !shared.Is(unix.S_IFREG) || !c.m.inCache(shared.Path) || c.m.Guards().Hiding(shared) != nil {
		return true
	}
	from, err := os.Open(guard.FDPath(found.fd))
	if err != nil {
		return true
	}
	defer from.Close()
	if fd, err := unix.Openat(link.dir, link.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, shared.Stat.Mode&0o777); err == nil {
		to := os.NewFile(uintptr(fd), link.name)
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	return true
}

func (m *Mediator) inCache(path string) bool {
	return slices.ContainsFunc(m.Policy.Caches, func(cache sandbox.Cache) bool { return sandbox.Within(path, cache.Host) })
}
