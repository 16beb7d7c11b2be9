package mediator

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

type protocol int

const (
	otherProtocol protocol = iota
	protocolTCP
	protocolUDP
	protocolUnix
	protocolNetlink
)

// socket is the mediator's copy of a command's socket.
type socket struct {
	fd       int
	inode    uint64
	protocol protocol
}

func (s socket) option(name int) int {
	value, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, name)
	return value
}

func (s socket) blocks() bool {
	flags, _ := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	return flags&unix.O_NONBLOCK == 0
}

// tie keeps a socket to one network device, whatever address it binds. Undoing that takes a capability.
func tie(fd, device int) error {
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, device)
}

// protocolAt reads the protocol of the socket behind a link in /proc.
func protocolAt(path string) (protocol, error) {
	var buffer [32]byte
	size, err := unix.Getxattr(path, "system.sockprotoname", buffer[:])
	switch {
	case errors.Is(err, unix.ENOENT):
		return otherProtocol, unix.EBADF
	case err != nil:
		return otherProtocol, unix.ENOTSOCK
	}
	switch strings.TrimSuffix(unix.ByteSliceToString(buffer[:size]), "v6") {
	case "TCP":
		return protocolTCP, nil
	case "UDP":
		return protocolUDP, nil
	case "UNIX", "UNIX-STREAM":
		return protocolUnix, nil
	case "NETLINK":
		return protocolNetlink, nil
	}
	return otherProtocol, nil
}

func descriptorPath(thread, fd int) string { return procs.Path(thread, "fd/"+strconv.Itoa(fd)) }

// peek says what the call's socket is now. Another thread can still replace it.
func (c *call) peek() (protocol, error) { return protocolAt(descriptorPath(int(c.thread), c.int(0))) }

// socketAt gives the inode of the socket that a thread has open, or 0. It reads the link
// in /proc, since stat cannot tell a socket from a socket's file with the same number.
func socketAt(thread, fd int) uint64 {
	link, _ := os.Readlink(descriptorPath(thread, fd))
	number, _ := strings.CutPrefix(link, "socket:[")
	inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
	return inode
}

func (c *call) socketInode() uint64 { return socketAt(int(c.thread), c.int(0)) }

// borrow copies one of the caller's descriptors.
func (c *call) borrow(fd int) (int, error) {
	const ofThread = unix.O_EXCL // PIDFD_THREAD, since Linux 6.9
	pidfd, err := unix.PidfdOpen(int(c.thread), ofThread)
	if errors.Is(err, unix.EINVAL) {
		process, _ := strconv.Atoi(procs.Field(int(c.thread), "status", "Tgid"))
		pidfd, err = unix.PidfdOpen(process, 0)
	}
	if err != nil {
		return -1, err
	}
	defer unix.Close(pidfd)
	if !c.waiting() {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// takeSocket copies the call's socket for as long as the call lasts. It fails with errNotHeld
// for one that the mediator can neither borrow nor has kept.
func (c *call) takeSocket() (s socket, err error) {
	if c.m.network.borrows {
		s.fd, err = c.keep(c.borrow(c.int(0)))
	} else {
		s.fd, err = c.keep(c.copyHeld())
	}
	if err != nil {
		return s, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(s.fd, &stat); err == nil {
		s.inode = stat.Ino
		s.protocol, err = protocolAt("/proc/self/fd/" + strconv.Itoa(s.fd))
	}
	if err == nil && !s.isConfined() {
		err = unix.EACCES
	}
	return s, err
}

// isConfined is false of a socket that could reach the network, as one that a granted daemon has passed in may.
func (s socket) isConfined() bool {
	if s.protocol == protocolTCP || s.protocol == protocolUDP {
		device := s.option(unix.SO_BINDTOIFINDEX)
		return device == loopbackIndex || device == nowhereIndex
	}
	return s.protocol != otherProtocol
}
