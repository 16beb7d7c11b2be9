package mediator

import (
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// send is sendto with an address, sendmsg or sendmmsg. The mediator carries out those on a UDP socket.
func (c *call) send() error {
	seen, err := c.peek()
	if err != nil {
		return err
	}
	if c.number == unix.SYS_SENDMMSG && uint32(c.args[2]) == 0 {
		return nil
	}
	namesPath := seen == protocolUnix && c.number == unix.SYS_SENDTO && c.m.network.landlockJudges()
	if namesPath && !c.carriesOutInScratch(4) {
		return c.repeatAtScratchAddress(4)
	}
	if seen != protocolUDP && !namesPath && c.mayPass() {
		c.notePassed()
		return c.pass()
	}
	s, err := c.takeSocket()
	if err != nil {
		return err
	}
	first, err := c.prepare(s, 0)
	if err == nil {
		c.result, err = first.sendOn(s, c.sendFlags())
	}
	isUnfinished := errors.Is(err, unix.EAGAIN) || err == nil && c.result < len(first.data)
	if isUnfinished && s.protocol != protocolUDP && s.blocks() && c.sendFlags()&unix.MSG_DONTWAIT == 0 {
		return c.aside(func() error {
			defer first.close()
			return c.finishSend(c.sendBlocking(s, &first))
		})
	}
	first.close()
	if err = c.finishSend(err); err == nil && !isUnfinished && !first.isCut && c.number == unix.SYS_SENDMMSG {
		c.sendOthers(s)
	}
	return err
}

func (c *call) sendFlags() int {
	if c.number == unix.SYS_SENDMSG {
		return c.int(2)
	}
	return c.int(3)
}

// batchEntry is where sendmmsg has a struct mmsghdr: a header, and then how much of it was sent.
func (c *call) batchEntry(index int) uint64 { return c.args[1] + uint64(index)*(unix.SizeofMsghdr+8) }

// prepare copies and judges one of the call's messages, which the handler must close.
func (c *call) prepare(s socket, index int) (m message, err error) {
	if c.number == unix.SYS_SENDTO {
		m, err = c.sendtoMessage()
	} else {
		m, err = c.message(c.batchEntry(index))
	}
	switch {
	case err != nil:
		return m, err
	case c.sendFlags()&unix.MSG_ZEROCOPY != 0 && s.option(unix.SO_ZEROCOPY) != 0:
		return m, unix.ENOBUFS // the kernel would go on reading the mediator's memory
	case m.isCut && s.option(unix.SO_TYPE) != unix.SOCK_STREAM:
		return m, unix.EMSGSIZE
	case s.protocol == protocolUDP:
		return m, c.m.network.judgeDatagram(s, &m)
	}
	err = c.translate(s, &m)
	return m, err
}

func (n *network) judgeDatagram(s socket, m *message) error {
	if !n.sendsUDP() {
		return n.refuseUDP(m.to)
	}
	if err := checkRouting(m.control); err != nil {
		return err
	}
	if m.to == nil {
		if peer, _ := s.peerAddress().internet(); peer.Port() != 0 {
			n.releaseClosedAt(peer.Port())
		}
		return n.autobind(s)
	}
	return n.openWay(s, m.to)
}

// translate turns the caller's descriptors and paths in a message into the mediator's. Landlock judges the address.
func (c *call) translate(s socket, m *message) error {
	if s.protocol == protocolUnix && s.option(unix.SO_TYPE) == unix.SOCK_DGRAM {
		to, _, err := c.resolveUnix(m.to)
		if err != nil {
			return err
		}
		m.to = to
	}
	return eachPassed(m.control, func(fd int) (int, error) {
		copied, err := c.borrow(fd)
		if err == nil {
			m.files = append(m.files, copied)
		}
		return copied, err
	})
}

// sendBlocking sends what is left of a message after its first c.result bytes.
func (c *call) sendBlocking(s socket, m *message) error {
	wait, rest := c.startWaiting(s), *m
	for {
		if c.result > 0 {
			rest.data, rest.control = m.data[c.result:], nil
		}
		if m.to != nil {
			time.Sleep(time.Millisecond) // poll does not know whose queue is full
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLOUT}}, int(waitingSpell.Milliseconds()))
		sent, err := rest.sendOn(s, c.sendFlags())
		c.result += sent
		if err == nil && c.result == len(m.data) {
			return nil
		}
		if err == nil || errors.Is(err, unix.EAGAIN) {
			err = wait.ended(unix.EAGAIN)
		}
		if err != nil && c.result > 0 {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// finishSend gives the call the effects that its first message has on the caller.
func (c *call) finishSend(err error) error {
	if seen, _ := c.peek(); errors.Is(err, unix.EPIPE) && seen != protocolUDP && c.sendFlags()&unix.MSG_NOSIGNAL == 0 {
		process, _ := strconv.Atoi(procs.Field(int(c.thread), "status", "Tgid"))
		if c.waiting() {
			_ = unix.Tgkill(process, int(c.thread), unix.SIGPIPE)
		}
	}
	if err != nil || c.number != unix.SYS_SENDMMSG {
		return err
	}
	sent := c.result
	c.result = 1
	return c.reportSent(0, sent)
}

// sendOthers sends the rest of a batch, as far as it goes at once. As in the kernel, an error only ends the batch.
func (c *call) sendOthers(s socket) {
	for ; c.result < int(min(uint32(c.args[2]), maxParts)); c.result++ {
		sent := 0
		m, err := c.prepare(s, c.result)
		if err == nil {
			sent, err = m.sendOn(s, c.sendFlags())
		}
		m.close()
		if err != nil || c.reportSent(c.result, sent) != nil {
			return
		}
		if sent < len(m.data) || m.isCut {
			c.result++
			return
		}
	}
}

func (c *call) reportSent(index, sent int) error {
	size := binary.NativeEndian.AppendUint32(nil, uint32(sent))
	return c.write(c.batchEntry(index)+unix.SizeofMsghdr, size)
}
