package mediator

import (
	"strings"
)

// Without namespaces /tmp and /dev/shm are the host's. Landlock cannot open a command's own files
// there and keep the others shut, so the mediator leads calls to the cell's private folders.

// private gives the path in the cell's own folders that a path in /dev/shm stands for, and any other as it is.
func (m *Mediator) private(path string) string {
	if rest, shared := strings.CutPrefix(path, "/dev/shm/"); shared && m.SharedMemory != "" {
		return m.SharedMemory + "/" + rest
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
