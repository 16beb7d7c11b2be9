package mediator

import (
	"errors"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
	"nullray/sandbox/procs/children"
	"nullray/sandbox/sockets"
)

// heldSocket is for hosts on which the mediator cannot borrow a descriptor. There it keeps a copy
// of each socket that it makes: of a stream until it connects or listens, of a UDP socket to its end.
// The copy outlives the command's close, so the mediator looks for that.
type heldSocket struct {
	fd int
	// thread and number are where the socket was last seen.
	thread, number int
	// passed is set once it has been sent over a socket, in whose queue it cannot be seen.
	passed bool
}

var errNotHeld = errors.New("the mediator has no copy of the socket")

func (n *network) hold(fd, thread, number int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		_ = unix.Close(fd)
		return err
	}
	if len(n.held) > 0 && len(n.held)%256 == 0 {
		n.releaseClosed(n.heldInodes())
	}
	n.held[stat.Ino] = &heldSocket{fd: fd, thread: thread, number: number}
	n.keepTidy()
	return nil
}

func (c *call) copyHeld() (int, error) {
	held := c.m.network.held[c.socketInode()]
	if held == nil {
		return -1, errNotHeld
	}
	if held.thread != int(c.thread) || held.number != c.int(0) {
		*held = heldSocket{fd: held.fd, thread: int(c.thread), number: c.int(0)}
	}
	return unix.FcntlInt(uintptr(held.fd), unix.F_DUPFD_CLOEXEC, 0)
}

func (n *network) heldInodes() []uint64 { return slices.Collect(maps.Keys(n.held)) }

func (n *network) release(inode uint64) {
	if held := n.held[inode]; held != nil {
		_ = unix.Close(held.fd)
		delete(n.held, inode)
	}
}

// releaseClosed drops those of these copies that no command holds any more, and reports whether there
// were any. Only for one that has left its place does it search the commands' descriptors.
func (n *network) releaseClosed(inodes []uint64) (released bool) {
	missing := map[uint64]bool{}
	for _, inode := range inodes {
		held := n.held[inode]
		if held == nil || held.passed && children.Exist() {
			continue
		}
		if socketAt(held.thread, held.number) != inode {
			missing[inode] = true
		}
	}
	// Twice, since a socket may move to a descriptor or a process that has been looked at already.
	n.findMoved(missing)
	n.findMoved(missing)
	for inode := range missing {
		n.release(inode)
	}
	return len(missing) > 0
}

// releaseClosedAt keeps a closed UDP socket from receiving.
func (n *network) releaseClosedAt(port uint16) {
	if len(n.held) == 0 {
		return
	}
	bound, _ := sockets.BoundUDP(port)
	var inodes []uint64
	for _, s := range bound {
		inodes = append(inodes, s.Inode)
	}
	n.releaseClosed(inodes)
}

// findMoved takes out of missing the sockets that some command has.
func (n *network) findMoved(missing map[uint64]bool) {
	if len(missing) == 0 {
		return
	}
	for _, pid := range procs.Descendants(os.Getpid()) {
		for _, number := range procs.Numbered(pid, "fd") {
			if inode := socketAt(pid, number); missing[inode] {
				n.held[inode].thread, n.held[inode].number = pid, number
				delete(missing, inode)
			}
		}
	}
}

// notePassed marks the held sockets among the descriptors that a sendmsg passes on.
func (c *call) notePassed() {
	if c.number != unix.SYS_SENDMSG || len(c.m.network.held) == 0 {
		return
	}
	header, err := c.messageHeader(c.args[1])
	if err != nil {
		return
	}
	control, _ := c.control(header)
	_ = eachPassed(control, func(fd int) (int, error) {
		if held := c.m.network.held[socketAt(int(c.thread), fd)]; held != nil {
			held.passed = true
		}
		return fd, nil
	})
}
