package mediator

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// listener is the mediator's end of one filter. One thread receives and serves its calls, since the
// kernel wakes all that wait for each. If a call takes long, a new thread takes over the receiving.
type listener struct {
	m  *Mediator
	fd int
	// judgesReads is set if the filter sends every open, since there may be a file to hide.
	judgesReads bool
	threads     atomic.Int32
	// calls counts those received, and serving is the count of the one that keeps the receiver busy, or 0.
	calls, serving atomic.Uint64
	watched        atomic.Bool
}

const (
	maxThreads = 256
	slowCall   = 5 * time.Millisecond
)

// Serve answers a filter's calls, on threads of its own, until no process is left under it.
func (m *Mediator) Serve(fd int, judgesReads bool) {
	// Since Linux 6.6 the two sides can hand the processor straight to each other.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	(&listener{m: m, fd: fd, judgesReads: judgesReads}).addReceiver()
}

func (l *listener) addReceiver() {
	l.threads.Add(1)
	procs.OnOwnThread(func() {
		blockSignals()
		for l.serveOne() {
		}
		if l.threads.Add(-1) == 0 {
			_ = unix.Close(l.fd)
		}
	})
}

// blockSignals is for giveAtOnce: a signal during that would leave the caller with a result of 0 and no descriptor.
func blockSignals() {
	const standard, faults = 1<<31 - 1, 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{standard &^ faults}}, nil)
}

func (l *listener) serveOne() (more bool) {
	c := &call{m: l.m, listener: l}
	if err := ioctl(l.fd, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); err != nil {
		poll := []unix.PollFd{{Fd: int32(l.fd)}}
		_, _ = unix.Poll(poll, 0)
		return errors.Is(err, unix.ENOENT) && poll[0].Revents&unix.POLLHUP == 0
	}
	count := l.calls.Add(1)
	l.serving.Store(count)
	if !l.watched.Swap(true) {
		go l.watch()
	}
	c.serve()
	return l.serving.CompareAndSwap(count, 0)
}

// watch replaces a receiver that is held up, for as long as calls come.
func (l *listener) watch() {
	for {
		before := l.calls.Load()
		time.Sleep(slowCall)
		if l.threads.Load() < maxThreads && l.serving.CompareAndSwap(before, 0) {
			l.addReceiver()
		}
		if l.calls.Load() != before {
			continue
		}
		l.watched.Store(false)
		if l.serving.Load() == 0 || l.watched.Swap(true) {
			return
		}
	}
}

func (c *call) serve() {
	c.m.SettleDrafts()
	err := errAgain
	for errors.Is(err, errAgain) {
		c.closeOpened()
		c.folderMoves = c.m.folderMoves.Load()
		c.m.On(func() { err = c.handle() })
		c.endTurn()
	}
	c.finish(err)
}
