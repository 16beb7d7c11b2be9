package confine

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/sockets"
)

// IsShutSocket reports whether a path is a Unix socket of the host's that commands cannot reach.
func (c *Cell) IsShutSocket(path string) bool {
	isOnlyOnHost, actual := c.IsOnlyOnHost(path), path
	if isOnlyOnHost {
		actual = c.root.onHost(path)
	}
	info, err := os.Lstat(actual)
	switch {
	case err != nil || info.Mode().Type() != fs.ModeSocket || c.Policy.Allows(path, sandbox.Socket):
		return false
	case c.Policy.Writable(path):
		return isServedOutside(path)
	}
	return isOnlyOnHost || !c.Provides(path)
}

// isServedOutside is false for a command's own socket, and for one that is left over.
func isServedOutside(path string) bool {
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(file)
	var stat unix.Stat_t
	if unix.Fstat(file, &stat) != nil || !guard.IsServed(file) {
		return false
	}
	bound, _ := sockets.BoundUnix()
	held := commandsDescriptors()
	return !slices.ContainsFunc(bound, func(s sockets.Unix) bool { return s.IsFile(&stat) && held[fmt.Sprintf("socket:[%d]", s.Inode)] })
}
