package safefile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	temporaryPrefix = ".nullray-tmp-"
	temporaryRandom = 12
)

// Replace gives path new content in one step, so that even a crash of the host leaves
// the old or the new whole. A link at path is itself replaced, never written through.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return replace(path, mode, func(file *os.File) error {
		_, err := file.Write(data)
		return errors.Join(err, file.Sync())
	})
}

// ReplaceUnsynced is Replace without the wait for the disk, for a file that can be made again.
func ReplaceUnsynced(path string, data []byte, mode fs.FileMode) error {
	return replace(path, mode, func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}

func replace(path string, mode fs.FileMode, fill func(*os.File) error) error {
	dir, err := openat(unix.AT_FDCWD, filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY)
	if err == nil {
		defer unix.Close(dir)
		err = ReplaceAt(dir, filepath.Base(path), mode, fill)
	}
	if err != nil {
		return &fs.PathError{Op: "replace", Path: path, Err: err}
	}
	return nil
}

// ReplaceAt has fill write a new file in the folder dir, and renames it to name. Whether
// to sync is left to fill. Until the rename the file is locked, which tells it from one
// that a killed run left.
func ReplaceAt(dir int, name string, mode fs.FileMode, fill func(*os.File) error) error {
	temporary := temporaryPrefix + rand.Text()[:temporaryRandom]
	fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(mode.Perm()))
	if err != nil {
		return err
	}
	// A second descriptor holds the lock, so that Close can report a late failure before the rename.
	if lock, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		defer unix.Close(lock)
		_ = unix.Flock(lock, unix.LOCK_EX|unix.LOCK_NB) // where locks fail, nothing is removed either
	}
	file := os.NewFile(uintptr(fd), name)
	err = errors.Join(fill(file), file.Close())
	if err == nil {
		err = unix.Renameat(dir, temporary, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, temporary, 0)
	}
	return err
}

// IsTemporary reports whether a file's name is one that ReplaceAt uses before the rename.
func IsTemporary(name string) bool {
	return len(name) == len(temporaryPrefix)+temporaryRandom && strings.HasPrefix(name, temporaryPrefix)
}
