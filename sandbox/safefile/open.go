// Package safefile opens and replaces files that somebody else may have prepared.
// An open never waits on a FIFO, never takes a terminal and gives only a regular
// file. A read has a limit. A replacement happens in one step or not at all.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The causes that this package adds to the kernel's. Each comes inside an fs.PathError.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrLink       = errors.New("a symbolic link, which nullray does not follow here")
	ErrTooLarge   = errors.New("too large")
)

// IsAbsent holds for the errors that say that nothing is at a path: also where a file stands in the place of a folder on the way.
func IsAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) }

// Open opens a regular file for reading. It follows links, as a path that the user chose needs.
func Open(path string) (*os.File, error) { return open(unix.AT_FDCWD, path, unix.O_RDONLY) }

// OpenAt opens the regular file name in the folder dir, and refuses a link in its place.
// dir may be unix.AT_FDCWD. A file that flags create has mode 0600.
func OpenAt(dir int, name string, flags int) (*os.File, error) {
	return open(dir, name, flags|unix.O_NOFOLLOW)
}

// OpenBeneath opens a regular file below base for reading. No part of relative may be a link.
func OpenBeneath(base, relative string) (*os.File, error) {
	dir, err := OpenFolderBeneath(base, filepath.Dir(relative))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return OpenAt(int(dir.Fd()), filepath.Base(relative), unix.O_RDONLY)
}

// OpenFolderBeneath opens a folder below base. No part of relative may be a link.
func OpenFolderBeneath(base, relative string) (*os.File, error) {
	return descend(base, relative, false)
}

// MakeFolderBeneath is OpenFolderBeneath that makes what is missing.
func MakeFolderBeneath(base, relative string) (*os.File, error) {
	return descend(base, relative, true)
}

// Read gives the content of a regular file of at most limit bytes. It follows links.
func Read(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file, limit)
}

// ReadAll gives the rest of an open file, or ErrTooLarge if that is over limit bytes.
func ReadAll(file *os.File, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err == nil && int64(len(data)) > limit {
		return nil, &fs.PathError{Op: "read", Path: file.Name(), Err: fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)}
	}
	return data, err
}

// ReadStart gives the first size bytes of a regular file, or all of a shorter one. It follows links.
func ReadStart(path string, size int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, size))
}

func open(dir int, name string, flags int) (*os.File, error) {
	var stat unix.Stat_t
	fd, err := OpenDescriptor(dir, name, flags, &stat)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// OpenDescriptor is the open beneath all others, for walks in which an os.File costs too much.
// It fills in stat, follows a link unless flags say otherwise, and gives bare errors.
func OpenDescriptor(dir int, name string, flags int, stat *unix.Stat_t) (int, error) {
	fd, err := openat(dir, name, flags|unix.O_NONBLOCK|unix.O_NOCTTY)
	switch {
	case errors.Is(err, unix.ELOOP) && flags&unix.O_NOFOLLOW != 0:
		return -1, ErrLink
	case errors.Is(err, unix.ENXIO): // a socket, or a FIFO that nobody reads
		return -1, ErrNotRegular
	case err != nil:
		return -1, err
	}
	err = unix.Fstat(fd, stat)
	if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFREG {
		err = ErrNotRegular
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// descend takes one step at a time, since kernels before 5.6 have no openat2.
func descend(base, relative string, create bool) (*os.File, error) {
	if !filepath.IsLocal(relative) {
		return nil, &fs.PathError{Op: "open", Path: relative, Err: fs.ErrInvalid}
	}
	fd, err := openat(unix.AT_FDCWD, base, unix.O_DIRECTORY)
	for name := range strings.SplitSeq(filepath.Clean(relative), "/") {
		if err != nil {
			break
		}
		parent := fd
		fd, err = step(parent, name, create)
		_ = unix.Close(parent)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: relative, Err: err}
	}
	return os.NewFile(uintptr(fd), relative), nil
}

func step(parent int, name string, create bool) (int, error) {
	fd, err := openat(parent, name, unix.O_DIRECTORY|unix.O_NOFOLLOW)
	if create && errors.Is(err, unix.ENOENT) {
		err = unix.Mkdirat(parent, name, 0o777)
		if err == nil || errors.Is(err, unix.EEXIST) {
			return step(parent, name, false)
		}
	}
	// With O_DIRECTORY, the kernel answers alike for a link and for a file.
	if errors.Is(err, unix.ENOTDIR) && isLink(parent, name) {
		return -1, ErrLink
	}
	return fd, err
}

func isLink(dir int, name string) bool {
	var stat unix.Stat_t
	err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return err == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK
}

// openat hides the runtime's own signals, which network file systems pass on.
func openat(dir int, name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_CLOEXEC, 0o600)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}
