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
	"runtime"
	"sync"
	"syscall"
	"unsafe"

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
	// SharedMemory stands in for /dev/shm.
	SharedMemory string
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

	// One call is handled at a time, so nothing is renamed between a check and its act.
	mu      sync.Mutex
	status  procs.Status
	network *network
	made    map[guard.Birth]bool
}

// New makes a mediator. It must be called while no other thread makes files.
func New(config Config) *Mediator {
	mask := unix.Umask(0o77)
	unix.Umask(mask)
	return &Mediator{Config: config, self: os.Getpid(), umask: uint32(mask),
		network: newNetwork(config.ABI, config.Denied), made: map[guard.Birth]bool{}}
}

// These mirror struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id     uint64
		thread uint32
		_      uint32
		number int32
		_      uint32
		_      uint64
		args   [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addFD struct {
		id                        uint64
		flags, source, _, fdFlags uint32
	}
)

// A handler returns nil for a call that succeeded, an errno, or one of these.
var (
	errLetThrough = errors.New("the kernel carries out the call")
	errAnswered   = errors.New("the handler has answered, or will")
)

func ioctl[T any](fd int, request uintptr, argument *T) error {
	_, err := ioctlResult(fd, request, argument)
	return err
}

func ioctlResult[T any](fd int, request uintptr, argument *T) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument)))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// Serve answers a listener until no process is left under its filter.
func (m *Mediator) Serve(listener int) {
	defer unix.Close(listener)
	// Since Linux 6.6 the two sides can hand the processor straight to each other.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		c := &call{m: m, listener: listener}
		if err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); err != nil {
			poll := []unix.PollFd{{Fd: int32(listener)}}
			if _, _ = unix.Poll(poll, 0); !errors.Is(err, unix.ENOENT) || poll[0].Revents != 0 {
				return
			}
			continue
		}
		c.serve()
	}
}

func (c *call) serve() {
	c.m.mu.Lock()
	var err error
	c.m.On(func() { err = c.handle() })
	c.m.mu.Unlock()
	// Closed first: a file that the mediator still held could not be run, and would keep its locks.
	for _, fd := range c.opened {
		_ = unix.Close(fd)
	}
	c.opened = nil
	if first, ok := errors.AsType[retryAfter](err); ok {
		go func() { first(); c.serve() }()
		return
	}
	c.answer(err)
}

// call is one system call that waits for its answer.
type call struct {
	notification
	m        *Mediator
	listener int
	opened   []int
	tries    int
	result   int
	// referred is the file that the Guardian has seen for this call.
	referred guard.ID
	// redirected is set if a path was changed, so that the kernel must not see the original.
	redirected bool
}

// keep closes a descriptor when the call has been answered.
func (c *call) keep(fd int, err error) (int, error) {
	if err == nil {
		c.opened = append(c.opened, fd)
	}
	return fd, err
}

func (c *call) int(n int) int { return int(int32(c.args[n])) }

func (c *call) answer(err error) {
	reply := response{id: c.id, value: int64(c.result)}
	switch {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errLetThrough):
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case err != nil:
		errno, isErrno := errors.AsType[syscall.Errno](err)
		if !isErrno {
			errno = unix.EACCES
		}
		if refusal, guarded := errors.AsType[*guard.Refusal](err); guarded {
			c.m.Denied(refusal.Error())
		}
		reply.errno = -int32(errno)
	}
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &reply)
}

// give answers the call with a copy of one of the mediator's descriptors.
func (c *call) give(fd int, closeOnExec bool) error {
	request := addFD{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd)}
	if closeOnExec {
		request.fdFlags = unix.O_CLOEXEC
	}
	if err := giveUninterrupted(c.listener, &request); err != nil {
		return err
	}
	return errAnswered
}

// giveWritable is give for a file that is open for writing. The answer waits until the mediator has closed its own.
func (c *call) giveWritable(fd int, closeOnExec bool) (err error) {
	request := addFD{id: c.id, source: uint32(fd)}
	if closeOnExec {
		request.fdFlags = unix.O_CLOEXEC
	}
	c.result, err = ioctlResult(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request)
	return err
}

// giveUninterrupted blocks signals: one that arrives while the kernel adds the
// descriptor would leave the caller with a result of 0 and no descriptor.
func giveUninterrupted(listener int, request *addFD) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	all, old := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &old)
	err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, request)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
	return err
}

// waiting reports whether the caller is still there, and so whether its thread id is still its own.
func (c *call) waiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id) == nil
}

// read copies the caller's memory, as far as it is mapped.
func (c *call) read(address uint64, buffer []byte) (int, error) {
	// A transfer that crosses into an unmapped page fails whole, so it is split there.
	const page = 4096
	first := min(len(buffer), page-int(address%page))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	n, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local}, remote, 0)
	if err == nil && !c.waiting() {
		err = unix.ESRCH
	}
	return n, err
}

func (c *call) bytes(address uint64, size int) ([]byte, error) {
	buffer := make([]byte, size)
	if size == 0 {
		return buffer, nil
	}
	if n, err := c.read(address, buffer); err != nil || n < size {
		return nil, unix.EFAULT
	}
	return buffer, nil
}

func (c *call) string(address uint64) (string, error) {
	for _, size := range [...]int{256, unix.PathMax} {
		buffer := make([]byte, size)
		n, err := c.read(address, buffer)
		if err != nil {
			return "", err
		}
		if text := unix.ByteSliceToString(buffer[:n]); len(text) < n {
			return text, nil
		}
	}
	return "", unix.ENAMETOOLONG
}
