// Package tracee has a thread of another process make system calls, by stopping it with ptrace for a moment.
package tracee

import (
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// Thread is stopped where one of its system calls is about to start again.
type Thread struct {
	id    int
	stops chan syscall.WaitStatus
	// final are the registers with which it goes on.
	final registers
	gone  bool
}

// stopped has each Thread's stops, by its id. A wait for any child gets them, so this package cannot wait by itself.
var stopped sync.Map

// Report must be told each status that the process gets from wait. It reports whether that was a stop of a Thread.
func Report(id int, status syscall.WaitStatus) bool {
	stops, isOurs := stopped.Load(id)
	if isOurs {
		select {
		case stops.(chan syscall.WaitStatus) <- status:
		default: // it was killed before its stop was taken
		}
	}
	return isOurs && status.Stopped()
}

// Stop runs work on a thread that waits in a system call. release must end that call with ERESTARTNOINTR, or
// report that the thread was not in it. The calling goroutine must be locked to its own thread.
func Stop(id int, release func() bool, work func(*Thread)) error {
	t := &Thread{id: id, stops: make(chan syscall.WaitStatus, 2)}
	if err := t.request(unix.PTRACE_SEIZE, 0, unix.PTRACE_O_TRACESYSGOOD); err != nil {
		return err
	}
	stopped.Store(id, t.stops)
	defer stopped.CompareAndDelete(id, t.stops)
	defer func() { _ = unix.PtraceDetach(id) }()
	_ = unix.PtraceInterrupt(id)
	isMeant := release()
	t.await(func(status syscall.WaitStatus) bool { return status>>16 == unix.PTRACE_EVENT_STOP })
	if !isMeant || t.gone || unix.PtraceGetRegs(id, &t.final.PtraceRegs) != nil {
		return unix.ESRCH
	}
	t.final.rewind()
	// No handler may run on the way.
	mask, all := uint64(0), ^uint64(0)
	t.signalMask(unix.PTRACE_GETSIGMASK, &mask)
	t.signalMask(unix.PTRACE_SETSIGMASK, &all)
	work(t)
	t.signalMask(unix.PTRACE_SETSIGMASK, &mask)
	return unix.PtraceSetRegs(id, &t.final.PtraceRegs)
}

func (t *Thread) request(request, address, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(t.id), address, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (t *Thread) signalMask(request uintptr, mask *uint64) {
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, request, uintptr(t.id), unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)), 0, 0)
}

// await lets the thread run on, past other stops, to one that is wanted.
func (t *Thread) await(isWanted func(syscall.WaitStatus) bool) {
	for !t.gone {
		select {
		case status := <-t.stops:
			t.gone = !status.Stopped()
			if t.gone || isWanted(status) {
				return
			}
			signal := 0
			if status>>16 == 0 && !isAtCall(status) {
				signal = int(status.StopSignal())
			}
			_ = unix.PtraceSyscall(t.id, signal)
		case <-time.After(time.Second):
			// A process's first thread goes unreported when another calls execve.
			tracer := procs.Field(t.id, "status", "TracerPid")
			t.gone = tracer == "" || tracer == "0"
		}
	}
}

func isAtCall(status syscall.WaitStatus) bool { return status.StopSignal() == unix.SIGTRAP|0x80 }

// Call has the thread make a system call, and gives its result or its negated errno.
func (t *Thread) Call(number uint64, args [6]uint64) int64 {
	for {
		now := t.final
		now.prepare(number, args)
		_ = unix.PtraceSetRegs(t.id, &now.PtraceRegs)
		for range 2 { // the call's entry and its exit
			_ = unix.PtraceSyscall(t.id, 0)
			t.await(isAtCall)
		}
		if t.gone || unix.PtraceGetRegs(t.id, &now.PtraceRegs) != nil {
			return -int64(unix.ESRCH)
		}
		const firstRestart, lastRestart = 512, 516 // ERESTARTSYS and its kin
		if result := now.result(); -result < firstRestart || -result > lastRestart {
			return result
		}
	}
}

// Place maps new memory in the thread's process, and fills it with what content gives for its address.
func (t *Thread) Place(size int, content func(address uint64) []byte) (uint64, error) {
	address := t.Call(unix.SYS_MMAP, [6]uint64{0, uint64(size), unix.PROT_READ | unix.PROT_WRITE, unix.MAP_PRIVATE | unix.MAP_ANONYMOUS, ^uint64(0)})
	if address < 0 {
		return 0, unix.Errno(-address)
	}
	_, err := unix.PtracePokeData(t.id, uintptr(address), content(uint64(address)))
	return uint64(address), err
}

// Return ends the thread's own call with a result, or a negated errno.
func (t *Thread) Return(result int64) { t.final.finish(result) }

// Become has the thread make another call in place of its own, once it runs freely again.
func (t *Thread) Become(number uint64, args [6]uint64) { t.final.prepare(number, args) }
