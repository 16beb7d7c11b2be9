package mediator

import (
	"maps"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/sockets"
)

// Without namespaces, commands share the host's loopback. Three things keep them to their own sockets:
//
//   - Each TCP and UDP socket is made by the mediator, and tied to the loopback device.
//   - The mediator carries out each call that names an address, and asks the kernel whose socket is there.
//   - The commands' Landlock layer refuses those calls, so one that is let through for a Unix
//     socket gains nothing if another thread puts a TCP or UDP socket in its place.
type network struct {
	abi int
	// borrows is set if the mediator can take a copy of a caller's descriptor. Otherwise it holds copies.
	borrows bool
	// sendsUDP reports whether the kernel can keep datagrams to the cell's own sockets.
	sendsUDP func() bool
	denied   func(note string)

	mu sync.Mutex
	// own are the inodes of the cell's sockets that can be reached.
	own       map[uint64]bool
	ownLimit  int
	hostPorts map[uint16]bool
	// diverted leads ports of the host's to listeners of the cell's.
	diverted map[uint16]uint16
	held     map[uint64]*heldSocket
	// reserved are the UDP addresses that commands send to.
	reserved map[netip.AddrPort]reservation
	races    sendRaces
	tidying  bool
}

const (
	loopbackIndex = 1
	// nowhereIndex is a network device that does not exist.
	nowhereIndex = 1<<31 - 1
	tidyPause    = 25 * time.Millisecond
	minOwnLimit  = 1024
)

func newNetwork(abi int, denied func(string)) *network {
	sendsUDP := sync.OnceValue(func() bool {
		if abi < sandbox.ABIUDP {
			return false
		}
		_, err := sockets.BoundUDP(0)
		return err == nil
	})
	return &network{abi: abi, borrows: canBorrow(), sendsUDP: sendsUDP, denied: denied, ownLimit: minOwnLimit,
		own: map[uint64]bool{}, hostPorts: map[uint16]bool{}, diverted: map[uint16]uint16{}, held: map[uint64]*heldSocket{},
		reserved: map[netip.AddrPort]reservation{}, races: sendRaces{passing: map[int]bool{}}}
}

// landlockJudges reports whether Landlock refuses all that a connect or send could be turned into.
func (n *network) landlockJudges() bool { return n.abi >= sandbox.ABIUDP }

// handleSocket is the table of mediated calls on sockets.
func (c *call) handleSocket() error {
	n := c.m.network
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.races.passing, int(c.thread))
	switch c.number {
	case unix.SYS_SOCKET:
		return c.socket(c.int(0), c.int(1), c.int(2))
	case unix.SYS_SOCKETPAIR:
		return n.datagramPair()
	case unix.SYS_BIND:
		return c.bind()
	case unix.SYS_LISTEN:
		return c.listen()
	case unix.SYS_CONNECT:
		return c.connect()
	case unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDMMSG:
		return c.send()
	case unix.SYS_CLONE: // of a process that shares its descriptors
		n.races.sharedTables = true
		return errLetThrough
	}
	return unix.ENOSYS
}

// Own lets commands connect to a listener of the server's.
func (m *Mediator) Own(listener int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(listener, &stat); err != nil {
		return err
	}
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	m.network.markOwn(stat.Ino)
	return nil
}

// OpenHostPort lets commands connect to a TCP port of the host's loopback.
func (m *Mediator) OpenHostPort(port uint16) {
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	m.network.hostPorts[port] = true
}

// DivertHostPort has connections to a TCP port of the host's loopback go to the cell's own on 127.0.0.1.
func (m *Mediator) DivertHostPort(port, own uint16) {
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	m.network.diverted[port] = own
}

// Idle is called when a command has ended, so that the mediator keeps no port of its busy.
func (m *Mediator) Idle() {
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	m.network.tidy()
}

func (n *network) tidy() {
	n.releaseClosed(n.heldInodes())
	n.reviewReservations()
}

// keepTidy has tidy run for as long as the mediator holds a socket.
func (n *network) keepTidy() {
	if n.tidying || len(n.held)+len(n.reserved) == 0 {
		return
	}
	n.tidying = true
	// A look at each held socket takes some microseconds.
	time.AfterFunc(max(tidyPause, time.Duration(len(n.held))*time.Millisecond/4), func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.tidying = false
		n.tidy()
		n.keepTidy()
	})
}

func (n *network) markOwn(inode uint64) {
	if inode == 0 {
		return // the kernel lists the sockets that no file has so
	}
	if len(n.own) >= n.ownLimit {
		n.forgetClosed()
		n.ownLimit = max(minOwnLimit, 2*len(n.own))
	}
	n.own[inode] = true
}

func (n *network) forgetClosed() {
	tcp, tcpErr := sockets.ListeningTCP()
	udp, udpErr := sockets.BoundUDP(0)
	local, unixErr := sockets.BoundUnix()
	if tcpErr != nil || udpErr != nil && n.sendsUDP() || unixErr != nil {
		return
	}
	open := map[uint64]bool{}
	for _, socket := range append(tcp, udp...) {
		open[socket.Inode] = true
	}
	for _, socket := range local {
		open[socket.Inode] = true
	}
	maps.DeleteFunc(n.own, func(inode uint64, _ bool) bool { return !open[inode] })
}

// canBorrow tries pidfd_getfd, which Docker's default profile refuses.
func canBorrow() bool {
	self, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return false
	}
	defer unix.Close(self)
	copied, err := unix.PidfdGetfd(self, self, 0)
	if err == nil {
		_ = unix.Close(copied)
	}
	return err == nil
}
