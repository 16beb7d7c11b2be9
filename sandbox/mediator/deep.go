package mediator

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// The kernel does not tell a path of more than 4,096 bytes, though a program can get
// that deep in steps. Guards go by path, so it is put together here.

// folderPath gives an open folder's path, however long.
func folderPath(fd int) (string, error) {
	path, err := guard.PathOf(fd)
	if !errors.Is(err, unix.ENAMETOOLONG) {
		return path, err
	}
	var folder, other unix.Stat_t
	if err := unix.Fstat(fd, &folder); err != nil {
		return "", err
	}
	above, err := unix.Openat(fd, "..", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	parent := os.NewFile(uintptr(above), "..")
	defer parent.Close()
	names, _ := parent.Readdirnames(-1)
	for _, name := range names {
		if unix.Fstatat(above, name, &other, noFollow) == nil && guard.IDOf(&other) == guard.IDOf(&folder) {
			path, err = folderPath(above)
			return path + "/" + name, err
		}
	}
	return "", unix.ENOENT
}

// findDeep is find for such a path.
func (c *call) findDeep(base int, path string, follow bool) (place, error) {
	found, err := c.walk(base, path, follow)
	if err != nil || found.fd < 0 {
		return found, err
	}
	if err := unix.Fstat(found.fd, &found.Stat); err != nil {
		return found, err
	}
	if found.Is(unix.S_IFDIR) || onProc(found.dir) {
		return c.identify(found.fd, nil)
	}
	above, err := folderPath(found.dir)
	if err == nil {
		found.Path = above + "/" + found.name
		c.m.rememberDeep(found.fd, found.Path)
	}
	return found, err
}

// rememberDeep keeps the path of an open file, since no folder can be found from its descriptor.
// Each rename forgets them all, so a path that is remembered is still true. A file
// with several names is left out: once this one is removed, the rest may lie outside.
func (m *Mediator) rememberDeep(fd int, path string) {
	const most = 256
	var stat unix.Stat_t
	if len(path) < unix.PathMax || unix.Fstat(fd, &stat) != nil || stat.Nlink > 1 {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.deep) >= most {
		clear(m.deep)
	}
	m.deep[guard.IDOf(&stat)] = path
}

func (m *Mediator) forgetDeep() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.deep)
}

// identify describes a descriptor, unless opening it has failed.
func (c *call) identify(fd int, err error) (place, error) {
	found := place{fd: fd}
	if err == nil {
		err = c.takeTurn(fd)
	}
	if err != nil {
		return found, err
	}
	found.Object, err = guard.Identify(fd)
	if !errors.Is(err, unix.ENAMETOOLONG) {
		return found, err
	}
	if found.Is(unix.S_IFDIR) {
		found.Path, err = folderPath(fd)
		return found, err
	}
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	if path := c.m.deep[guard.IDOf(&found.Stat)]; path != "" && found.Stat.Nlink <= 1 {
		found.Path, err = path, nil
	}
	return found, err
}
