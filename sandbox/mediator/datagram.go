package mediator

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"nullray/sandbox/sockets"
)

// prepareUDP ties a new socket to loopback. Where Landlock could not stop it from naming any address
// in a send, it can be bound, and asked for the interfaces, but it neither sends nor receives.
func (n *network) prepareUDP(fd int) error {
	device := loopbackIndex
	if !n.sendsUDP() {
		device = nowhereIndex
		// This takes effect for good, although it reports that the socket is not connected.
		if err := unix.Shutdown(fd, unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) {
			return unix.EPROTONOSUPPORT
		}
	}
	// A connect to AF_UNSPEC unties a socket, and Landlock always allows that. The filter stays.
	const arrivalDevice = 0xfffff000 + 8 // SKF_AD_OFF + SKF_AD_IFINDEX
	onlyFromDevice := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: arrivalDevice},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(device), Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: ^uint32(0)},
		{Code: unix.BPF_RET | unix.BPF_K},
	}
	program := unix.SockFprog{Len: uint16(len(onlyFromDevice)), Filter: &onlyFromDevice[0]}
	return errors.Join(tie(fd, device),
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1))
}

// refuseUDP is the answer of a kernel on which no socket sends.
func (n *network) refuseUDP(address socketAddress) error {
	if _, err := address.destination(); errors.Is(err, unix.ENETUNREACH) {
		return err
	}
	n.denied("without user namespaces, commands can send UDP only on Linux 7.2 or later (Landlock 10) with udp_diag: this kernel cannot keep it from the host's services")
	return unix.EPERM
}

// bindUDP refuses a port of the host's, whose datagrams a socket with SO_REUSEADDR could take.
func (n *network) bindUDP(s socket, address socketAddress) error {
	if !n.sendsUDP() {
		return address.pass(unix.SYS_BIND, s.fd)
	}
	before, _ := s.ownAddress().internet()
	if before.Port() == 0 && s.isCorked() {
		return unix.EBUSY // it could yet send to a port that is no longer reserved
	}
	asked, _ := address.internet()
	if asked.Port() != 0 && n.hostReceives(asked) {
		return unix.EADDRINUSE
	}
	err := address.pass(unix.SYS_BIND, s.fd)
	if errors.Is(err, unix.EADDRINUSE) && before.Port() == 0 && len(n.reserved) > 0 {
		err = n.bindDespiteReservation(s, address)
	}
	if err != nil {
		return err
	}
	n.markOwn(s.inode)
	if chosen, _ := s.ownAddress().internet(); asked.Port() == 0 && n.hostReceives(chosen) {
		// This gives back a port that the kernel chose.
		return errors.Join(unix.EADDRINUSE, s.disconnect())
	}
	return nil
}

func (s socket) isCorked() bool {
	unsent, err := unix.IoctlGetInt(s.fd, unix.SIOCOUTQ)
	return err != nil || unsent > 0
}

func (s socket) disconnect() error { return s.retie(loopbackIndex) }

// retie disconnects a socket, which also unties it, and ties it to a device.
func (s socket) retie(device int) error {
	if err := addressOf(unix.AF_UNSPEC, "").pass(unix.SYS_CONNECT, s.fd); err != nil {
		return err
	}
	return tie(s.fd, device)
}

func (n *network) hostReceives(at netip.AddrPort) bool {
	bound, err := sockets.BoundUDP(at.Port())
	_, foreign := n.whoIsAt(at, bound)
	return err != nil || foreign
}

// autobind gives a socket a port, as the kernel does before it connects or sends.
func (n *network) autobind(s socket) error {
	address := s.ownAddress()
	if at, _ := address.internet(); at.Port() != 0 {
		return nil
	}
	return n.bindUDP(s, address)
}

func (n *network) connectUDP(s socket, address socketAddress) error {
	switch {
	case !n.sendsUDP():
		return n.refuseUDP(address)
	case address.family() < 0:
		return unix.EINVAL
	case address.family() == unix.AF_UNSPEC:
		return s.disconnect()
	}
	if err := n.openWay(s, address); err != nil {
		return err
	}
	if err := n.races.awaitPassing(); err != nil {
		return err
	}
	n.races.connected = true
	return address.pass(unix.SYS_CONNECT, s.fd)
}

// openWay makes sure that what s sends to an address can reach none but the cell's own sockets.
func (n *network) openWay(s socket, address socketAddress) error {
	if err := n.autobind(s); err != nil {
		return err
	}
	to, err := address.destination()
	if err != nil || to.Port() == 0 {
		return err
	}
	if to.Addr().IsUnspecified() {
		to = address.aimAtLoopback() // the kernel would take the sender's own address
	}
	n.releaseClosedAt(to.Port())
	err = n.reserve(to)
	if errors.Is(err, errHostPort) {
		n.denied(fmt.Sprintf("UDP port %d is a host program's, and shut to the jail; no setting grants UDP", to.Port()))
		return unix.ECONNREFUSED
	}
	return err
}

// checkRouting refuses the control messages that could send a datagram another way than by loopback.
func checkRouting(control []byte) error {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil {
		return unix.EINVAL
	}
	for _, message := range messages {
		if !staysOnLoopback(message) {
			return unix.ENETUNREACH
		}
	}
	return nil
}

func staysOnLoopback(message unix.SocketControlMessage) bool {
	deviceAt := func(offset int) bool {
		return len(message.Data) >= offset+4 && binary.NativeEndian.Uint32(message.Data[offset:]) <= loopbackIndex
	}
	switch kind := message.Header.Type; message.Header.Level {
	case unix.SOL_SOCKET, unix.SOL_UDP:
		return true
	case unix.SOL_IP:
		return kind == unix.IP_TOS || kind == unix.IP_TTL || kind == unix.IP_PKTINFO && deviceAt(0)
	case unix.SOL_IPV6:
		return kind == unix.IPV6_TCLASS || kind == unix.IPV6_HOPLIMIT || kind == unix.IPV6_DONTFRAG || kind == unix.IPV6_PKTINFO && deviceAt(16)
	}
	return false
}
