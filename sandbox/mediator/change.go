package mediator

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// mayWrite judges a change to an object's content or metadata, or a new name.
func (c *call) mayWrite(o guard.Object) error {
	isAnonymous := !strings.HasPrefix(o.Path, "/") || o.Exists() && o.Stat.Nlink == 0 && strings.HasPrefix(o.Path, "/memfd:")
	switch {
	case isAnonymous:
		return nil
	case c.m.Policy.Writable(o.Path):
		return c.m.Guards().CheckWrite(o)
	case c.m.inCache(o.Path):
		return errInCache
	}
	return unix.EACCES
}

// mayMove judges removing a name, or putting another object under it.
func (c *call) mayMove(e entry) error {
	if !c.m.Policy.Writable(filepath.Dir(e.Path)) {
		return unix.EACCES
	}
	return c.m.Guards().CheckMove(e.Object)
}

// freeEntry opens the place for a new name.
func (c *call) freeEntry(arg at) (entry, error) {
	e, err := c.entry(arg)
	if err == nil && e.Exists() {
		err = unix.EEXIST
	}
	if err == nil {
		err = c.mayWrite(e.Object)
	}
	return e, err
}

func (c *call) mknod(arg at, mode uint32) error {
	if kind := mode & unix.S_IFMT; kind == unix.S_IFDIR || kind == unix.S_IFCHR || kind == unix.S_IFBLK || mode&unix.S_ISUID != 0 {
		return unix.EPERM
	}
	return c.create(arg, mode)
}

func (c *call) create(arg at, mode uint32) error {
	e, err := c.freeEntry(arg)
	if err != nil {
		return err
	}
	if mode = c.masked(mode); mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdirat(e.dir, e.name, mode&0o7777)
	} else {
		err = unix.Mknodat(e.dir, e.name, mode, 0)
	}
	if err == nil && mode&c.m.umask != 0 {
		if fd, err := c.keep(unix.Openat(e.dir, e.name, openPath|unix.O_NOFOLLOW, 0)); err == nil {
			_ = unix.Chmod(guard.FDPath(fd), mode&0o1777)
		}
	}
	return err
}

func (c *call) symlink(textAddress uint64, arg at) error {
	text, err := c.string(textAddress)
	if err != nil {
		return err
	}
	e, err := c.freeEntry(arg)
	if err != nil {
		return err
	}
	return unix.Symlinkat(text, e.dir, e.name)
}

func (c *call) link(from, to at, flags int) error {
	source := target{at: from, flags: flags & unix.AT_EMPTY_PATH}
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		source.flags |= noFollow
	}
	fd, object, err := c.object(source)
	if err == nil {
		err = c.judged(object)
	}
	if err != nil {
		return err
	}
	e, err := c.freeEntry(to)
	if err != nil {
		return err
	}
	if !c.m.Policy.Writable(object.Path) {
		return unix.EXDEV // on which tools copy instead
	}
	if err := c.m.Guards().CheckMove(object); err != nil {
		return err
	}
	if err := c.m.mayArrive(object, e.Path); err != nil {
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, guard.FDPath(fd), e.dir, e.name, unix.AT_SYMLINK_FOLLOW)
}

func (c *call) existingEntry(arg at) (entry, error) {
	e, err := c.entry(arg)
	if err == nil && !e.Exists() {
		// The kernel's own error says whether it is missing or out of reach.
		if err = unix.Fstatat(e.dir, e.name, &e.Stat, noFollow); err == nil {
			err = unix.ENOENT
		}
	}
	if err == nil {
		err = c.mayMove(e)
	}
	return e, err
}

func (c *call) unlink(arg at, flags int) error {
	e, err := c.existingEntry(arg)
	if kind := c.m.Guardian.Travels(e.Object); kind != 0 && e.Exists() {
		return c.removeWithRepository(e, kind, flags)
	}
	// Git tries to remove each folder above a file that it deletes; that is no denial to report.
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok && refusal.Rule.Kind == guard.Pinned && flags&unix.AT_REMOVEDIR != 0 {
		return unix.ENOTEMPTY
	}
	if err != nil {
		return err
	}
	return unix.Unlinkat(e.dir, e.name, flags)
}

func (c *call) rename(from, to at, flags uint) error {
	source, err := c.existingEntry(from)
	if err == nil {
		err = c.judged(source.Object)
	}
	if err != nil {
		return err
	}
	destination, err := c.entry(to)
	if err == nil {
		err = c.mayMove(destination)
	}
	if err == nil {
		err = c.m.mayArrive(source.Object, destination.Path)
	}
	if err == nil && flags&unix.RENAME_EXCHANGE != 0 {
		err = c.m.mayArrive(destination.Object, source.Path)
	}
	if err != nil {
		return err
	}
	return c.m.Guards().Rename(source.Path, destination.Path, flags&unix.RENAME_EXCHANGE != 0, func() error {
		return unix.Renameat2(source.dir, source.name, destination.dir, destination.name, flags)
	})
}

// change applies act to the very object that was judged.
func (c *call) change(t target, act func(path string) error) error {
	fd, object, err := c.object(t)
	if err == nil {
		err = c.mayWrite(object)
	}
	if err == nil {
		fd, err = c.unshared(fd, object, false)
	}
	if err != nil {
		return err
	}
	return act(guard.FDPath(fd))
}

func (c *call) chmod(t target, mode uint64) error {
	if mode&unix.S_ISUID != 0 {
		return unix.EPERM
	}
	return c.change(t, func(path string) error { return unix.Chmod(path, uint32(mode&0o7777)) })
}

func (c *call) chown(t target, first int) error {
	return c.change(t, func(path string) error { return unix.Chown(path, c.int(first), c.int(first+1)) })
}

// unit is how many nanoseconds the second field of a time stands for; 0 if it has none.
type unit int64

const (
	seconds      unit = 0
	nanoseconds  unit = 1
	microseconds unit = 1000
)

func (c *call) setTimes(t target, address uint64, u unit) error {
	times := []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	size := 16
	if u == seconds {
		size = 8
	}
	if address != 0 {
		raw, err := c.bytes(address, 2*size)
		if err != nil {
			return err
		}
		for i := range times {
			field := raw[i*size : (i+1)*size]
			times[i] = unix.Timespec{Sec: int64(binary.NativeEndian.Uint64(field)), Nsec: int64(binary.NativeEndian.Uint64(field[size-8:])) * int64(u)}
		}
	}
	return c.change(t, func(path string) error { return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, 0) })
}

func (c *call) setXattr(t target) error {
	const maxValue = 64 << 10
	if c.args[3] > maxValue {
		return unix.E2BIG
	}
	name, err := c.string(c.args[1])
	if err != nil {
		return err
	}
	value, err := c.bytes(c.args[2], int(c.args[3]))
	if err != nil {
		return err
	}
	return c.change(t, func(path string) error { return unix.Setxattr(path, name, value, c.int(4)) })
}

func (c *call) removeXattr(t target) error {
	name, err := c.string(c.args[1])
	if err != nil {
		return err
	}
	return c.change(t, func(path string) error { return unix.Removexattr(path, name) })
}
