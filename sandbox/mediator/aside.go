package mediator

import (
	"errors"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// errRestart is the kernel's ERESTARTSYS. On the way to a signal's handler it becomes
// EINTR or a new call, as the handler has asked. Only a caller that has a signal may get it.
const errRestart = unix.Errno(512)

// aside finishes a call that has been judged, while other calls go on. A handler returns its result.
func (c *call) aside(work func() error) error {
	c.rest = work
	return errAside
}

// interruptibly is aside for a call that waits for another process, such as the open of a FIFO.
// wait gets a copy of fd, and must make its system call on that. A signal to the caller ends the wait.
func (c *call) interruptibly(fd int, wait func(fd int) error) error {
	copied, err := c.keep(unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0))
	if err != nil {
		return err
	}
	return c.aside(func() error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var interrupted atomic.Bool
		thread, done, watched := unix.Gettid(), make(chan struct{}), make(chan struct{})
		go func() {
			defer close(watched)
			for c.awaitSignal(done) {
				interrupted.Store(true)
				interrupt(thread, copied)
			}
		}()
		err := wait(copied)
		for errors.Is(err, unix.EINTR) && !interrupted.Load() {
			err = wait(copied)
		}
		close(done)
		<-watched
		if err != nil && interrupted.Load() {
			return errRestart
		}
		return err
	})
}

// awaitSignal reports that the caller has a signal or has gone, unless done comes first. The
// kernel tells of neither, so it looks: often at first, and less so the longer the wait has been.
func (c *call) awaitSignal(done <-chan struct{}) bool {
	for pause := time.Millisecond; ; pause = min(pause+pause/8, 50*time.Millisecond) {
		select {
		case <-done:
			return false
		case <-time.After(pause):
		}
		if c.isSignalled() || !c.waiting() {
			return true
		}
	}
}

// isSignalled tells the thread that the kernel chose for a signal from the others of its
// process by its state: once woken, it goes back to a sleep that only SIGKILL ends.
func (c *call) isSignalled() bool {
	field := func(name string) string { return procs.Field(int(c.thread), "status", name) }
	signals := func(name string) uint64 {
		set, _ := strconv.ParseUint(field(name), 16, 64)
		return set
	}
	return field("State") == "D" && (signals("SigPnd")|signals("ShdPnd"))&^signals("SigBlk") != 0
}

// interrupt ends a thread's system call on fd. Go has the kernel restart a call after
// a signal, so fd is first made into something that no call can open or connect.
func interrupt(thread, fd int) {
	useless, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return
	}
	defer unix.Close(useless)
	_ = unix.Dup3(useless, fd, unix.O_CLOEXEC)
	_ = unix.Tgkill(unix.Getpid(), thread, unix.SIGURG)
}

// slowSize is from where it takes a file system some milliseconds to free a file.
const slowSize = 8 << 20

// freeing runs work, which frees a file's content, aside if there is much of that.
func (c *call) freeing(stat *unix.Stat_t, work func() error) error {
	if stat.Blocks*512 < slowSize {
		return work()
	}
	return c.aside(work)
}

// removing runs remove, which takes an entry's name away. A large file is held
// meanwhile, so that it is freed only when the call is finished, aside.
func (c *call) removing(e entry, remove func() error) error {
	if e.Stat.Blocks*512 >= slowSize {
		_, _ = c.keep(unix.Openat(e.dir, e.name, openPath|unix.O_NOFOLLOW, 0))
	}
	err := remove()
	return c.freeing(&e.Stat, func() error { return err })
}
