package links

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/safefile"
)

// ErrReplaced means that the file left its place while it was copied.
var ErrReplaced = errors.New("it was replaced while it was copied")

// Detach puts a copy in the place of the file that fd holds, with the same mode, owner,
// times and xattrs, and gives an O_PATH descriptor of it. Its other names keep the original.
// If empty is set, the content is left out. Names may change only while aside runs the copying.
func Detach(fd int, file guard.Object, empty bool, aside func(copying func())) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	dir, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(file.Path), &how)
	if err != nil {
		return -1, err
	}
	defer unix.Close(dir)
	name := filepath.Base(file.Path)
	switch {
	case !HasName(file):
		err = errors.New("it has been removed or replaced here")
	case file.Is(unix.S_IFREG):
		return copyFile(fd, dir, name, &file.Stat, empty, aside)
	case file.Is(unix.S_IFLNK):
		err = copySymlink(fd, dir, name)
	default:
		err = errors.New("it is not a regular file")
	}
	if err != nil {
		return -1, err
	}
	_ = unix.UtimesNanoAt(dir, name, []unix.Timespec{file.Stat.Atim, file.Stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
	return unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

// HasName reports whether an open file's path still leads to it.
func HasName(file guard.Object) bool {
	var stat unix.Stat_t
	return unix.Lstat(file.Path, &stat) == nil && guard.IDOf(&stat) == guard.IDOf(&file.Stat)
}

func copyFile(fd, dir int, name string, stat *unix.Stat_t, empty bool, aside func(func())) (copied int, err error) {
	readable, err := guard.Reopen(fd, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return -1, err
	}
	from := os.NewFile(uintptr(readable), name)
	defer from.Close()
	if isBeingWritten(readable) {
		return -1, errors.New("a program has it open for writing, and would go on with the original")
	}
	copied = -1
	err = safefile.ReplaceAt(dir, name, 0o600, func(to *os.File) (err error) {
		if !empty {
			aside(func() { _, err = io.Copy(to, from) })
		}
		var now unix.Stat_t
		if unix.Fstatat(dir, name, &now, unix.AT_SYMLINK_NOFOLLOW) != nil || guard.IDOf(&now) != guard.IDOf(stat) {
			return ErrReplaced
		}
		copyXattrs(readable, int(to.Fd()))
		_ = to.Chown(int(stat.Uid), int(stat.Gid))
		_ = unix.UtimesNano(guard.FDPath(int(to.Fd())), []unix.Timespec{stat.Atim, stat.Mtim})
		err = errors.Join(err, to.Chmod(os.FileMode(stat.Mode&0o777)))
		if err == nil {
			copied, err = guard.Reopen(int(to.Fd()), unix.O_PATH)
		}
		return err
	})
	if err != nil && copied >= 0 {
		_ = unix.Close(copied)
	}
	return copied, err
}

// isBeingWritten asks for a read lease, which the kernel refuses while a file is open for writing.
func isBeingWritten(fd int) bool {
	var fs unix.Statfs_t
	// These refuse one whenever their server has not delegated the file.
	remote := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}
	if unix.Fstatfs(fd, &fs) != nil || slices.Contains(remote, uint32(fs.Type)) {
		return false
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return errors.Is(err, unix.EAGAIN)
}

// copyXattrs leaves out those that this user may not set.
func copyXattrs(from, to int) {
	if size, _ := unix.Flistxattr(from, nil); size <= 0 {
		return
	}
	buffer := make([]byte, 64<<10) // the kernel's limit for the list and for a value
	size, _ := unix.Flistxattr(from, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Fgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(to, name, buffer[:size], 0)
		}
	}
}

func copySymlink(fd, dir int, name string) error {
	target, err := sandbox.ReadLinkAt(fd, "")
	if err == nil {
		err = unix.Unlinkat(dir, name, 0)
	}
	if err != nil {
		return err
	}
	return unix.Symlinkat(target, dir, name)
}
