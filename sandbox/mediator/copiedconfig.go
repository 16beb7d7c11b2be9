package mediator

import (
	"cmp"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
	"nullray/sandbox/safefile"
)

// symlinkBesideMounts is symlink with namespaces, where a repository's config shows as a link to the cell's copy.
// cp would make that link again, and what is then set in the new repository would reach the user's. So it gets a file.
func (c *call) symlinkBesideMounts(text string, arg at) error {
	relative, isOwn := strings.CutPrefix(filepath.Clean(text), restrict.OwnMount+"/")
	if !isOwn || !strings.HasPrefix(relative, "git/") || !mayHaveCopy(relative) {
		return errLetThrough
	}
	// This thread is outside Landlock, and commands can put links among the copies.
	config, err := safefile.OpenBeneath(restrict.OwnMount, relative)
	if err != nil {
		return errLetThrough
	}
	defer config.Close()
	content, readErr := safefile.ReadAll(config, guard.MaxVersionBytes)
	e, err := c.freeEntry(c.folder(arg))
	if err != nil || cmp.Or(readErr, c.mayWrite(e.Object)) != nil {
		return errLetThrough
	}
	fd, err := c.createIn(e.dir, e.name, opening{unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL, 0o666})
	if err != nil {
		return err
	}
	written, err := unix.Write(fd, content)
	if err == nil && written < len(content) {
		return unix.ENOSPC
	}
	return err
}
