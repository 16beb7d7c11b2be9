package mediator

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/sockets"
)

func (c *call) connect() error {
	n := c.m.network
	switch seen, err := c.peek(); {
	case err != nil:
		return err
	case (seen == protocolUnix || seen == protocolNetlink) && n.landlockJudges() && !c.carriesOutInScratch(1):
		return c.repeatAtScratchAddress(1)
	}
	address, err := c.address(c.args[1], c.int(2))
	if err != nil {
		return err
	}
	s, err := c.takeSocket()
	if errors.Is(err, errNotHeld) {
		return unix.EISCONN
	} else if err != nil {
		return err
	}
	switch s.protocol {
	case protocolTCP:
		return c.connectAside(s, func() (socketAddress, error) { return n.judgeTCP(address) })
	case protocolUnix:
		resolved, file, err := c.resolveUnix(address)
		if err != nil {
			return err
		}
		return c.connectAside(s, func() (socketAddress, error) { return resolved, c.m.judgeUnix(resolved, file) })
	case protocolUDP:
		return n.connectUDP(s, address)
	}
	return address.pass(unix.SYS_CONNECT, s.fd)
}

// connectAside connects while other calls go on, since a full backlog blocks.
func (c *call) connectAside(s socket, judge func() (socketAddress, error)) error {
	n := c.m.network
	// The address is judged anew for each attempt: meanwhile it may have become a host service's.
	attempt := func() error {
		n.mu.Lock()
		address, err := judge()
		n.mu.Unlock()
		if err != nil {
			return err
		}
		return address.pass(unix.SYS_CONNECT, s.fd)
	}
	return c.aside(func() (err error) {
		if s.blocks() {
			err = c.connectBlocking(s, attempt)
		} else {
			err = attempt()
		}
		if (err == nil || errors.Is(err, unix.EINPROGRESS)) && s.option(unix.SO_TYPE) != unix.SOCK_DGRAM {
			n.mu.Lock()
			n.release(s.inode)
			n.mu.Unlock()
		}
		return err
	})
}

// connectBlocking waits in short spells, between which it minds the caller's signals.
func (c *call) connectBlocking(s socket, attempt func() error) error {
	wait := c.startWaiting(s)
	setTimeout := func(timeout time.Duration) {
		value := unix.NsecToTimeval(int64(timeout))
		_ = unix.SetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &value)
	}
	setTimeout(waitingSpell)
	defer setTimeout(wait.timeout)
	var timedOut error
	for {
		err := attempt()
		switch {
		case errors.Is(err, unix.EINTR):
		case !errors.Is(err, unix.EINPROGRESS) && !errors.Is(err, unix.EALREADY) && !errors.Is(err, unix.EAGAIN), !s.blocks():
			return err
		case timedOut == nil:
			timedOut = err
		}
		if err := wait.ended(timedOut); err != nil {
			return err
		}
	}
}

// judgeTCP gives the address to connect to.
func (n *network) judgeTCP(address socketAddress) (socketAddress, error) {
	if _, isInternet := address.internet(); !isInternet || address.family() == unix.AF_UNSPEC {
		return address, nil // the kernel refuses it, or disconnects
	}
	to, err := address.destination()
	if err != nil || n.hostPorts[to.Port()] {
		return address, err
	}
	if own, isDiverted := n.diverted[to.Port()]; isDiverted {
		address = address.onLoopback(own)
		to, _ = address.internet()
	}
	listeners, err := sockets.ListeningTCP()
	own, foreign := n.whoIsAt(to, listeners)
	if foreign {
		n.denied(sockets.ExplainShutPort(to.Port()))
	}
	switch {
	case err == nil && own && !foreign:
		return address, nil
	case n.borrows:
		// The kernel refuses this one itself, in the way that fits the socket's state.
		return address.withPortZero(), nil
	}
	return nil, unix.ECONNREFUSED
}

// resolveUnix gives an address that means to the mediator what this one means to the caller, and cannot
// come to mean another socket. For a path that is by a descriptor of its file.
func (c *call) resolveUnix(address socketAddress) (_ socketAddress, file int, err error) {
	path := c.m.Actual(address.path())
	if path == "" {
		return address, -1, nil
	}
	// The file system may hang, and other sockets go on meanwhile.
	c.m.network.mu.Unlock()
	defer c.m.network.mu.Lock()
	base, err := c.base(unix.AT_FDCWD, path)
	if err != nil {
		return nil, -1, err
	}
	found, err := c.lookUp(base, path, true)
	if err == nil && found.fd < 0 {
		err = unix.ENOENT
	}
	return addressOf(unix.AF_UNIX, guard.FDPath(found.fd)), found.fd, err
}

// judgeUnix refuses a resolved address unless the socket there is the cell's own, or is granted.
func (m *Mediator) judgeUnix(address socketAddress, file int) error {
	if file < 0 && !address.isAbstract() {
		return nil // it names no socket
	}
	own := m.network.own
	bound, _ := sockets.BoundUnix()
	if file < 0 {
		matching := slices.DeleteFunc(bound, func(s sockets.Unix) bool { return s.Name != string(address[2:]) })
		if len(matching) == 0 || slices.ContainsFunc(matching, func(s sockets.Unix) bool { return !own[s.Inode] }) {
			return unix.ECONNREFUSED
		}
		return nil
	}
	object, err := guard.Identify(file)
	if err != nil {
		return err
	}
	isOwn := m.Policy.Writable(object.Path) && slices.ContainsFunc(bound, func(s sockets.Unix) bool { return s.IsFile(&object.Stat) && own[s.Inode] })
	switch {
	case isOwn || m.Policy.Allows(object.Path, sandbox.Socket):
		return nil
	case guard.IsServed(file):
		return unix.EACCES // told ECONNREFUSED, a second server would take the socket for a leftover
	}
	return unix.ECONNREFUSED
}
