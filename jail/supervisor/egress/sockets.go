package egress

import (
	"net"

	"nullray/sandbox/procs"
)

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
		for _, s := range procs.Sockets() {
			if s.Port != from || s.PeerPort != to || s.UID < 0 {
				continue
			}
			if s.UID != l.uid {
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
