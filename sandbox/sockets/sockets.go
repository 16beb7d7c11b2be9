// Package sockets asks the kernel which sockets can be reached in this network namespace.
package sockets

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// Internet is a TCP or UDP socket.
type Internet struct {
	Address netip.AddrPort
	Inode   uint64
	// The rest is for UDP.
	Connected bool
	PeerPort  uint16
	Unsent    uint32 // bytes
}

// Unix is a Unix socket that others can connect or send to.
type Unix struct {
	Inode uint64
	// Name starts with a NUL if it is abstract.
	Name string
	// The socket's file. The kernel reports the low half of its inode number.
	FileDevice uint64
	FileInode  uint32
}

// IsFile reports whether stat is of this socket's file.
func (u Unix) IsFile(stat *unix.Stat_t) bool {
	// On btrfs and overlays stat gives a made-up device, whose major is 0.
	return u.FileInode != 0 && u.FileInode == uint32(stat.Ino) && (u.FileDevice == stat.Dev || unix.Major(stat.Dev) == 0)
}

const (
	stateEstablished = 1
	stateClose       = 7
	stateListen      = 10
)

var native = binary.NativeEndian

// ListeningTCP lists the TCP listeners.
func ListeningTCP() ([]Internet, error) { return list(unix.IPPROTO_TCP, 1<<stateListen, 0) }

// BoundUDP lists the UDP sockets that have this port, or with 0 any port.
func BoundUDP(port uint16) ([]Internet, error) {
	return list(unix.IPPROTO_UDP, 1<<stateClose|1<<stateEstablished, port)
}

// list asks for the sockets in some states. See sock_diag(7) for the layouts.
func list(protocol byte, states uint32, port uint16) (found []Internet, err error) {
	for _, family := range [...]byte{unix.AF_INET, unix.AF_INET6} {
		request := make([]byte, 56)
		request[0], request[1] = family, protocol
		native.PutUint32(request[4:], states)
		binary.BigEndian.PutUint16(request[8:], port)
		err := dump(request, func(message []byte) {
			if len(message) < 72 {
				return
			}
			address := netip.AddrFrom4([4]byte(message[8:12]))
			if family == unix.AF_INET6 {
				address = netip.AddrFrom16([16]byte(message[8:24])).Unmap()
			}
			found = append(found, Internet{
				Address:   netip.AddrPortFrom(address, binary.BigEndian.Uint16(message[4:])),
				Inode:     uint64(native.Uint32(message[68:])),
				Connected: message[1] == stateEstablished,
				PeerPort:  binary.BigEndian.Uint16(message[6:]),
				Unsent:    native.Uint32(message[60:]),
			})
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// BoundUnix lists the Unix sockets that listen, or wait for datagrams.
func BoundUnix() (found []Unix, err error) {
	const showName, showFile, nameAttribute, fileAttribute = 1, 2, 0, 1
	request := make([]byte, 24)
	request[0] = unix.AF_UNIX
	native.PutUint32(request[4:], 1<<stateListen|1<<stateClose|1<<stateEstablished)
	native.PutUint32(request[12:], showName|showFile)
	err = dump(request, func(message []byte) {
		// A datagram socket counts as established once another connects to it.
		if len(message) < 16 || message[2] != stateListen && message[1] != unix.SOCK_DGRAM {
			return
		}
		socket := Unix{Inode: uint64(native.Uint32(message[4:]))}
		for rest := message[16:]; len(rest) >= 4; {
			size := int(native.Uint16(rest))
			if size < 4 || size > len(rest) {
				break
			}
			switch value := rest[4:size]; native.Uint16(rest[2:]) {
			case nameAttribute:
				socket.Name = string(value)
			case fileAttribute:
				device := native.Uint32(value[4:])
				socket.FileInode, socket.FileDevice = native.Uint32(value), unix.Mkdev(device>>20, device&(1<<20-1))
			}
			rest = rest[min(len(rest), (size+3)&^3):]
		}
		found = append(found, socket)
	})
	return found, err
}

func dump(request []byte, each func(message []byte)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return fmt.Errorf("sock_diag: %w", err)
	}
	defer unix.Close(fd)
	header := make([]byte, unix.NLMSG_HDRLEN)
	native.PutUint32(header, uint32(len(header)+len(request)))
	native.PutUint16(header[4:], unix.SOCK_DIAG_BY_FAMILY)
	native.PutUint16(header[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if _, err := unix.Write(fd, append(header, request...)); err != nil {
		return fmt.Errorf("sock_diag: %w", err)
	}
	for buffer := make([]byte, 16<<10); ; {
		n, err := unix.Read(fd, buffer)
		if err != nil {
			return fmt.Errorf("sock_diag: %w", err)
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return fmt.Errorf("sock_diag: %w", err)
		}
		for _, message := range messages {
			if kind := message.Header.Type; kind != unix.NLMSG_DONE && kind != unix.NLMSG_ERROR {
				each(message.Data)
			} else if code := int32(native.Uint32(message.Data)); code != 0 {
				return fmt.Errorf("sock_diag: %w", unix.Errno(-code))
			} else {
				return nil
			}
		}
	}
}
