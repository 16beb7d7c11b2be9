package mediator

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

const openPath = unix.O_PATH | unix.O_CLOEXEC

// path copies a path argument, and opens the folder that it starts from.
func (c *call) path(arg at) (base int, path string, err error) {
	if path, err = c.string(arg.address); err != nil {
		return -1, "", err
	}
	if rest, shared := strings.CutPrefix(path, "/dev/shm/"); shared {
		path, c.redirected = c.m.SharedMemory+"/"+rest, true
	}
	base, err = c.base(arg.dir, path)
	return base, path, err
}

func (c *call) base(dir int, path string) (int, error) {
	if strings.HasPrefix(path, "/") {
		return unix.AT_FDCWD, nil
	}
	if dir == unix.AT_FDCWD {
		return c.keep(unix.Open(procs.Path(int(c.thread), "cwd"), openPath, 0))
	}
	fd, err := c.keep(unix.Open(procs.Path(int(c.thread), "fd/"+strconv.Itoa(dir)), openPath, 0))
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return fd, err
}

// place is where a path leads: an object, or a free name in a folder.
type place struct {
	fd   int // O_PATH; -1 if the name is free
	dir  int
	name string
}

// lookUp resolves a path as the caller would. A free last name is no error.
func (c *call) lookUp(base int, path string, follow bool) (place, error) {
	if path == "" {
		return place{}, unix.ENOENT
	}
	// Without symlinks a path means the same to everyone, and one call resolves it.
	how := unix.OpenHow{Flags: openPath, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if !follow {
		how.Flags |= unix.O_NOFOLLOW
	}
	fd, err := c.keep(unix.Openat2(base, path, &how))
	if errors.Is(err, unix.ELOOP) {
		return c.walk(base, path, follow)
	}
	if dir, name := split(path); errors.Is(err, unix.ENOENT) && !strings.HasSuffix(name, "/") {
		return place{fd: -1, dir: base, name: dir + name}, nil
	}
	return place{fd: fd}, err
}

// walk resolves a path name by name, since /proc/self must mean the caller.
func (c *call) walk(dir int, path string, follow bool) (place, error) {
	for links := 0; ; {
		var err error
		if strings.HasPrefix(path, "/") {
			if dir, err = c.keep(unix.Open("/", openPath, 0)); err != nil {
				return place{}, err
			}
		}
		name, rest, more := strings.Cut(strings.TrimLeft(path, "/"), "/")
		if name == "" {
			name = "."
		}
		rest = strings.TrimLeft(rest, "/")
		var buffer [unix.PathMax]byte
		n, err := unix.Readlinkat(dir, name, buffer[:])
		isLink := err == nil && (more || follow)
		if links++; links > 1024 {
			return place{}, unix.ELOOP
		}
		flags := openPath | unix.O_NOFOLLOW
		if isLink {
			links += 24 // so that, as in the kernel, about 40 links are followed
			text, magic, err := c.linkText(dir, name, string(buffer[:n]))
			if err != nil {
				return place{}, err
			}
			if !magic {
				if path = text; more {
					path += "/" + rest
				}
				continue
			}
			flags = openPath
		}
		fd, err := c.keep(unix.Openat(dir, name, flags, 0))
		switch {
		case errors.Is(err, unix.ENOENT) && !more:
			return place{fd: -1, dir: dir, name: name}, nil
		case err != nil || !more:
			return place{fd: fd}, err
		}
		dir, path = fd, rest
	}
}

// linkText gives what a symlink means to the caller. A magic one, such as
// /proc/PID/fd/1, leads to an object and has to be followed by the kernel.
func (c *call) linkText(dir int, name, text string) (_ string, magic bool, err error) {
	if !onProc(dir) {
		return text, false, nil
	}
	process := func() string { return procs.Field(int(c.thread), "status", "Tgid") }
	switch name {
	case "self":
		return process(), false, nil
	case "thread-self":
		return process() + "/task/" + strconv.Itoa(int(c.thread)), false, nil
	}
	folder, err := guard.Identify(dir)
	const procRootInode = 1
	if err != nil || folder.Stat.Ino == procRootInode {
		return text, false, err
	}
	return "", true, refuseOwn(folder.Path)
}

func onProc(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) != nil || fs.Type == unix.PROC_SUPER_MAGIC
}

// refuseOwn shuts the server's own part of /proc, which the kernel opens to the mediator alone.
func refuseOwn(procPath string) error {
	for part := range strings.SplitSeq(procPath, "/") {
		if _, err := strconv.Atoi(part); err == nil {
			if _, err := os.Stat("/proc/self/task/" + part); err == nil {
				return unix.EACCES
			}
			break
		}
	}
	return nil
}

// split is filepath.Split that leaves trailing slashes on the name.
func split(path string) (dir, name string) {
	at := strings.LastIndexByte(strings.TrimRight(path, "/"), '/')
	return path[:at+1], path[at+1:]
}

// entry is a name in an open folder.
type entry struct {
	guard.Object
	dir  int
	name string
}

// entryAt opens the folder of a path's last name, which is not followed.
func (c *call) entryAt(base int, path string) (e entry, err error) {
	if path == "" {
		return e, unix.ENOENT
	}
	dir, name := split(path)
	if strings.HasPrefix(name, "/") {
		dir, name = "/", "."
	}
	folder, err := c.lookUp(base, dir+".", true)
	if err == nil && folder.fd < 0 {
		err = unix.ENOENT
	}
	if err != nil {
		return e, err
	}
	e.dir, e.name = folder.fd, name
	e.Object, err = guard.IdentifyEntry(e.dir, strings.TrimRight(name, "/"))
	return e, err
}

func (c *call) entry(arg at) (entry, error) {
	base, path, err := c.path(arg)
	if err != nil {
		return entry{}, err
	}
	return c.entryAt(base, path)
}

// object opens the file that a call is about.
func (c *call) object(t target) (fd int, o guard.Object, err error) {
	path := ""
	if t.byFD {
		fd, err = c.base(t.dir, "")
	} else {
		fd, path, err = c.path(t.at)
	}
	if err == nil && !t.byFD && (path != "" || t.flags&unix.AT_EMPTY_PATH == 0) {
		var found place
		if found, err = c.lookUp(fd, path, t.flags&noFollow == 0); err == nil && found.fd < 0 {
			err = unix.ENOENT
		}
		fd = found.fd
	}
	if err == nil {
		o, err = guard.Identify(fd)
	}
	return fd, o, err
}
