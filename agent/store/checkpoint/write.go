package checkpoint

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// owner keeps root from taking over what it restores in another user's checkout.
type owner struct{ user, group int }

// ownerFor is the owner of what name now is, or else of its folder.
func ownerFor(parent int, name string) owner {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil && unix.Fstat(parent, &stat) != nil {
		return owner{-1, -1}
	}
	return owner{int(stat.Uid), int(stat.Gid)}
}

// give does nothing for a user who may not give files away.
func (o owner) give(fd int) { _ = unix.Fchown(fd, o.user, o.group) }

// writeSymlink cannot give the link away: the jail changes owners only through descriptors.
func writeSymlink(parent int, name string, v Version) error {
	target, err := v.pack.read(v.content, nil)
	if err != nil {
		return err
	}
	return unix.Symlinkat(string(target), parent, name)
}

// writeTo fills a new file with a version's content and mode.
func (v Version) writeTo(file *os.File) error {
	return errors.Join(v.copyTo(sparseWriter{file}), file.Truncate(v.content.size), file.Chmod(os.FileMode(v.mode)))
}

// copyWhole copies content, owner, mode and mtime into a new file.
func copyWhole(to, from *os.File) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(from.Fd()), &stat); err != nil {
		return err
	}
	if _, err := from.Seek(0, io.SeekStart); err != nil {
		return err
	}
	var out io.Writer = to // on btrfs and XFS the two then share their blocks
	if stat.Blocks*512 < stat.Size {
		out = sparseWriter{to}
	}
	if _, err := io.Copy(out, from); err != nil {
		return err
	}
	owner{int(stat.Uid), int(stat.Gid)}.give(int(to.Fd()))
	return errors.Join(to.Truncate(stat.Size), to.Chmod(os.FileMode(modeOf(&stat))), tree.SetModified(int(to.Fd()), stat.Mtim))
}

// sparseWriter leaves a hole for a write of zeros, so that a disk image takes little more room
// than it did. The caller sets the file's size at the end.
type sparseWriter struct{ file *os.File }

func (w sparseWriter) Write(data []byte) (int, error) {
	if bytes.Count(data, []byte{0}) < len(data) {
		return w.file.Write(data)
	}
	_, err := w.file.Seek(int64(len(data)), io.SeekCurrent)
	return len(data), err
}
