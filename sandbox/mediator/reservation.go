package mediator

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
	"nullray/sandbox/sockets"
)

// reservation is the mediator's socket on a UDP port that commands use.
type reservation struct {
	fd int
	// checked is when no host program was last seen on the port.
	checked time.Time
}

const maxReservations = 4096

var errHostPort = errors.New("a host program has the port")

// claim fails unless a UDP port is the cell's alone, at every address.
func (n *network) claim(port uint16) error {
	if reserved := n.reserved[port]; reserved != nil && time.Since(reserved.checked) < tidyPause {
		return nil
	}
	err := n.reserve(port)
	// A socket that is tied to a device, as another cell's are, does not hinder a reservation.
	if n.hostReceives(netip.AddrPortFrom(netip.IPv6Unspecified(), port)) {
		return errHostPort
	}
	if err == nil {
		n.reserved[port].checked = time.Now()
	}
	return err
}

// reserve keeps the host's programs from a UDP port while commands send to it. A connected socket
// sends without the mediator, so a look at who has the port now would not do. The reserving socket
// is tied to no real device: it receives nothing, and the cell's sockets can bind beside it.
func (n *network) reserve(port uint16) error {
	if n.reserved[port] != nil {
		return nil
	}
	if len(n.reserved) >= maxReservations {
		return unix.ENOBUFS
	}
	var address unix.Sockaddr = &unix.SockaddrInet6{Port: int(port)}
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EAFNOSUPPORT) {
		address = &unix.SockaddrInet4{Port: int(port)}
		fd, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	} else if err == nil {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	var stat unix.Stat_t
	if errors.Join(err, tie(fd, nowhereIndex), unix.Bind(fd, address), unix.Fstat(fd, &stat)) != nil {
		_ = unix.Close(fd)
		return unix.ECONNREFUSED
	}
	n.markOwn(stat.Ino)
	n.reserved[port] = &reservation{fd: fd}
	n.keepTidy()
	return nil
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
	inUse, corked := map[uint16]bool{}, false
	for _, s := range bound {
		if n.own[s.Inode] && s.Connected {
			inUse[s.PeerPort] = true
		}
		// The kernel does not say where a datagram that is not complete yet will go.
		corked = corked || n.own[s.Inode] && s.Unsent > 0
	}
	n.races.connected = len(inUse) > 0
	for port, reserved := range n.reserved {
		if !inUse[port] && !corked {
			_ = unix.Close(reserved.fd)
			delete(n.reserved, port)
		}
	}
	// Only a program that ties its socket to the loopback device can take a reserved port.
	taken := slices.IndexFunc(bound, func(s sockets.Internet) bool { return inUse[s.Address.Port()] && !n.own[s.Inode] })
	if taken >= 0 && procs.Kill(os.Getpid(), procs.Any) > 0 {
		n.denied(fmt.Sprintf("a host program took UDP port %d, to which a command was connected, so the cell's processes were ended", bound[taken].Address.Port()))
	}
}
