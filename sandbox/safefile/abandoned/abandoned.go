// Package abandoned clears away what a killed run has left of a replacement.
package abandoned

import (
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

// Remove deletes a temporary file of safefile.ReplaceAt's, unless its writer still runs.
func Remove(path string) {
	file, err := safefile.OpenAt(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	mayNotBeLockedYet := info.Size() == 0 && time.Since(info.ModTime()) < 2*time.Second
	if !mayNotBeLockedYet && unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil {
		_ = unix.Unlink(path)
	}
}
