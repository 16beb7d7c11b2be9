//go:build cgo

package main

import (
	"golang.org/x/sys/unix"

	"nullray/sandbox/filter"
)

// lookUps are the calls whose path may lead to the cell's stand-in for /tmp. Of those that take a
// folder too, only the ones with AT_FDCWD are sent: the others walk a tree, by relative names.
func lookUps() []rule {
	const workingFolder = unix.AT_FDCWD & 0xffffffff
	return []rule{
		notify("open stat lstat access readlink statfs listxattr llistxattr inotify_add_watch chdir execve"),
		notify("openat newfstatat statx faccessat faccessat2 readlinkat", is(0, workingFolder)),
		answer(0, "unshare", masked(0, ^uint64(0), filter.PlainFork)),
	}
}
