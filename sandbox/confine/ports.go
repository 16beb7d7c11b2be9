package confine

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// HasLoopback reports whether commands are confined, and can connect to the server's listeners.
func (c *Cell) HasLoopback() bool { return c.root != nil || c.mediator != nil }

// Listen opens a listener on the commands' loopback. Port 0 takes any.
func (c *Cell) Listen(port uint16) (*os.File, uint16, error) {
	fd, err := c.listen(unix.AF_INET, &unix.SockaddrInet4{Port: int(port), Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		return nil, 0, err
	}
	address, err := unix.Getsockname(fd)
	if err == nil && c.mediator != nil {
		err = c.mediator.Own(fd)
	}
	if err != nil {
		return nil, 0, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), "listener"), uint16(address.(*unix.SockaddrInet4).Port), nil
}

func (c *Cell) listen(family int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	c.ownListeners.Store(strconv.FormatUint(stat.Ino, 10), true)
	// Loopback has no congestion, and where BBR is the default its pacing halves a download.
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	if err := errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// ReachHostPort opens a port of the host's loopback to commands. With a loopback of
// the cell's own, it gives a listener that the supervisor must forward from.
func (c *Cell) ReachHostPort(port uint16) (*os.File, error) {
	if c.mediator != nil {
		c.mediator.OpenHostPort(port)
	}
	if c.root == nil {
		return nil, nil
	}
	// Loopback is the only interface, so this is both 127.0.0.1 and ::1.
	if fd, err := c.listen(unix.AF_INET6, &unix.SockaddrInet6{Port: int(port)}); err == nil {
		return os.NewFile(uintptr(fd), "listener"), nil
	}
	listener, _, err := c.Listen(port)
	return listener, err
}

// DivertHostPort has what commands send to a port of the host's loopback come to a listener instead.
func (c *Cell) DivertHostPort(port uint16) (*os.File, error) {
	if c.mediator == nil {
		return c.ReachHostPort(port)
	}
	listener, own, err := c.Listen(0)
	if err == nil {
		c.mediator.DivertHostPort(port, own)
	}
	return listener, err
}

// OpenTerminal makes a pty. The server keeps its master, by which the mediator knows it for the cell's.
func (c *Cell) OpenTerminal() (master, slave *os.File, err error) {
	kept, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.IoctlSetPointerInt(kept, unix.TIOCSPTLCK, 0); err != nil {
		return nil, nil, err
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(kept), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC)
	if errno != 0 {
		return nil, nil, errno
	}
	given, err := unix.FcntlInt(uintptr(kept), unix.F_DUPFD_CLOEXEC, 0)
	return os.NewFile(uintptr(given), "pty"), os.NewFile(peer, "tty"), err
}

// ListeningPorts lists those on which the cell's commands listen.
func (c *Cell) ListeningPorts() (ports []uint16) {
	isCommands := func(inode string) bool { _, own := c.ownListeners.Load(inode); return !own }
	if c.root == nil { // the tables are the whole host's
		held := commandsDescriptors()
		isCommands = func(inode string) bool { return held["socket:["+inode+"]"] }
	}
	for _, socket := range procs.Sockets() {
		if socket.Listening && isCommands(socket.Inode) {
			ports = append(ports, socket.Port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func commandsDescriptors() (targets map[string]bool) {
	targets = map[string]bool{}
	for _, pid := range procs.Descendants(os.Getpid()) {
		for _, fd := range procs.Numbered(pid, "fd") {
			target, _ := os.Readlink(procs.Path(pid, "fd/"+strconv.Itoa(fd)))
			targets[target] = true
		}
	}
	return targets
}
