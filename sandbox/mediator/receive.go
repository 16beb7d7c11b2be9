package mediator

import (
	"errors"
	"slices"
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
	// calls counts those begun, and serving is the count of the one that keeps the receiver busy, or 0.
	calls, serving atomic.Uint64
	watched        atomic.Bool
	// These are the receiver's: the calls that it has yet to serve, and the thread that made the last.
	backlog    []*call
	lastThread uint32
}

const (
	maxThreads = 256
	slowCall   = 5 * time.Millisecond
)

// Serve answers a filter's calls, on threads of its own, until no process is left under it.
func (m *Mediator) Serve(fd int, judgesReads bool) {
	// Since Linux 6.6 the two sides can hand the processor straight to each other.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &listener{m: m, fd: fd, judgesReads: judgesReads}
	l.threads.Store(1)
	l.startReceiver()
}

// startReceiver starts a thread that is counted already.
func (l *listener) startReceiver() {
	procs.OnOwnThread(func() {
		blockSignals()
		askForShortSlices()
		for l.serveSome() {
		}
		l.uncount()
	})
}

// uncount closes the listener after its last thread.
func (l *listener) uncount() {
	if l.threads.Add(-1) == 0 {
		_ = unix.Close(l.fd)
	}
}

// dismiss ends the present receiver's turn if it still serves this call. Another must then be started.
func (l *listener) dismiss(count uint64) bool {
	// The new thread is counted first: the old one may end at once, and would take itself for the last.
	threads := l.threads.Load()
	if threads == 0 || threads >= maxThreads || !l.threads.CompareAndSwap(threads, threads+1) {
		return false
	}
	dismissed := l.serving.CompareAndSwap(count, 0)
	if !dismissed {
		l.uncount()
	}
	return dismissed
}

// blockSignals is for giveAtOnce: a signal during that would leave the caller with a result of 0 and no descriptor.
func blockSignals() {
	const standard, faults = 1<<31 - 1, 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{standard &^ faults}}, nil)
}

// askForShortSlices has the thread run sooner on a busy machine, from Linux 6.12 on; its share stays the same.
// Until it has received a call, a signal can fail that with EINTR.
func askForShortSlices() {
	const shortest = 100 * time.Microsecond
	attributes, err := unix.SchedGetAttr(0, 0)
	if err == nil && attributes.Policy == unix.SCHED_NORMAL {
		attributes.Runtime = uint64(shortest)
		_ = unix.SchedSetAttr(0, attributes, 0)
	}
}

// serveSome serves the next call. Where that takes another thread, it stays there for the calls that follow
// closely, since the way there and back costs more than most calls. Other work waits for that thread meanwhile.
func (l *listener) serveSome() (more bool) {
	const longestStay, longestPause = 10 * time.Millisecond, 2 * time.Millisecond
	c, err := l.next()
	if err != nil {
		return errors.Is(err, unix.ENOENT) && !l.polls(unix.POLLHUP, 0)
	}
	l.m.on(func() {
		more = l.serve(c)
		for began := time.Now(); more && l.m.On != nil && time.Since(began) < longestStay; {
			if len(l.backlog) == 0 && !l.polls(unix.POLLIN, longestPause) {
				return
			}
			if c, err := l.next(); err == nil {
				more = l.serve(c)
			}
		}
	})
	return more
}

// serve reports whether this thread is still the receiver.
func (l *listener) serve(c *call) (more bool) {
	count := l.calls.Add(1)
	l.serving.Store(count)
	if !l.watched.Swap(true) {
		go l.watch()
	}
	c.serve()
	return l.serving.CompareAndSwap(count, 0)
}

// next waits for a call. While several threads make calls, it first receives all that wait, so that no signal can fail those.
func (l *listener) next() (*call, error) {
	if len(l.backlog) == 0 {
		if err := l.receive(); err != nil {
			return nil, err
		}
	}
	c := l.backlog[0]
	l.backlog = slices.Delete(l.backlog, 0, 1)
	for more := c.thread != l.lastThread; more; {
		more = l.polls(unix.POLLIN, 0) && l.receive() == nil
	}
	l.lastThread = c.thread
	return c, nil
}

func (l *listener) receive() error {
	c := &call{m: l.m, listener: l}
	if err := ioctl(l.fd, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); err != nil {
		return err
	}
	l.backlog = append(l.backlog, c)
	return nil
}

func (l *listener) polls(event int16, patience time.Duration) bool {
	poll := []unix.PollFd{{Fd: int32(l.fd), Events: event}}
	_, _ = unix.Poll(poll, int(patience.Milliseconds()))
	return poll[0].Revents&event != 0
}

// watch replaces a receiver that is held up, for as long as calls come.
func (l *listener) watch() {
	for {
		before := l.calls.Load()
		time.Sleep(slowCall)
		if l.dismiss(before) {
			l.startReceiver()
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

// serve must run on the thread of Config.On.
func (c *call) serve() {
	c.m.SettleDrafts()
	err := errAgain
	for errors.Is(err, errAgain) {
		c.closeOpened()
		c.folderMoves = c.m.folderMoves.Load()
		err = c.handle()
		c.endTurn()
	}
	c.finish(err)
}
