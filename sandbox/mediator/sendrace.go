package mediator

import (
	"bytes"
	"maps"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// sendRaces guards the one send that Landlock does not see. On a connected UDP socket, sendmsg needs
// no address, and its control messages can name another device or a source route. So a sendmsg on any
// other socket is let through only if no second thread could put a connected UDP socket in its place.
type sendRaces struct {
	// connected is set while the cell may have a connected UDP socket.
	connected bool
	// sharedTables is set once two processes have shared their descriptors, as threads do.
	sharedTables bool
	// passing are the threads whose sendmsg was let through, and may not have looked up its socket yet.
	passing map[int]bool
}

// mayPass reports whether the kernel may carry out a send that does not seem to be on a UDP socket.
func (c *call) mayPass() bool {
	n := c.m.network
	if c.number == unix.SYS_SENDTO || !n.races.connected || c.isAlone() {
		return true
	}
	n.tidy()
	if n.races.connected && !n.borrows {
		n.disconnectHeld()
		n.tidy()
	}
	return !n.races.connected
}

// isAlone reports whether nothing can change the caller's descriptors while it waits.
func (c *call) isAlone() bool {
	return !c.m.network.races.sharedTables && procs.Field(int(c.thread), "status", "Threads") == "1"
}

// disconnectHeld makes way for a send that the mediator cannot carry out, for lack of a copy of its socket.
func (n *network) disconnectHeld() {
	for _, held := range n.held {
		s := socket{fd: held.fd}
		if _, err := unix.Getpeername(s.fd); err == nil && s.option(unix.SO_PROTOCOL) == unix.IPPROTO_UDP {
			_ = s.disconnect()
		}
	}
	n.denied("the commands' UDP sockets were disconnected: where pidfd_getfd is refused, as Docker does by default, " +
		"they cannot stay connected while a program with threads calls sendmsg; --cap-add SYS_PTRACE allows it")
}

// pass lets a send through. It answers at once, so that a thread in passing is never one that still waits for that.
func (c *call) pass() error {
	races := &c.m.network.races
	if c.number != unix.SYS_SENDTO && !races.connected && c.m.network.landlockJudges() {
		const tooMany = 1024
		if len(races.passing) >= tooMany && len(races.passing)%tooMany == 0 {
			maps.DeleteFunc(races.passing, func(thread int, _ bool) bool { return isAtRest(thread) })
		}
		races.passing[int(c.thread)] = true
	}
	c.answer(errLetThrough)
	return errAnswered
}

// awaitPassing waits until each send that was let through has its socket. Nothing on the way
// there sleeps interruptibly or runs the program's own code, so either shows that it has.
func (r *sendRaces) awaitPassing() error {
	deadline := time.Now().Add(2 * time.Second)
	for thread := range r.passing {
		for before := userTicks(thread); !isAtRest(thread) && userTicks(thread) < before+2; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				return unix.EAGAIN
			}
		}
		delete(r.passing, thread)
	}
	return nil
}

func isAtRest(thread int) bool {
	process, err := procs.Stat(thread)
	if err != nil {
		return unix.Access(procs.Path(thread, ""), unix.F_OK) == unix.ENOENT
	}
	return process.State != 'R' && process.State != 'D'
}

// userTicks is how long a thread has run its own code.
func userTicks(thread int) int {
	stat, _ := os.ReadFile(procs.Path(thread, "task/"+strconv.Itoa(thread)+"/stat"))
	const userTime = 11 // counted from the end of the name
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= userTime {
		return 0
	}
	ticks, _ := strconv.Atoi(string(fields[userTime]))
	return ticks
}
