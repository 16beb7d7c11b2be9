package mediator

import (
	"errors"
	"net/netip"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/sockets"
)

const socketType = 0xf

func (c *call) socket(family, flaggedType, number int) error {
	n, kind := c.m.network, flaggedType&socketType
	isInternet := family == unix.AF_INET || family == unix.AF_INET6
	prepare := func(int) error { return nil }
	switch {
	case family == unix.AF_NETLINK && number == unix.NETLINK_ROUTE:
		return errLetThrough // for the list of interfaces
	case family == unix.AF_UNIX && (kind == unix.SOCK_DGRAM || kind == unix.SOCK_RAW) && n.abi < sandbox.ABIUnixSockets:
		return unix.EPROTONOSUPPORT
	case family == unix.AF_UNIX && (n.borrows || n.landlockJudges()):
		return errLetThrough
	case family == unix.AF_UNIX:
	case isInternet && kind == unix.SOCK_STREAM && (number == 0 || number == unix.IPPROTO_TCP):
		prepare = func(fd int) error { return tie(fd, loopbackIndex) }
	case isInternet && kind == unix.SOCK_DGRAM && (number == 0 || number == unix.IPPROTO_UDP):
		prepare = n.prepareUDP
	default:
		return unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(family, flaggedType|unix.SOCK_CLOEXEC, number)
	if err != nil {
		return err
	}
	if err = prepare(fd); err == nil {
		err = c.give(fd, flaggedType&unix.SOCK_CLOEXEC != 0)
	}
	if err == nil && !n.borrows {
		return n.hold(fd, int(c.thread), c.result)
	}
	_ = unix.Close(fd)
	return err
}

// datagramPair refuses sockets that can name any address in each send, unless Landlock checks that.
func (n *network) datagramPair() error {
	if n.abi >= sandbox.ABIUnixSockets {
		return errLetThrough
	}
	return unix.EPROTONOSUPPORT
}

func (c *call) bind() error {
	n := c.m.network
	switch seen, err := c.peek(); {
	case err != nil:
		return err
	case seen == protocolUnix:
		return c.bindUnix()
	case seen == protocolNetlink:
		return errLetThrough
	}
	s, err := c.takeSocket()
	if errors.Is(err, errNotHeld) {
		return unix.EINVAL // it has an address already
	} else if err != nil {
		return err
	}
	address, err := c.address(c.args[1], c.int(2))
	if err != nil {
		return err
	}
	err = n.bindInternet(s, address)
	if errors.Is(err, unix.EADDRINUSE) && n.releaseClosed(n.heldInodes()) {
		err = n.bindInternet(s, address)
	}
	return err
}

// bindUnix is safe whatever the address, since Landlock judges a socket's file.
func (c *call) bindUnix() error {
	n := c.m.network
	if err := c.repeatAtScratchAddress(1); !errors.Is(err, errLetThrough) || n.landlockJudges() {
		return err
	}
	address, _ := c.address(c.args[1], c.int(2))
	// A copy would keep an abstract name busy.
	if address.isAbstract() {
		n.releaseClosed(n.heldInodes())
	}
	n.markOwn(c.socketInode())
	return errLetThrough
}

func (n *network) bindInternet(s socket, address socketAddress) error {
	at, isInternet := address.internet()
	switch {
	case s.protocol != protocolTCP && s.protocol != protocolUDP:
		return unix.EINVAL
	case isInternet && !isLocal(at.Addr()) && address.device() > loopbackIndex:
		return unix.EADDRNOTAVAIL // the kernel would tie the socket to that device
	case s.protocol == protocolUDP:
		return n.bindUDP(s, address)
	case n.hostListens(at):
		return unix.EADDRINUSE
	}
	return address.pass(unix.SYS_BIND, s.fd)
}

func (c *call) listen() error {
	n := c.m.network
	seen, err := c.peek()
	if err != nil {
		return err
	}
	inode := c.socketInode()
	// Where only the mediator can bind a TCP socket, any socket may listen. SO_PEERCRED names the process that did.
	isSafe := n.abi >= sandbox.ABITCP
	if isSafe && seen == protocolUnix {
		n.markOwn(inode)
		n.release(inode)
		return errLetThrough
	}
	s, err := c.takeSocket()
	switch {
	case errors.Is(err, errNotHeld) && isSafe:
		return errLetThrough
	case errors.Is(err, errNotHeld) && n.own[inode]:
		return nil // it listens already
	case errors.Is(err, errNotHeld):
		return unix.EINVAL
	case err != nil:
		return err
	}
	if at, _ := s.ownAddress().internet(); n.hostListens(at) {
		return unix.EADDRINUSE
	}
	if err := unix.Listen(s.fd, c.int(1)); err != nil {
		return err
	}
	n.markOwn(s.inode)
	n.release(s.inode)
	return nil
}

// hostListens reports whether a listener at this address could, with SO_REUSEPORT, take over a host service's clients.
func (n *network) hostListens(at netip.AddrPort) bool {
	if at.Port() == 0 {
		return false
	}
	listeners, err := sockets.ListeningTCP()
	_, foreign := n.whoIsAt(at, listeners)
	return err != nil || foreign
}
