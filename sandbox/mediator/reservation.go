package mediator

import (
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox/sockets"
)

// reservation is the mediator's socket at a UDP address to which commands send. A connected socket sends
// without the mediator, so a look at who is there now would not do. The kernel lets no socket that could
// receive those datagrams be bound beside this one, which is connected elsewhere and so gets none itself.
type reservation struct {
	fd    int
	inode uint64
}

const maxReservations = 4096

var errHostPort = errors.New("a host program has the port")

// reserve fails unless a loopback address is the cell's alone, and keeps it so.
func (n *network) reserve(at netip.AddrPort) error {
	if _, done := n.reserved[at]; done {
		return nil
	}
	if len(n.reserved) >= maxReservations {
		return unix.ENOBUFS
	}
	address, elsewhere := internetAddress(at), internetAddress(netip.AddrPortFrom(loopbackOf(at.Addr()), 1))
	fd, err := unix.Socket(address.family(), unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	err = errors.Join(socket{fd: fd}.bindBeside(address), elsewhere.pass(unix.SYS_CONNECT, fd), unix.Fstat(fd, &stat))
	n.markOwn(stat.Ino)
	// Whoever came before it is found now, and nobody can come after.
	if n.hostReceives(at) {
		err = errHostPort
	} else if err != nil {
		err = unix.ECONNREFUSED
	}
	if err != nil {
		_ = unix.Close(fd)
		return err
	}
	n.reserved[at] = reservation{fd, stat.Ino}
	n.keepTidy()
	return nil
}

// bindBeside binds a socket with no regard to those that are tied to loopback, and ties it there.
// The kernel looks for conflicts only in bind, and sees none between sockets of different devices.
func (s socket) bindBeside(address socketAddress) error {
	err := s.retie(nowhereIndex)
	// A device that does not exist cannot have this address, and loopback has no other of its family.
	if at, _ := address.internet(); at.Addr() == netip.IPv6Loopback() {
		address = internetAddress(netip.AddrPortFrom(netip.IPv6Unspecified(), at.Port()))
		err = errors.Join(err, unix.SetsockoptInt(s.fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1))
	}
	if err == nil {
		err = address.pass(unix.SYS_BIND, s.fd)
	}
	return errors.Join(err, s.retie(loopbackIndex))
}

// bindDespiteReservation is for a socket with no port, whose bind has failed with EADDRINUSE.
func (n *network) bindDespiteReservation(s socket, address socketAddress) error {
	n.reviewReservations()
	at, _ := address.internet()
	bound, err := sockets.BoundUDP(at.Port())
	if err != nil {
		return unix.EADDRINUSE
	}
	reserving := n.reservingSockets()
	others := slices.DeleteFunc(slices.Clone(bound), func(s sockets.Internet) bool { return reserving[s.Inode] })
	if len(others) == len(bound) {
		return address.pass(unix.SYS_BIND, s.fd)
	}
	shares := s.option(unix.SO_REUSEADDR) != 0 || s.option(unix.SO_REUSEPORT) != 0
	if own, foreign := n.whoIsAt(at, others); foreign || own && !shares {
		return unix.EADDRINUSE
	}
	return s.bindBeside(address)
}

func (n *network) reservingSockets() map[uint64]bool {
	inodes := map[uint64]bool{}
	for _, reserved := range n.reserved {
		inodes[reserved.inode] = true
	}
	return inodes
}

// reviewReservations gives back each port that no socket of the cell's is connected to.
func (n *network) reviewReservations() {
	if len(n.reserved) == 0 && !n.races.connected {
		return
	}
	bound, err := sockets.BoundUDP(0)
	if err != nil {
		return
	}
	inUse, corked, reserving := map[uint16]bool{}, false, n.reservingSockets()
	for _, s := range bound {
		if n.own[s.Inode] && s.Connected && !reserving[s.Inode] {
			inUse[s.PeerPort] = true
		}
		// The kernel does not say where a datagram that is not complete yet will go.
		corked = corked || n.own[s.Inode] && s.Unsent > 0
	}
	n.races.connected = len(inUse) > 0
	for at, reserved := range n.reserved {
		if !inUse[at.Port()] && !corked {
			_ = unix.Close(reserved.fd)
			delete(n.reserved, at)
		}
	}
}
