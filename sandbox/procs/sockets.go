package procs

import (
	"os"
	"strconv"
	"strings"
)

// Socket is a row of the kernel's TCP tables.
type Socket struct {
	Port, PeerPort uint16
	Listening      bool
	UID            int // -1 once no process holds it
	Inode          string
}

// Sockets lists those of this network namespace.
func Sockets() (all []Socket) {
	const local, remote, state, uid, inode = 1, 2, 3, 7, 9
	port := func(address string) uint16 {
		_, hex, _ := strings.Cut(address, ":")
		number, _ := strconv.ParseUint(hex, 16, 16)
		return uint16(number)
	}
	for _, table := range [...]string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table) // tcp6 is absent without IPv6
		for line := range strings.Lines(string(data)) {
			row := strings.Fields(line)
			if len(row) <= inode {
				continue
			}
			owner, err := strconv.Atoi(row[uid])
			if err != nil || row[inode] == "0" {
				owner = -1
			}
			all = append(all, Socket{port(row[local]), port(row[remote]), row[state] == "0A", owner, row[inode]})
		}
	}
	return all
}
