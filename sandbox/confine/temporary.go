package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// The cell's /tmp and /var/tmp are its own: with all the host's names in them, a command could
// not take a name that is in use outside. They show only those entries of the host's that
// lead to a grant, or that the workspace points at.

func temporaries() []string { return []string{"/tmp", "/var/tmp"} }

// parkedAs is the name on the stage under which the host's folder stays in the server's reach.
func parkedAs(temporary string) string { return "host" + strings.ReplaceAll(temporary, "/", "-") }

func (r *root) parkHostTemporaries() error {
	for _, dir := range slices.DeleteFunc(temporaries(), func(dir string) bool { return !isFolder(dir) }) {
		host, err := clonePath(dir, readOnly)
		if err == nil {
			err = errors.Join(attachAt(host, r.stage, parkedAs(dir)), unix.Close(host))
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", dir, err)
		}
	}
	return nil
}

// onHost gives where the server finds a path of the host's. Once the root is built, that holds only for the temporary folders.
func (r *root) onHost(path string) string {
	for _, dir := range temporaries() {
		if sandbox.Within(path, dir) {
			return r.onStage(parkedAs(dir)) + path[len(dir):]
		}
	}
	return path
}

// inTemporaries gives the entries of the cell's own folders that lead to a need.
func (n needs) inTemporaries() (entries []string) {
	for _, dir := range append(temporaries(), "/dev/shm") {
		for _, name := range n.namesIn(dir) {
			entries = append(entries, filepath.Join(dir, name))
		}
	}
	return slices.DeleteFunc(entries, func(entry string) bool { return slices.Contains(n.mounted, entry) })
}

// IsOnlyOnHost reports whether the host has a path that the cell's own temporary folders hide.
func (c *Cell) IsOnlyOnHost(path string) bool {
	if c.root == nil || c.root.onHost(path) == path {
		return false
	}
	_, inCell := os.Lstat(path)
	_, onHost := os.Lstat(c.root.onHost(path))
	return inCell != nil && onHost == nil
}

// reveal is the guards' way to keep a path that the workspace points at from looking deleted.
func (c *Cell) reveal(path string) (stillHidden bool) {
	if !c.IsOnlyOnHost(path) {
		return false
	}
	_ = c.mounting.Do(func() error { return c.root.reveal(path) })
	return c.IsOnlyOnHost(path)
}

// reveal leaves a name alone that a command has taken.
func (r *root) reveal(path string) error {
	n := needs{shown: []string{path}}
	entry := n.inTemporaries()[0] // the folder itself is never hidden
	if _, err := os.Lstat(entry); err == nil {
		return nil
	}
	if target, err := os.Readlink(r.onHost(entry)); err == nil {
		return os.Symlink(target, entry)
	}
	mounts, err := detach(r.refuse(entry, n))
	if err != nil {
		return err
	}
	top, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(top)
	return attachAll(top, mounts)
}

// showsHostAt reports whether a path lies in an entry of the host's in one of the cell's own folders.
func (r *root) showsHostAt(path string) bool {
	return slices.ContainsFunc(needs{shown: []string{path}}.inTemporaries(), func(entry string) bool {
		var stat unix.Statx_t
		return unix.Statx(unix.AT_FDCWD, entry, unix.AT_SYMLINK_NOFOLLOW, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	})
}

// MovedToTemporaries gives what has come to the cell's temporary folders since a time, but was
// written before it: mv keeps a file's modification time.
func (c *Cell) MovedToTemporaries(since time.Time) (paths []string) {
	folders := append(temporaries(), "/dev/shm")
	if c.root == nil {
		folders = slices.DeleteFunc(c.Private(), func(dir string) bool { return dir == c.Home() })
	}
	for _, dir := range folders {
		paths = append(paths, c.movedTo(dir, since.UnixNano())...)
	}
	return paths
}

func (c *Cell) movedTo(dir string, since int64) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		var stat unix.Stat_t
		switch {
		case unix.Lstat(path, &stat) != nil, entry.Type() == os.ModeSymlink, c.root != nil && c.root.showsHostAt(path):
		case stat.Mtim.Nano() < since && stat.Ctim.Nano() >= since:
			paths = append(paths, path)
		case entry.IsDir():
			paths = append(paths, c.movedTo(path, since)...)
		}
	}
	return paths
}
