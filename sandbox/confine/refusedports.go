package confine

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/sockets"
)

// On a loopback of its own, a command that wants a server of the host's is just refused, and its message
// may name no port. So the server listens for the kernel's refusals, and asks whether the host has that port open.

// refusalTap is a raw socket, whose packets have their TCP header at an offset.
type refusalTap struct {
	fd     int
	header uint32
}

// tapRefusals needs CAP_NET_RAW. Without it a refused port gets no note.
func tapRefusals() (taps []refusalTap) {
	const sequence, flags, reset = 4, 13, 4
	for family, header := range map[int]uint32{unix.AF_INET: 20, unix.AF_INET6: 0} {
		// Only the reset that answers a SYN has the sequence number 0.
		program := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: header + flags},
			{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: reset, Jf: 3},
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: header + sequence},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 0, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: header + sequence},
			{Code: unix.BPF_RET | unix.BPF_K, K: 0},
		}
		fd, err := unix.Socket(family, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP)
		if err == nil && unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}) == nil {
			taps = append(taps, refusalTap{fd, header})
		}
	}
	return taps
}

// refusedPorts gives those since the last call.
func (c *Cell) refusedPorts() (ports []uint16) {
	const maxPackets = 1024
	var packet [32]byte
	for _, tap := range c.taps {
		for range maxPackets {
			if _, err := unix.Read(tap.fd, packet[:]); err != nil {
				break
			}
			ports = append(ports, binary.BigEndian.Uint16(packet[tap.header:]))
		}
	}
	return ports
}

func (c *Cell) noteRefusedPorts() {
	refused := c.refusedPorts()
	if len(refused) == 0 {
		return
	}
	var onHost []uint16
	c.besideLandlock(func() { onHost = c.Outside.listeningPorts() })
	own, _ := sockets.ListeningTCP()
	for _, port := range onHost {
		// A command may have been waiting for a server of its own.
		isOwn := slices.ContainsFunc(own, func(s sockets.Internet) bool { return s.Address.Port() == port })
		if slices.Contains(refused, port) && !isOwn {
			c.note(sockets.ExplainShutPort(port))
		}
	}
}

// listeningPorts reads the TCP tables of the supervisor's network; see proc_net(5).
func (o *Outside) listeningPorts() (ports []uint16) {
	proc := guard.FDPath(o.proc)
	status, _ := os.ReadFile(proc + "/self/status")
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	supervisor, _, _ := strings.Cut(rest, "\n")
	for _, name := range [...]string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(proc + "/" + supervisor + "/net/" + name)
		for line := range strings.Lines(string(table)) {
			const listening = "0A"
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}
