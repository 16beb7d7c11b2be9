package mediator

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// Without namespaces /tmp and /dev/shm are the host's. Landlock cannot open a command's own files
// there and keep the others shut, so the mediator leads calls to the cell's private folders.

// private gives the path in the cell's own folders that a name in /dev/shm, or
// one in /tmp that the host does not have, stands for. It gives any other as it is.
func (m *Mediator) private(path string) string {
	if rest, shared := strings.CutPrefix(path, "/dev/shm/"); shared && m.SharedMemory != "" {
		return m.SharedMemory + "/" + rest
	}
	name, temporary := strings.CutPrefix(path, "/tmp/")
	if !temporary || m.Temporary == "" || strings.Contains(name, "/") || m.Policy.Writable("/tmp") {
		return path
	}
	var stat unix.Stat_t
	if errors.Is(unix.Lstat(path, &stat), unix.ENOENT) {
		return m.Temporary + "/" + name
	}
	return path
}

// privateFile is private for a file call. Of the names in /tmp it takes only a
// socket's: a file there would seem absent to stat, chdir and execve.
func (m *Mediator) privateFile(path string) string {
	private := m.private(path)
	if private == path || !strings.HasPrefix(path, "/tmp/") {
		return private
	}
	var stat unix.Stat_t
	if unix.Lstat(private, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK {
		return private
	}
	return path
}

// folderForUnnamed gives the folder in which a file with no name is made, if it is not the one asked for.
func (m *Mediator) folderForUnnamed(asked string) string {
	if m.Policy.Writable(asked) {
		return ""
	}
	switch asked {
	case "/tmp", "/var/tmp":
		return m.Temporary
	case "/dev/shm":
		return m.SharedMemory
	}
	return ""
}
