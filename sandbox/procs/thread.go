package procs

import (
	"runtime"
	"time"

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

// RelaxTimers lets the timers of a process that is started before undo fire late. Go's
// monitor thread wakes every 20 µs in a busy program, which took a tenth of each step.
func RelaxTimers() (undo func()) {
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(300*time.Microsecond), 0, 0, 0)
	return func() { ExactTimers(); runtime.UnlockOSThread() }
}

// ExactTimers gives the calling thread, and what it starts, the kernel's usual slack.
func ExactTimers() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(50*time.Microsecond), 0, 0, 0) }
