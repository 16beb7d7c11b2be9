package mediator

import (
	"time"

	"golang.org/x/sys/unix"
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
	switch isSignalled := w.call.isSignalled(); {
	case !w.call.waiting():
		return unix.ESRCH
	case isSignalled && w.timeout > 0:
		return unix.EINTR
	case isSignalled:
		return errRestart
	case w.timeout > 0 && time.Since(w.started) >= w.timeout:
		return timedOut
	}
	return nil
}
