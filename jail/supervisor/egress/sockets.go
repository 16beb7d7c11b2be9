package egress

import (
	"net"
	"os"
	"strconv"
	"strings"
)

// socket is a row of the kernel's TCP tables.
type socket struct {
	port, peerPort uint16
	listening      bool
	uid            int // -1 once no process holds it
}

// sockets lists those of this network namespace.
func sockets() (all []socket) {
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
			all = append(all, socket{port(row[local]), port(row[remote]), row[state] == "0A", owner})
		}
	}
	return all
}

// OnlyFor drops the connections of all other users. Without a network namespace a
// proxy listens where they could borrow its grants, and the user's own proxy.
func OnlyFor(uid int, listener net.Listener) net.Listener { return ownListener{listener, uid} }

type ownListener struct {
	net.Listener
	uid int
}

func (l ownListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.owns(conn) {
			return conn, err
		}
		_ = conn.Close()
	}
}

func (l ownListener) owns(conn net.Conn) (found bool) {
	from, to := PortOf(conn.RemoteAddr()), PortOf(conn.LocalAddr())
	// The tables are not read atomically, so a busy host can leave a row out.
	for try := 0; try < 3 && !found; try++ {
		for _, s := range sockets() {
			if s.port != from || s.peerPort != to || s.uid < 0 {
				continue
			}
			if s.uid != l.uid {
				return false
			}
			found = true
		}
	}
	return found
}

// PortOf is a TCP address's port.
func PortOf(address net.Addr) uint16 {
	tcp, _ := address.(*net.TCPAddr)
	return tcp.AddrPort().Port()
}
