//go:build cgo

package main

import (
	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"

	"nullray/sandbox/filter"
)

// lookUps are the calls whose path may lead to the cell's stand-in for /tmp. Of those that take a
// folder too, only the ones with AT_FDCWD are sent: the others walk a tree, by relative names.
func lookUps() []rule {
	const workingFolder = unix.AT_FDCWD & 0xffffffff
	return []rule{
		notify("open stat lstat access readlink statfs listxattr llistxattr inotify_add_watch"),
		notify("openat newfstatat statx faccessat faccessat2 readlinkat", is(0, workingFolder)),
		// The server's child makes these two while Go cannot stop the thread that forked, so a garbage collection
		// would keep the mediator from ever answering. Its paths are told by lying in the server's heap.
		notify("chdir execve", seccomp.ScmpCondition{Op: seccomp.CompareLess, Operand1: filter.OwnHeapStart << 32}),
		notify("chdir execve", seccomp.ScmpCondition{Op: seccomp.CompareGreaterEqual, Operand1: filter.OwnHeapEnd << 32}),
	}
}
