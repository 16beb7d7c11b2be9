package mediator

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
	"nullray/sandbox/sockets"
)

// The mediator makes each socket and keeps a copy until it connects or listens:
// Docker's default profile has no other way to reach a caller's socket.
type heldSocket struct{ fd, family int }

const socketType = 0xf

func (c *call) socket(family, kind, protocol int) error {
	stream := kind&socketType == unix.SOCK_STREAM
	switch {
	case family == unix.AF_NETLINK && protocol == unix.NETLINK_ROUTE:
		return errLetThrough // for the list of interfaces
	case family == unix.AF_UNIX && (stream || kind&socketType == unix.SOCK_SEQPACKET || c.m.UnixDatagrams):
	case (family == unix.AF_INET || family == unix.AF_INET6) && stream && (protocol == 0 || protocol == unix.IPPROTO_TCP):
	default:
		return unix.EPROTONOSUPPORT
	}
	if len(c.m.held) >= 64 && len(c.m.held)%64 == 0 {
		c.m.releaseClosed()
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(fd, &stat); err == nil && family != unix.AF_UNIX {
		// Whatever address it binds, nothing beyond this machine reaches it. Undoing this takes a capability.
		const loopbackIndex = 1
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopbackIndex)
	}
	if err == nil {
		err = c.give(fd, kind&unix.SOCK_CLOEXEC != 0)
	}
	if !errors.Is(err, errAnswered) {
		_ = unix.Close(fd)
		return err
	}
	c.m.held[stat.Ino] = heldSocket{fd: fd, family: family}
	return errAnswered
}

func (c *call) datagramPair() error {
	if c.m.UnixDatagrams {
		return errLetThrough
	}
	return unix.EPROTONOSUPPORT
}

// releaseClosed drops the copies of sockets that no command holds any more.
func (m *Mediator) releaseClosed() {
	open := map[string]bool{}
	for _, pid := range procs.Descendants(m.self) {
		for _, fd := range procs.Numbered(pid, "fd") {
			link, _ := os.Readlink(procs.Path(pid, "fd/"+strconv.Itoa(fd)))
			open[link] = true
		}
	}
	for inode := range m.held {
		if !open[fmt.Sprintf("socket:[%d]", inode)] {
			m.release(inode)
		}
	}
}

func (m *Mediator) release(inode uint64) {
	if socket, held := m.held[inode]; held {
		_ = unix.Close(socket.fd)
		delete(m.held, inode)
	}
}

// Idle is called when a command has ended, so that no copy keeps a port of its busy.
func (m *Mediator) Idle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.held) > 0 {
		m.releaseClosed()
	}
}

// Own lets commands connect to a listener of the server's.
func (m *Mediator) Own(listener int) error {
	var stat unix.Stat_t
	err := unix.Fstat(listener, &stat)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.own[stat.Ino] = true
	return err
}

// OpenHostPort lets commands connect to a port of the host's loopback.
func (m *Mediator) OpenHostPort(port uint16) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hostPorts[port] = true
}

func (c *call) socketInode() (uint64, error) {
	var stat unix.Stat_t
	if unix.Stat(procs.Path(int(c.thread), "fd/"+strconv.Itoa(c.int(0))), &stat) != nil {
		return 0, unix.EBADF
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return 0, unix.ENOTSOCK
	}
	return stat.Ino, nil
}

// bind is safe whatever its address: TCP is tied to loopback, and Landlock judges
// a socket file. It comes here only so that a copy does not keep the address busy.
func (c *call) bind() error {
	if len(c.m.held) > 1 {
		c.m.releaseClosed()
	}
	if inode, err := c.socketInode(); err == nil && c.m.held[inode].family == unix.AF_UNIX {
		c.m.own[inode] = true
	}
	return errLetThrough
}

func (c *call) listen() error {
	inode, err := c.socketInode()
	socket, held := c.m.held[inode]
	switch {
	case err != nil:
		return err
	case !held && c.m.own[inode]:
		return nil // it listens already
	case !held:
		return unix.EINVAL
	}
	if socket.family != unix.AF_UNIX {
		// With SO_REUSEPORT it could take over a share of a host service's clients.
		if _, foreign, err := c.m.listenersAt(boundAddress(socket.fd)); err != nil || foreign {
			return unix.EADDRINUSE
		}
	}
	if err := unix.Listen(socket.fd, c.int(1)); err != nil {
		return err
	}
	c.m.own[inode] = true
	c.m.release(inode)
	c.m.forgetClosedListeners()
	return nil
}

func (m *Mediator) forgetClosedListeners() {
	if len(m.own)%1024 != 0 {
		return
	}
	tcp, tcpErr := sockets.ListeningTCP()
	local, unixErr := sockets.BoundUnix()
	maps.DeleteFunc(m.own, func(inode uint64, _ bool) bool {
		_, held := m.held[inode]
		return tcpErr == nil && unixErr == nil && !held &&
			!slices.ContainsFunc(tcp, func(s sockets.TCP) bool { return s.Inode == inode }) &&
			!slices.ContainsFunc(local, func(s sockets.Unix) bool { return s.Inode == inode })
	})
}

func boundAddress(fd int) netip.AddrPort {
	switch address, _ := unix.Getsockname(fd); address := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port))
	}
	return netip.AddrPort{}
}

