package mediator

import (
	"errors"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// listener is the mediator's end of one filter. A signal can fail a call until it has been received,
// and a call can hang, so each receiver that gets one sees to it that another is waiting.
type listener struct {
	m  *Mediator
	fd int
	// judgesReads is set if the filter sends every open, since there may be a file to hide.
	judgesReads        bool
	receivers, waiting atomic.Int32
}

const maxReceivers, maxWaiting = 64, 8

// Serve answers a filter's calls, on threads of its own, until no process is left under it.
func (m *Mediator) Serve(fd int, judgesReads bool) {
	// Since Linux 6.6 the two sides can hand the processor straight to each other.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	(&listener{m: m, fd: fd, judgesReads: judgesReads}).addReceiver()
}

func (l *listener) addReceiver() {
	l.receivers.Add(1)
	l.waiting.Add(1)
	procs.OnOwnThread(func() {
		blockSignals()
		for l.serveOne() {
		}
		if l.receivers.Add(-1) == 0 {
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
	if l.waiting.Add(-1) == 0 && l.receivers.Load() < maxReceivers {
		l.addReceiver()
	}
	c.serve()
	if l.waiting.Load() >= maxWaiting {
		return false
	}
	l.waiting.Add(1)
	return true
}

func (c *call) serve() {
	err := errAgain
	for errors.Is(err, errAgain) {
		c.closeOpened()
		c.folderMoves = c.m.folderMoves.Load()
		c.m.On(func() { err = c.handle() })
		c.endTurn()
	}
	c.finish(err)
}
