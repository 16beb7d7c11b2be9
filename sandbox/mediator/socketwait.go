package mediator

import (
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// waitingSpell is how long a call on a socket blocks before the mediator looks at its caller again.
const waitingSpell = 10 * time.Millisecond

// socketWait is a connect or send that blocks.
type socketWait struct {
	call    *call
	started time.Time
	// timeout is the socket's SO_SNDTIMEO, or 0.
	timeout time.Duration
}

func (c *call) startWaiting(s socket) socketWait {
	wait := socketWait{call: c, started: time.Now()}
	if timeout, err := unix.GetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO); err == nil {
		wait.timeout = time.Duration(timeout.Nano())
	}
	return wait
}

// ended gives the call's answer if the wait must end now, as in signal(7), or nil.
func (w socketWait) ended(timedOut error) error {
	const restart = unix.Errno(512) // ERESTARTSYS: EINTR, unless the handler has SA_RESTART
	// A signal moves the caller from an interruptible wait to one that only a fatal signal ends.
	thread, err := procs.Stat(int(w.call.thread))
	switch {
	case err != nil || !w.call.waiting():
		return unix.ESRCH
	case thread.State == 'D' && w.timeout > 0:
		return unix.EINTR
	case thread.State == 'D':
		return restart
	case w.timeout > 0 && time.Since(w.started) >= w.timeout:
		return timedOut
	}
	return nil
}
