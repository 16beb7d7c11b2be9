package procs

import (
	"time"

	"golang.org/x/sys/unix"
)

// Hold keeps every thread of the listed processes from running until release is
// called. SIGSTOP alone would not do: a process can have a timer send it SIGCONT.
// So each thread is also seized with ptrace, which only the tracer can undo, or its
// death. list is called until it gives nothing new.
func Hold(list func() []int) (release func()) {
	held, released, gone := make(chan struct{}), make(chan struct{}), make(chan struct{})
	OnOwnThread(func() { // the tracer
		defer close(gone)
		stopped, seized := stopAll(list)
		close(held)
		<-released
		for thread := range seized {
			_ = unix.PtraceDetach(thread)
		}
		Signal(stopped, unix.SIGCONT)
	})
	<-held
	return func() { close(released); <-gone }
}

func stopAll(list func() []int) (stopped []int, seized map[int]bool) {
	seized = map[int]bool{}
	for more := true; more; {
		more = false
		for _, pid := range list() {
			for _, thread := range Numbered(pid, "task") {
				if seized[thread] {
					continue
				}
				if p, _ := Stat(pid); thread == pid && p.State != 'T' {
					stopped = append(stopped, pid)
					_ = unix.Kill(pid, unix.SIGSTOP)
				}
				// Under a debugger this fails, but then the thread waits for its held tracer.
				if err := unix.PtraceSeize(thread); err == nil {
					_ = unix.PtraceInterrupt(thread)
				}
				seized[thread], more = true, true
				awaitStop(thread)
			}
		}
	}
	return stopped, seized
}

// awaitStop also takes a thread in uninterruptible sleep: it runs no more of its own code.
func awaitStop(thread int) {
	for range 2000 {
		if p, err := Stat(thread); err != nil || p.State != 'R' && p.State != 'S' {
			return
		}
		time.Sleep(250 * time.Microsecond)
	}
}
