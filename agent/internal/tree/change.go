package tree

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Clear deletes what it can of all that d holds, on every processor.
func (d *Dir) Clear(workers Workers) {
	var subfolders sync.WaitGroup
	defer workers.Wait(&subfolders)
	for _, e := range d.Entries {
		if e.Kind == Folder {
			workers.Do(&subfolders, func() { _ = d.Remove(e, workers) })
		} else {
			_ = d.Remove(e, workers)
		}
	}
}

// Remove deletes an entry of d, with all that it holds.
func (d *Dir) Remove(e Entry, workers Workers) error {
	if e.Kind != Folder {
		return unix.Unlinkat(d.fd, e.Name, 0)
	}
	if sub, err := d.Sub(e.Name); err == nil {
		sub.Clear(workers)
		sub.Close()
	}
	return unix.Unlinkat(d.fd, e.Name, unix.AT_REMOVEDIR)
}

// SetModified sets an open file's mtime. It is futimens(3), which package unix lacks.
func SetModified(fd int, modified unix.Timespec) error {
	times := [2]unix.Timespec{{Nsec: unix.UTIME_OMIT}, modified}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(fd), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
