package mediator

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// changeable opens and judges the file that a call is about to change.
func (c *call) changeable(t target) (place, error) {
	if t.flags&^(noFollow|unix.AT_EMPTY_PATH) != 0 || t.byFD && t.flags != 0 {
		return place{}, unix.EINVAL
	}
	file, err := c.object(t)
	if err == nil {
		err = c.mayWrite(file.Object)
	}
	if err == nil {
		file.fd, err = c.unshared(file.fd, file.Object, false)
	}
	return file, err
}

// change applies act to the very object that was judged.
func (c *call) change(t target, act func(path string) error) error {
	file, err := c.changeable(t)
	if err != nil {
		return err
	}
	return act(guard.FDPath(file.fd))
}

func (c *call) truncate(arg at, length int64) error {
	if length < 0 {
		return unix.EINVAL
	}
	file, err := c.changeable(target{at: arg})
	if err != nil {
		return err
	}
	if file.Is(unix.S_IFREG) && length > file.Stat.Size && uint64(length) > c.limit(unix.RLIMIT_FSIZE) {
		if err := unix.Faccessat(unix.AT_FDCWD, guard.FDPath(file.fd), unix.W_OK, 0); err != nil {
			return err
		}
		_ = unix.Tgkill(c.process(), int(c.thread), unix.SIGXFSZ)
		return unix.EFBIG
	}
	// It waits for the holder of a lease.
	return c.interruptibly(file.fd, func(fd int) error { return unix.Truncate(guard.FDPath(fd), length) })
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
			fraction := int64(binary.NativeEndian.Uint64(field[size-8:]))
			if u == microseconds && (fraction < 0 || fraction >= 1e6) {
				return unix.EINVAL
			}
			times[i] = unix.Timespec{Sec: int64(binary.NativeEndian.Uint64(field)), Nsec: fraction * int64(u)}
		}
	}
	if times[0].Nsec == unix.UTIME_OMIT && times[1].Nsec == unix.UTIME_OMIT {
		return nil // the kernel does not even look at the path
	}
	return c.change(t, func(path string) error { return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, 0) })
}

// maxXattr is the kernel's limit for a value, and for the list of names.
const maxXattr = 64 << 10

func (c *call) xattrName() (string, error) {
	const longest = 255
	name, err := c.string(c.args[1])
	if errors.Is(err, unix.ENAMETOOLONG) || err == nil && (name == "" || len(name) > longest) {
		return "", unix.ERANGE
	}
	return name, err
}

func (c *call) setXattr(t target) error {
	if c.int(4)&^(unix.XATTR_CREATE|unix.XATTR_REPLACE) != 0 {
		return unix.EINVAL
	}
	name, err := c.xattrName()
	if err != nil {
		return err
	}
	if c.args[3] > maxXattr {
		return unix.E2BIG
	}
	value, err := c.bytes(c.args[2], int(c.args[3]))
	if err != nil {
		return err
	}
	return c.change(t, func(path string) error { return unix.Setxattr(path, name, value, c.int(4)) })
}

func (c *call) removeXattr(t target) error {
	name, err := c.xattrName()
	if err != nil {
		return err
	}
	return c.change(t, func(path string) error { return unix.Removexattr(path, name) })
}
