package procs

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// OnOwnThread starts work on a thread that ends with it, and so may be given rights of its own.
func OnOwnThread(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			work()
			return
		}
		// The first thread never ends, and stands for the process in /proc and to Landlock.
		defer runtime.UnlockOSThread()
		moved := make(chan struct{})
		OnOwnThread(func() { close(moved); work() })
		<-moved
	}()
}
