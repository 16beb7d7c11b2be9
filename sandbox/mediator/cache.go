package mediator

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
)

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
