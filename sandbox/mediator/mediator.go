// Package mediator judges, on seccomp user notification, what Landlock cannot
// express. It runs in a cell's server, under the cell's own Landlock rules, and so
// can do no more than they allow.
//
// Its one rule: a call whose arguments lie in the caller's memory is never checked
// and then let through, since another thread could change them in between. The
// mediator copies the arguments, opens the object itself, judges that object, and
// hands over the result. A call is let through only where the commands' own Landlock
// layer would refuse every harmful thing that it could have become.
package mediator

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/guard"
	"nullray/sandbox/links"
	"nullray/sandbox/procs"
)

// Config is what the mediator judges by.
type Config struct {
	// Policy has the cell's own folders among its grants.
	Policy *sandbox.Policy
	// Direct are the folders that hold nothing guarded, and that commands write themselves.
	Direct []string
	// Temporary stands in for /tmp, and SharedMemory for /dev/shm. With namespaces neither is set.
	Temporary, SharedMemory string
	// ABI is the version of Landlock that confines the commands' sockets.
	ABI      int
	Guards   func() *guard.Set
	Guardian Guardian
	// Denied is told why a call was refused.
	Denied func(note string)
	Links  *links.Census
	Caps   *caps.Meter
	// On runs work on a thread that may read the commands' memory.
	On func(work func())
}

// Mediator answers the calls of one cell.
type Mediator struct {
	Config
	self  int
	umask uint32

	// One call is judged at a time, so nothing is renamed between a check and its act.
	// What may take long afterwards happens aside.
	mu      sync.Mutex
	status  procs.Status
	network *network
	deep    map[guard.ID]string
	made    map[guard.Birth]bool
}

// New makes a mediator. It must be called while no other thread makes files.
func New(config Config) *Mediator {
	mask := unix.Umask(0o77)
	unix.Umask(mask)
	return &Mediator{Config: config, self: os.Getpid(), umask: uint32(mask),
		network: newNetwork(config.ABI, config.Denied), deep: map[guard.ID]string{}, made: map[guard.Birth]bool{}}
}

// Serve answers a listener, on a thread of its own, until no process is left under its filter.
func (m *Mediator) Serve(listener int) {
	procs.OnOwnThread(func() {
		defer unix.Close(listener)
		blockSignals()
		// Since Linux 6.6 the two sides can hand the processor straight to each other.
		_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
		for m.serveOne(listener) {
		}
	})
}

// blockSignals is for giveAtOnce: a signal during that would leave the caller with a result of 0 and no descriptor.
func blockSignals() {
	const standard, faults = 1<<31 - 1, 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &unix.Sigset_t{Val: [16]uint64{standard &^ faults}}, nil)
}

func (m *Mediator) serveOne(listener int) (more bool) {
	c := &call{m: m, listener: listener}
	err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification)
	if err != nil {
		poll := []unix.PollFd{{Fd: int32(listener)}}
		_, _ = unix.Poll(poll, 0)
		return errors.Is(err, unix.ENOENT) && poll[0].Revents == 0
	}
	c.serve()
	return true
}

func (c *call) serve() {
	c.m.mu.Lock()
	var err error
	c.m.On(func() { err = c.handle() })
	c.m.mu.Unlock()
	c.finish(err)
}
