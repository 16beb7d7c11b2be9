package peer

import (
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// Descriptors opens what other threads have open. It keeps the last thread's folder in /proc, since a walk of a tree asks for each file.
type Descriptors struct {
	mu             sync.Mutex
	thread, folder int
}

// Open gives an O_PATH descriptor of what a thread has under this number.
func (d *Descriptors) Open(thread, number int) (int, error) {
	const flags = unix.O_PATH | unix.O_CLOEXEC
	name := strconv.Itoa(number)
	// Whoever has the lock may be waiting for a file system that hangs.
	if !d.mu.TryLock() {
		return unix.Open(procs.Path(thread, "fd/"+name), flags, 0)
	}
	defer d.mu.Unlock()
	if d.thread == thread {
		// A kept folder is empty once its thread has gone, whoever has that id now.
		if fd, err := unix.Openat(d.folder, name, flags, 0); err == nil {
			return fd, nil
		}
	}
	folder, err := unix.Open(procs.Path(thread, "fd"), flags, 0)
	if err != nil {
		return -1, err
	}
	if d.thread != 0 {
		_ = unix.Close(d.folder)
	}
	d.thread, d.folder = thread, folder
	return unix.Openat(folder, name, flags, 0)
}
