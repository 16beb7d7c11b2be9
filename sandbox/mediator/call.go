package mediator

import (
	"errors"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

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
	errAside      = errors.New("the call's rest is carried out aside")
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

// call is one system call that waits for its answer.
type call struct {
	notification
	m        *Mediator
	listener *listener
	opened   []int
	result   int
	rest     func() error // see aside
	// referred is the file that the Guardian has seen for this call.
	referred guard.ID
	// undoes is the Guardian's word on a commit.
	undoes string
	// retried is set once the call has left the thread that received it.
	retried bool
	// redirected is set if a path was changed, so that the kernel must not see the original.
	redirected bool
	// mayCreate is set for an open with O_CREAT.
	mayCreate bool
	// onlyLooks is set for a call that changes no file, and turn while one that does has its turn.
	onlyLooks   bool
	turn        *fileSystem
	folderMoves uint64 // the mediator's count when the call began, or took its turn
}

// keep closes a descriptor when the call is finished.
func (c *call) keep(fd int, err error) (int, error) {
	if err == nil {
		c.opened = append(c.opened, fd)
	}
	return fd, err
}

func (c *call) int(n int) int { return int(int32(c.args[n])) }

// finish closes before it answers: a file that the mediator still held could not be run, and would keep its locks.
func (c *call) finish(err error) {
	if errors.Is(err, errAside) {
		go func() { c.finish(c.rest()) }()
		return
	}
	c.closeOpened()
	if first, ok := errors.AsType[retryAfter](err); ok {
		c.retried = true
		go func() { first(); c.m.on(c.serve) }()
		return
	}
	c.answer(err)
}

func (c *call) closeOpened() {
	for _, fd := range c.opened {
		_ = unix.Close(fd)
	}
	c.opened = nil
}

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
	_ = ioctl(c.listener.fd, unix.SECCOMP_IOCTL_NOTIF_SEND, &reply)
}

// give makes a copy of one of the mediator's descriptors the call's result.
func (c *call) give(fd int, closeOnExec bool) (err error) {
	c.result, err = c.addFD(fd, closeOnExec, 0)
	return err
}

// giveAtOnce saves a round trip, but the caller goes on while the mediator still holds the file.
// It is for plain reads, on a receiver's thread: the filter sends calls for locks here too, which wait for the close.
func (c *call) giveAtOnce(fd int, device uint64, closeOnExec bool) error {
	if c.retried || !c.listener.judgesReads {
		return c.give(fd, closeOnExec)
	}
	fs := c.m.fileSystemOf(fd, device)
	fs.lending.RLock()
	defer fs.lending.RUnlock()
	defer c.closeOpened()
	if _, err := c.addFD(fd, closeOnExec, unix.SECCOMP_ADDFD_FLAG_SEND); err != nil {
		return err
	}
	return errAnswered
}

func (c *call) addFD(fd int, closeOnExec bool, flags uint32) (int, error) {
	request := addFD{id: c.id, flags: flags, source: uint32(fd)}
	if closeOnExec {
		request.fdFlags = unix.O_CLOEXEC
	}
	return ioctlResult(c.listener.fd, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request)
}

// waiting reports whether the caller is still there, and so whether its thread id is still its own.
func (c *call) waiting() bool {
	return ioctl(c.listener.fd, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id) == nil
}

// read copies the caller's memory, as far as it is mapped.
func (c *call) read(address uint64, buffer []byte) (int, error) {
	n, err := c.peekMemory(address, buffer)
	if err == nil && !c.waiting() {
		err = unix.ESRCH
	}
	return n, err
}

// write fills the caller's memory.
func (c *call) write(address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	local := unix.Iovec{Base: &data[0]}
	local.SetLen(len(data))
	if !c.waiting() {
		return unix.ESRCH
	}
	n, err := unix.ProcessVMWritev(int(c.thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		err = unix.EFAULT
	}
	return err
}

// peekMemory is read for what may at most decide to let the call through: the thread's id may have passed to another.
func (c *call) peekMemory(address uint64, buffer []byte) (int, error) {
	// A transfer that crosses into an unmapped page fails whole, so it is split there.
	const page = 4096
	first := min(len(buffer), page-int(address%page))
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	return unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local}, remote, 0)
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
		if n < size {
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}

// limit gives one of the caller's resource limits.
func (c *call) limit(resource int) uint64 {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Prlimit(int(c.thread), resource, nil, &limit)
	return limit.Cur
}

// process is the id of the caller's process.
func (c *call) process() int {
	pid, _ := strconv.Atoi(procs.Field(int(c.thread), "status", "Tgid"))
	return pid
}
