package guard

import (
	"crypto/rand"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	temporaryPrefix = ".nullray-tmp-"
	temporaryRandom = 12
)

// NewTemporary makes a file in dir, to be written and renamed over another. It is
// locked while it is open, which tells it from one that a killed cell left.
func NewTemporary(dir int) (fd int, name string, err error) {
	name = temporaryPrefix + rand.Text()[:temporaryRandom]
	if fd, err = unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666); err == nil {
		_ = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) // where locks fail, so does the removal
	}
	return fd, name, err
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
