package guard

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	temporaryPrefix = ".nullray-tmp-"
	temporaryRandom = 12
)

// Replace has fill write a new file in dir, and renames it to name. Until then it
// is locked, which tells it from one that a killed run left.
func Replace(dir int, name string, mode uint32, fill func(*os.File) error) error {
	temporary := temporaryPrefix + rand.Text()[:temporaryRandom]
	fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	// A second descriptor holds the lock, so that Close can report a late failure before the rename.
	if lock, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		defer unix.Close(lock)
		_ = unix.Flock(lock, unix.LOCK_EX|unix.LOCK_NB) // where locks fail, nothing is removed either
	}
	file := os.NewFile(uintptr(fd), name)
	if err = errors.Join(fill(file), file.Close()); err == nil {
		err = unix.Renameat(dir, temporary, dir, name)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, temporary, 0)
	}
	return err
}

func isTemporary(name string) bool {
	return len(name) == len(temporaryPrefix)+temporaryRandom && strings.HasPrefix(name, temporaryPrefix)
}

// RemoveLeftovers deletes the temporary files that Scan found and that nobody holds.
func (w *Watcher) RemoveLeftovers() {
	for _, f := range w.tree.folders {
		for _, path := range f.temporaries {
			if w.policy.Writable(path) {
				removeUnheld(path)
			}
		}
	}
}

func removeUnheld(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	// An empty one that was made a moment ago may not be locked yet.
	if info, err := file.Stat(); err == nil && (info.Size() > 0 || time.Since(info.ModTime()) > 2*time.Second) &&
		unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		_ = unix.Unlink(path)
	}
}
