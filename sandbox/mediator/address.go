package mediator

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"nullray/sandbox/sockets"
)

// socketAddress is the mediator's copy of a struct sockaddr. The kernel is given the very bytes
// that were judged, and so says itself what is wrong with a malformed one.
type socketAddress []byte

const (
	maxAddress = 128
	// shortInet6 is a sockaddr_in6 without its device.
	shortInet6 = 24
)

func (c *call) address(pointer uint64, size int) (socketAddress, error) {
	if size < 0 || size > maxAddress {
		return nil, unix.EINVAL
	}
	return c.bytes(pointer, size)
}

func addressOf(family uint16, rest string) socketAddress {
	return append(binary.NativeEndian.AppendUint16(nil, family), rest...)
}

func internetAddress(at netip.AddrPort) socketAddress {
	port := string(binary.BigEndian.AppendUint16(nil, at.Port()))
	if at.Addr().Is4() {
		return addressOf(unix.AF_INET, port+string(at.Addr().AsSlice())+string(make([]byte, 8)))
	}
	return addressOf(unix.AF_INET6, port+string(make([]byte, 4))+string(at.Addr().AsSlice()))
}

func loopbackOf(family netip.Addr) netip.Addr {
	if family.Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}

// aimAtLoopback changes an internet address to its family's loopback, and gives that.
func (a socketAddress) aimAtLoopback() netip.AddrPort {
	before, _ := a.internet()
	loopback, end := loopbackOf(before.Addr()), 8
	if a.family() == unix.AF_INET6 {
		end = shortInet6
	}
	copy(a[end-loopback.BitLen()/8:], loopback.AsSlice())
	return netip.AddrPortFrom(loopback, before.Port())
}

// family is -1 for an address that is too short to have one.
func (a socketAddress) family() int {
	if len(a) < 2 {
		return -1
	}
	return int(binary.NativeEndian.Uint16(a))
}

// internet reads a sockaddr_in or sockaddr_in6. To bind and send, AF_UNSPEC can mean the former.
func (a socketAddress) internet() (_ netip.AddrPort, ok bool) {
	var address netip.Addr
	switch family := a.family(); {
	case (family == unix.AF_INET || family == unix.AF_UNSPEC) && len(a) >= unix.SizeofSockaddrInet4:
		address = netip.AddrFrom4([4]byte(a[4:8]))
	case family == unix.AF_INET6 && len(a) >= shortInet6:
		address = netip.AddrFrom16([16]byte(a[8:24])).Unmap()
	default:
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(a[2:])), true
}

// destination reads the address that a TCP or UDP socket is to reach, which must be on this machine.
func (a socketAddress) destination() (netip.AddrPort, error) {
	to, ok := a.internet()
	switch {
	case !ok && (len(a) < unix.SizeofSockaddrInet4 || a.family() == unix.AF_INET6):
		return to, unix.EINVAL
	case !ok:
		return to, unix.EAFNOSUPPORT
	case !isLocal(to.Addr()):
		return to, unix.ENETUNREACH
	}
	return to, nil
}

func isLocal(address netip.Addr) bool { return address.IsLoopback() || address.IsUnspecified() }

// device is the scope of an IPv6 address, or 0.
func (a socketAddress) device() uint32 {
	if a.family() != unix.AF_INET6 || len(a) < unix.SizeofSockaddrInet6 {
		return 0
	}
	return binary.NativeEndian.Uint32(a[shortInet6:])
}

// withPortZero is an internet address at which nothing can listen.
func (a socketAddress) withPortZero() socketAddress {
	return slices.Concat(a[:2], socketAddress{0, 0}, a[4:])
}

// onLoopback is a port of 127.0.0.1, in the family of an internet address.
func (a socketAddress) onLoopback(port uint16) socketAddress {
	moved, mapped := slices.Clone(a), netip.AddrFrom4([4]byte{127, 0, 0, 1}).As16()
	binary.BigEndian.PutUint16(moved[2:], port)
	if a.family() == unix.AF_INET6 {
		copy(moved[8:], mapped[:])
	} else {
		copy(moved[4:], mapped[12:])
	}
	return moved
}

func (a socketAddress) isAbstract() bool {
	return a.family() == unix.AF_UNIX && len(a) > 2 && a[2] == 0
}

// path is the file that a Unix address names, or "".
func (a socketAddress) path() string {
	if a.family() != unix.AF_UNIX || len(a) > unix.SizeofSockaddrUnix {
		return ""
	}
	path, _, _ := strings.Cut(string(a[2:]), "\x00")
	return path
}

// pass calls bind or connect.
func (a socketAddress) pass(number uintptr, fd int) error {
	if _, _, errno := unix.Syscall(number, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(len(a))); errno != 0 {
		return errno
	}
	return nil
}

func (s socket) ownAddress() socketAddress  { return s.askAddress(unix.SYS_GETSOCKNAME) }
func (s socket) peerAddress() socketAddress { return s.askAddress(unix.SYS_GETPEERNAME) }

func (s socket) askAddress(call uintptr) socketAddress {
	address, size := make(socketAddress, maxAddress), uint32(maxAddress)
	if _, _, errno := unix.Syscall(call, uintptr(s.fd), uintptr(unsafe.Pointer(&address[0])), uintptr(unsafe.Pointer(&size))); errno != 0 {
		return nil
	}
	return address[:size]
}

// whoIsAt says whose sockets, among these, could receive what is sent to an address.
func (n *network) whoIsAt(at netip.AddrPort, among []sockets.Internet) (own, foreign bool) {
	for _, s := range among {
		if s.Address.Port() == at.Port() && (s.Address.Addr().IsUnspecified() || at.Addr().IsUnspecified() || s.Address.Addr() == at.Addr()) {
			own, foreign = own || n.own[s.Inode], foreign || !n.own[s.Inode]
		}
	}
	return own, foreign
}
