package mediator

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

// opening is an open call's flags and mode.
type opening struct {
	flags int
	mode  uint32
}

// unnamed is the bit that O_TMPFILE adds to O_DIRECTORY.
const unnamed = unix.O_TMPFILE &^ unix.O_DIRECTORY

func (o opening) has(flags int) bool { return o.flags&flags == flags }

func (o opening) forWriting() bool {
	return o.flags&unix.O_ACCMODE == unix.O_WRONLY || o.flags&unix.O_ACCMODE == unix.O_RDWR
}

func (o opening) changes() bool { return o.flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0 }

func (o opening) creates() bool { return o.flags&(unix.O_CREAT|unnamed) != 0 }

func (o opening) onlyReads() bool { return !o.changes() && !o.creates() }

// check gives the error of flags that no path can make right.
func (o opening) check() error {
	if o.creates() && o.mode&unix.S_ISUID != 0 {
		return unix.EPERM
	}
	if o.has(unnamed) || o.has(unix.O_CREAT|unix.O_DIRECTORY) {
		// Kernels differ in this, and look at the flags first.
		if _, err := unix.Open("", o.flags, 0); errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil
}

const maxTries = 16

// open is told which argument the path is.
func (c *call) open(arg at, argument, flags int, mode uint32) error {
	o := opening{flags, mode & 0o7777}
	// Such a descriptor gives nothing that is not judged when it is used, and cannot be handed over.
	if o.has(unix.O_PATH) {
		return c.repeatInScratch(argument)
	}
	// Whatever its path becomes, O_DIRECTORY opens a folder, and only those that are denied, or closed to root, are hidden.
	if o.onlyReads() && (!c.listener.judgesReads || o.has(unix.O_DIRECTORY) && len(c.m.Policy.Public) == 0 && !c.m.Guards().HasDenyRules()) {
		// The commands' Landlock layer has no terminals.
		if start := c.glance(arg.address); c.actual(start) == start && !strings.HasPrefix(start, "/dev/pts/") && !c.mayReadCopy(arg, o) {
			return errLetThrough
		}
	}
	c.onlyLooks, c.mayCreate = o.onlyReads(), o.has(unix.O_CREAT)
	if err := o.check(); err != nil {
		return err
	}
	base, path, err := c.path(arg)
	if err != nil {
		return err
	}
	if c.redirected {
		c.m.makePassages(path)
	}
	if thread, ok := namedThread(path); ok {
		return c.openThreadName(thread, o)
	}
	if c.m.OpensAreFree != nil && c.m.OpensAreFree() {
		return errLetThrough
	}
	for tries := 1; ; tries++ {
		err = c.openPath(base, path, o)
		// The mediator creates exclusively, and something outside the cell may have been quicker.
		madeMeanwhile := o.has(unix.O_CREAT) && !o.has(unix.O_EXCL) && errors.Is(err, unix.EEXIST)
		if tries == maxTries || !madeMeanwhile && (!errors.Is(err, errInCache) || !c.copyFromCache(base, path)) {
			return err
		}
	}
}

func (c *call) openPath(base int, path string, o opening) error {
	if o.has(unix.O_CREAT) && strings.HasSuffix(path, "/") {
		e, err := c.entryAt(base, path)
		if err != nil {
			return err
		}
		if !e.isDots() {
			return unix.EISDIR
		}
	}
	exclusive := o.has(unix.O_CREAT | unix.O_EXCL)
	found, err := c.findToOpen(base, path, o)
	switch {
	case err != nil:
		return err
	case found.fd < 0 && o.has(unix.O_CREAT):
		return c.openNew(found, o)
	case found.fd < 0:
		return unix.ENOENT
	case exclusive:
		return unix.EEXIST
	case o.has(unix.O_DIRECTORY) && !found.Is(unix.S_IFDIR):
		return unix.ENOTDIR
	case found.Is(unix.S_IFLNK):
		return unix.ELOOP
	case found.Is(unix.S_IFDIR) && !o.onlyReads() && !o.has(unix.O_TMPFILE):
		return unix.EISDIR
	case o.has(unix.O_TMPFILE) && c.m.folderForUnnamed(found.Path) != "":
		c.redirected = true
		return c.openPath(unix.AT_FDCWD, c.m.folderForUnnamed(found.Path), o)
	case found.Is(unix.S_IFCHR):
		return c.openDevice(found.fd, found.Object, o)
	case o.forWriting() && c.direct(found.Path) && (found.Stat.Nlink <= 1 || found.Is(unix.S_IFDIR)):
		return errLetThrough
	}
	return c.openExisting(found, o)
}

// findToOpen is find, but opens at once a regular file that is only to be read and that no symlink leads to.
// Such an open has no effect, and the file is judged like any other before the caller gets it.
func (c *call) findToOpen(base int, path string, o opening) (place, error) {
	var stat unix.Stat_t
	if o.onlyReads() && !o.has(unix.O_DIRECTORY) && unix.Fstatat(base, path, &stat, noFollow) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		how := unix.OpenHow{Flags: uint64(o.flags | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
		found, err := c.identify(c.keep(unix.Openat2(base, path, &how)))
		if err == nil && found.Is(unix.S_IFREG) {
			found.isOpen = true
			return found, nil
		}
	}
	return c.find(base, path, !o.has(unix.O_CREAT|unix.O_EXCL) && !o.has(unix.O_NOFOLLOW))
}

func (c *call) openNew(free place, o opening) error {
	e, err := c.entryAt(free.dir, free.name)
	if err != nil {
		return err
	}
	if o.forWriting() && c.direct(e.Path) {
		return errLetThrough
	}
	if e.Exists() {
		return errAgain // another call had its turn first
	}
	if renewal := c.m.Guards().Renewable(e.Object); renewal != nil {
		return c.createControl(e, renewal, o)
	}
	if err := c.mayWrite(e.Object); err != nil {
		return err
	}
	// With O_EXCL no symlink is followed.
	fd, err := c.createIn(e.dir, e.name, opening{o.flags | unix.O_EXCL, o.mode})
	if err != nil {
		return err
	}
	c.m.rememberDeep(fd, e.Path)
	c.m.Guardian.Known().Writes(fd, e.Path)
	err = c.give(fd, o.has(unix.O_CLOEXEC))
	if errors.Is(err, unix.EMFILE) {
		// The kernel would have failed before it made the file.
		_ = unix.Unlinkat(e.dir, e.name, 0)
	}
	return err
}

func (c *call) createIn(dir int, name string, o opening) (fd int, err error) {
	err = c.withUmask(dir, o.mode, func(mode uint32) (err error) {
		fd, err = c.keep(unix.Openat(dir, name, o.flags|unix.O_CLOEXEC, mode))
		return err
	})
	return fd, err
}

func (c *call) openExisting(file place, o opening) (err error) {
	if handled, err := c.openControl(file, o); handled {
		return err
	}
	if unix.Major(file.Stat.Dev) == 0 && strings.HasPrefix(file.Path, "/") && onProc(file.fd) {
		err = refuseOwn(file.Path)
	} else {
		err = c.judged(file.Object)
	}
	if err == nil && o.changes() {
		err = c.mayWrite(file.Object)
	}
	if err != nil {
		return err
	}
	rule := c.m.Guards().Hiding(file.Object)
	if err := c.unlessMoved(nil); err != nil {
		return err
	}
	switch {
	case rule != nil:
		return c.giveStandIn(rule, o)
	case o.has(unix.O_TMPFILE):
		return c.giveUnnamed(file.fd, o)
	case file.Is(unix.S_IFIFO) && !o.has(unix.O_NONBLOCK):
		return c.openWaiting(file.fd, o)
	case file.Is(unix.S_IFREG):
		return c.openRegular(file, o)
	case file.Is(unix.S_IFDIR):
		return c.openFolder(file, o)
	}
	return c.giveReopened(file.fd, o)
}

func (c *call) openFolder(folder place, o opening) error {
	opened, err := c.keep(reopen(folder.fd, o))
	if err != nil {
		return err
	}
	return c.giveAtOnce(opened, folder.Stat.Dev, o.has(unix.O_CLOEXEC))
}

func (c *call) openRegular(file place, o opening) (err error) {
	fd, empties := file.fd, o.has(unix.O_TRUNC)
	if o.changes() {
		fd, err = c.unsharedForOpen(file, o)
		if err != nil {
			return err
		}
	}
	// It is emptied only once the caller has it, and the open must not wait for a lease here.
	first := opening{flags: o.flags | unix.O_NONBLOCK}
	if o.forWriting() {
		first.flags &^= unix.O_TRUNC
	} else if empties && !c.hasFreeDescriptor() {
		return unix.EMFILE
	}
	opened := fd
	if !file.isOpen {
		opened, err = c.keep(reopen(fd, first))
	}
	switch {
	case o.has(unix.O_NONBLOCK):
	case errors.Is(err, unix.EWOULDBLOCK):
		return c.openWaiting(fd, o)
	case err == nil:
		_, err = unix.FcntlInt(uintptr(opened), unix.F_SETFL, o.flags)
	}
	if err != nil {
		return err
	}
	if o.onlyReads() {
		return c.giveAtOnce(opened, file.Stat.Dev, o.has(unix.O_CLOEXEC))
	}
	if known := c.m.Guardian.Known(); known.Continues(file.Path) {
		known.Writes(opened, file.Path)
	}
	err = c.give(opened, o.has(unix.O_CLOEXEC))
	if err != nil || !empties || !o.forWriting() {
		return err
	}
	return c.freeing(&file.Stat, func() error { return unix.Ftruncate(opened, 0) })
}

// unsharedForOpen is unshared, but leaves the file as it is if the open is going to fail.
func (c *call) unsharedForOpen(file place, o opening) (int, error) {
	if file.Stat.Nlink > 1 {
		if err := unix.Faccessat(unix.AT_FDCWD, guard.FDPath(file.fd), unix.W_OK, 0); err != nil {
			return -1, err
		}
		if !c.hasFreeDescriptor() {
			return -1, unix.EMFILE
		}
	}
	return c.unshared(file.fd, file.Object, o.has(unix.O_TRUNC))
}

func (c *call) hasFreeDescriptor() bool {
	limit, taken := c.limit(unix.RLIMIT_NOFILE), uint64(0)
	for _, fd := range procs.Numbered(int(c.thread), "fd") {
		if uint64(fd) < limit {
			taken++
		}
	}
	return taken < limit
}

// reopen opens the very object that was judged. Landlock has its say here.
func reopen(fd int, o opening) (int, error) {
	return guard.Reopen(fd, o.flags&^(unix.O_NOFOLLOW|unix.O_CREAT)|unix.O_NOCTTY)
}

func (c *call) giveReopened(fd int, o opening) error {
	opened, err := c.keep(reopen(fd, o))
	if err != nil {
		return err
	}
	return c.give(opened, o.has(unix.O_CLOEXEC))
}

func (c *call) giveStandIn(rule *guard.Rule, o opening) error {
	standIn, err := c.keep(c.m.openStandIn(rule))
	if err != nil {
		return err
	}
	return c.give(standIn, o.has(unix.O_CLOEXEC))
}

func (c *call) giveUnnamed(dir int, o opening) error {
	fd, err := c.createIn(dir, ".", o)
	if err != nil {
		return err
	}
	return c.give(fd, o.has(unix.O_CLOEXEC))
}

// openWaiting waits for a FIFO's other end, or for the holder of a lease.
func (c *call) openWaiting(fd int, o opening) error {
	if o.has(unix.O_TRUNC) && !c.hasFreeDescriptor() {
		return unix.EMFILE
	}
	return c.interruptibly(fd, func(fd int) error { return c.giveReopened(fd, o) })
}
