package mediator

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

const openPath = unix.O_PATH | unix.O_CLOEXEC

// path copies a path argument, and opens the folder that it starts from.
func (c *call) path(arg at) (base int, path string, err error) {
	path, err = c.string(arg.address)
	if err != nil {
		return -1, "", err
	}
	if path == "" && !arg.mayBeEmpty {
		return -1, "", unix.ENOENT
	}
	if arg.dir == unix.AT_FDCWD || strings.HasPrefix(path, "/") {
		actual := c.actual(path)
		path, c.redirected = actual, c.redirected || actual != path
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
	fd, err := c.keep(c.m.descriptors.Open(int(c.thread), dir))
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return fd, err
}

func (c *call) descriptorPath(fd int) string {
	return procs.Path(int(c.thread), "fd/"+strconv.Itoa(fd))
}

// openFile is base for a call that acts on an open file, which one opened with O_PATH is not.
func (c *call) openFile(fd int) (int, error) {
	// The link's mode is the descriptor's access mode.
	var link unix.Stat_t
	if unix.Lstat(c.descriptorPath(fd), &link) != nil || link.Mode&0o600 == 0 {
		return -1, unix.EBADF
	}
	return c.base(fd, "")
}

// place is where a path leads: an object, or a free name in a folder.
type place struct {
	fd   int // O_PATH; -1 if the name is free
	dir  int
	name string
	// isOpen is set if fd is no O_PATH descriptor, but one that reads. See findToRead.
	isOpen bool
	// Object is filled by find.
	guard.Object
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
		// So does one whose symlinks are all plain, unless it ends in /proc.
		how.Resolve = unix.RESOLVE_NO_MAGICLINKS
		fd, err = c.keep(unix.Openat2(base, path, &how))
		if err != nil || onProc(fd) {
			return c.walk(base, path, follow)
		}
	}
	if dir, name := split(path); errors.Is(err, unix.ENOENT) && !strings.HasSuffix(name, "/") {
		return place{fd: -1, dir: base, name: dir + name}, nil
	}
	return place{fd: fd}, err
}

// find is lookUp that also identifies the object, if there is one.
func (c *call) find(base int, path string, follow bool) (place, error) {
	found, err := c.lookUp(base, path, follow)
	if err != nil || found.fd < 0 {
		return found, err
	}
	before := c.turn
	if err := c.takeTurn(found.fd); err != nil {
		return found, err
	}
	found.Object, err = guard.Identify(found.fd)
	switch {
	case errors.Is(err, unix.ENAMETOOLONG):
		return c.findDeep(base, path, follow)
	case c.turn != before && (found.Stat.Nlink == 0 || strings.HasSuffix(found.Path, " (deleted)")):
		return c.find(base, path, follow) // another call may have replaced it meanwhile
	}
	return found, err
}

// maxLinks is how many symlinks the kernel follows in one path.
const maxLinks = 40

// walk resolves a path name by name, since /proc/self must mean the caller.
func (c *call) walk(dir int, path string, follow bool) (place, error) {
	for links := 0; ; {
		var err error
		if strings.HasPrefix(path, "/") {
			dir, err = c.keep(unix.Open("/", openPath, 0))
			if err != nil {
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
		isSearchable := !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.ENOTDIR)
		if c.mayCreate && more && rest == "" && isSearchable && name != "." && name != ".." {
			return place{}, unix.EISDIR // a link's text ends in a slash, which the kernel refuses before it looks
		}
		isLink := err == nil && (more || follow)
		flags := openPath | unix.O_NOFOLLOW
		if isLink {
			links++
			if links > maxLinks {
				return place{}, unix.ELOOP
			}
			text, magic, err := c.linkText(dir, name, string(buffer[:n]))
			if err != nil {
				return place{}, err
			}
			if !magic {
				path = text
				if more {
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
			return place{fd: fd, dir: dir, name: name}, err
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
	switch name {
	case "self":
		return strconv.Itoa(c.process()), false, nil
	case "thread-self":
		return strconv.Itoa(c.process()) + "/task/" + strconv.Itoa(int(c.thread)), false, nil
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

// entry is a name in an open folder. Its Object need not exist.
type entry struct {
	guard.Object
	dir  int
	name string
	// unreachable is why the name could not be looked up, which the kernel reports after other errors.
	unreachable error
}

// isDots reports whether the name is one that no call can make, move or remove.
func (e *entry) isDots() bool {
	name := strings.TrimRight(e.name, "/")
	return name == "" || name == "." || name == ".."
}

// folderAt opens the folder of a path's last name. The entry's Object is left to describe.
func (c *call) folderAt(base int, path string) (entry, error) {
	dir, name := split(path)
	if strings.HasPrefix(name, "/") {
		dir, name = "/", "/"
	}
	folder, err := c.lookUp(base, dir+".", true)
	if err == nil && folder.fd < 0 {
		err = unix.ENOENT
	}
	return entry{dir: folder.fd, name: name}, err
}

func (c *call) folder(arg at) (entry, error) {
	base, path, err := c.path(arg)
	if err != nil {
		return entry{}, err
	}
	return c.folderAt(base, path)
}

// describe takes the call's turn and looks at an entry, which is not followed, unless opening its folder has failed.
func (c *call) describe(e entry, err error) (entry, error) {
	if err == nil {
		err = c.takeTurn(e.dir)
	}
	if err != nil {
		return e, err
	}
	above, err := folderPath(e.dir)
	if err != nil {
		return e, err
	}
	bare := cmp.Or(strings.TrimRight(e.name, "/"), ".")
	e.Path = filepath.Join(above, bare)
	if err := unix.Fstatat(e.dir, bare, &e.Stat, noFollow); !errors.Is(err, unix.ENOENT) {
		e.unreachable = err
	}
	return e, nil
}

func (c *call) entryAt(base int, path string) (entry, error) {
	return c.describe(c.folderAt(base, path))
}

func (c *call) entry(arg at) (entry, error) { return c.describe(c.folder(arg)) }

// object opens the file that a call is about.
func (c *call) object(t target) (place, error) {
	if t.byFD {
		return c.identify(c.openFile(t.dir))
	}
	t.mayBeEmpty = t.flags&unix.AT_EMPTY_PATH != 0
	base, path, err := c.path(t.at)
	if err != nil || path == "" {
		return c.identify(base, err)
	}
	found, err := c.find(base, path, t.flags&noFollow == 0)
	if err == nil && found.fd < 0 {
		err = unix.ENOENT
	}
	return found, err
}