// listenersAt says whose listeners could receive a connection to address.
func (m *Mediator) listenersAt(address netip.AddrPort) (own, foreign bool, err error) {
	listeners, err := sockets.ListeningTCP()
	for _, l := range listeners {
		if l.Address.Port() == address.Port() && (l.Address.Addr().IsUnspecified() || address.Addr().IsUnspecified() || l.Address.Addr() == address.Addr()) {
			own, foreign = own || m.own[l.Inode], foreign || !m.own[l.Inode]
		}
	}
	return own, foreign, err
}

func (c *call) connect() error {
	inode, err := c.socketInode()
	if err != nil {
		return err
	}
	socket, held := c.m.held[inode]
	if !held {
		return unix.EISCONN
	}
	const maxAddress = 128
	if c.int(2) < 2 || c.int(2) > maxAddress {
		return unix.EINVAL
	}
	raw, err := c.bytes(c.args[1], c.int(2))
	if err != nil {
		return err
	}
	if int(binary.NativeEndian.Uint16(raw)) != socket.family {
		return unix.EAFNOSUPPORT
	}
	var address unix.Sockaddr
	file := -1
	if socket.family == unix.AF_UNIX {
		address, file, err = c.unixAddress(string(raw[2:]))
	} else {
		address, err = c.tcpAddress(socket.family, raw)
	}
	if err != nil {
		return err
	}
	// A full backlog blocks, so the rest happens aside.
	delete(c.m.held, inode)
	go func() {
		err := unix.Connect(socket.fd, address)
		for errors.Is(err, unix.EINTR) {
			err = unix.Connect(socket.fd, address)
		}
		_ = unix.Close(file)
		if err == nil || errors.Is(err, unix.EINPROGRESS) {
			_ = unix.Close(socket.fd)
		} else {
			c.m.mu.Lock()
			c.m.held[inode] = socket
			c.m.mu.Unlock()
		}
		c.answer(err)
	}()
	return errAnswered
}

// parseTCP reads a sockaddr_in or sockaddr_in6.
func parseTCP(family int, raw []byte) (netip.AddrPort, unix.Sockaddr, bool) {
	switch {
	case family == unix.AF_INET && len(raw) >= unix.SizeofSockaddrInet4:
		address := &unix.SockaddrInet4{Port: int(binary.BigEndian.Uint16(raw[2:])), Addr: [4]byte(raw[4:8])}
		return netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port)), address, true
	case family == unix.AF_INET6 && len(raw) >= 24:
		address := &unix.SockaddrInet6{Port: int(binary.BigEndian.Uint16(raw[2:])), Addr: [16]byte(raw[8:24])}
		return netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port)), address, true
	}
	return netip.AddrPort{}, nil, false
}

func isLocal(address netip.Addr) bool { return address.IsLoopback() || address.IsUnspecified() }

func (c *call) tcpAddress(family int, raw []byte) (unix.Sockaddr, error) {
	to, address, ok := parseTCP(family, raw)
	switch {
	case !ok:
		return nil, unix.EINVAL
	case !isLocal(to.Addr()):
		return nil, unix.ENETUNREACH
	case c.m.hostPorts[to.Port()]:
		return address, nil
	}
	own, foreign, err := c.m.listenersAt(to)
	if foreign {
		c.m.Denied(fmt.Sprintf("the host's service on port %d is shut to the jail; NULLRAY_SANDBOX_HOSTS=localhost:%[1]d grants it", to.Port()))
	}
	if err != nil || foreign || !own {
		return nil, unix.ECONNREFUSED
	}
	return address, nil
}

// unixAddress gives an address that can only mean the socket that was judged. For a
// path that is a descriptor of its file, which the caller closes.
func (c *call) unixAddress(name string) (_ unix.Sockaddr, file int, err error) {
	bound, _ := sockets.BoundUnix()
	if strings.HasPrefix(name, "\x00") {
		matching := slices.DeleteFunc(bound, func(s sockets.Unix) bool { return s.Name != name })
		if len(matching) == 0 || slices.ContainsFunc(matching, func(s sockets.Unix) bool { return !c.m.own[s.Inode] }) {
			return nil, -1, unix.ECONNREFUSED
		}
		return &unix.SockaddrUnix{Name: "@" + name[1:]}, -1, nil
	}
	path, _, _ := strings.Cut(name, "\x00")
	base, err := c.base(unix.AT_FDCWD, path)
	if err != nil {
		return nil, -1, err
	}
	found, err := c.lookUp(base, path, true)
	if err == nil && found.fd < 0 {
		err = unix.ENOENT
	}
	if err != nil {
		return nil, -1, err
	}
	object, err := guard.Identify(found.fd)
	if err != nil {
		return nil, -1, err
	}
	isOwn := c.m.Policy.Writable(object.Path) && slices.ContainsFunc(bound, func(s sockets.Unix) bool { return s.IsFile(&object.Stat) && c.m.own[s.Inode] })
	if !isOwn && !c.m.Policy.Allows(object.Path, sandbox.Socket) {
		return nil, -1, unix.ECONNREFUSED
	}
	file, err = unix.FcntlInt(uintptr(found.fd), unix.F_DUPFD_CLOEXEC, 0)
	return &unix.SockaddrUnix{Name: guard.FDPath(file)}, file, err
}
