package mediator

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These mirror struct msghdr and struct iovec in the caller's memory.
type (
	messageHeader struct {
		Name                 uint64
		NameSize             int32
		_                    uint32
		Parts, PartCount     uint64
		Control, ControlSize uint64
		_                    uint64
	}
	messagePart struct{ Base, Size uint64 }
)

const (
	maxParts   = 1024 // UIO_MAXIOV, which bounds sendmmsg too
	maxControl = 128 << 10
	// maxData is how much the mediator copies for one send. A stream takes the rest in the next call.
	maxData = 4 << 20
)

// message is the mediator's copy of what a command sends.
type message struct {
	to            socketAddress // nil if it names none
	data, control []byte
	isCut         bool
	// files are descriptors that the mediator has opened for it.
	files []int
}

func (m *message) close() {
	for _, fd := range m.files {
		_ = unix.Close(fd)
	}
}

// decode copies a structure out of the caller's memory.
func decode[T any](c *call, pointer uint64, into T) error {
	raw, err := c.bytes(pointer, binary.Size(into))
	if err == nil {
		_, err = binary.Decode(raw, binary.NativeEndian, into)
	}
	return err
}

func (c *call) messageHeader(pointer uint64) (header messageHeader, err error) {
	err = decode(c, pointer, &header)
	return header, err
}

func (c *call) control(header messageHeader) ([]byte, error) {
	if header.ControlSize > maxControl {
		return nil, unix.ENOBUFS
	}
	return c.bytes(header.Control, int(header.ControlSize))
}

// sendtoMessage copies the arguments of sendto.
func (c *call) sendtoMessage() (m message, err error) {
	m.to, err = c.address(c.args[4], c.int(5))
	if err != nil {
		return m, err
	}
	err = c.gather(&m, []messagePart{{c.args[1], c.args[2]}})
	return m, err
}

// message copies a struct msghdr, and all that it points to.
func (c *call) message(pointer uint64) (m message, err error) {
	header, err := c.messageHeader(pointer)
	if err == nil && header.Name != 0 && header.NameSize != 0 {
		m.to, err = c.address(header.Name, min(int(header.NameSize), maxAddress))
	}
	if err != nil {
		return m, err
	}
	if header.PartCount > maxParts {
		return m, unix.EMSGSIZE
	}
	parts := make([]messagePart, header.PartCount)
	if err := decode(c, header.Parts, parts); err != nil {
		return m, err
	}
	m.control, err = c.control(header)
	if err != nil {
		return m, err
	}
	err = c.gather(&m, parts)
	return m, err
}

func (c *call) gather(m *message, parts []messagePart) error {
	for _, part := range parts {
		if int64(part.Size) < 0 {
			return unix.EINVAL
		}
		size := min(int(part.Size), maxData-len(m.data))
		data, err := c.bytes(part.Base, size)
		if err != nil {
			return err
		}
		m.data, m.isCut = append(m.data, data...), m.isCut || size < int(part.Size)
	}
	return nil
}

// eachPassed replaces each descriptor that a control buffer passes with SCM_RIGHTS.
func eachPassed(control []byte, replace func(fd int) (int, error)) error {
	const maxPassed = 253 // SCM_MAX_FD
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil {
		return unix.EINVAL
	}
	count := 0
	for _, message := range messages {
		if message.Header.Level != unix.SOL_SOCKET || message.Header.Type != unix.SCM_RIGHTS {
			continue
		}
		count += len(message.Data) / 4
		if count > maxPassed {
			return unix.EINVAL
		}
		for rest := message.Data; len(rest) >= 4; rest = rest[4:] {
			fd, err := replace(int(int32(binary.NativeEndian.Uint32(rest))))
			if err != nil {
				return err
			}
			binary.NativeEndian.PutUint32(rest, uint32(fd))
		}
	}
	return nil
}

// sendOn sends without waiting.
func (m *message) sendOn(s socket, flags int) (int, error) {
	part := unix.Iovec{Base: unsafe.SliceData(m.data)}
	part.SetLen(len(m.data))
	header := unix.Msghdr{Name: unsafe.SliceData(m.to), Namelen: uint32(len(m.to)), Iov: &part, Iovlen: 1, Control: unsafe.SliceData(m.control)}
	header.SetControllen(len(m.control))
	sent, _, errno := unix.Syscall(unix.SYS_SENDMSG, uintptr(s.fd), uintptr(unsafe.Pointer(&header)), uintptr(flags|unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL))
	if errno != 0 {
		return 0, errno
	}
	return int(sent), nil
}
