package protocol

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"

	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// ServeClient is the supervisor's call to a proxy. It carries a command's connection, and
// returns once the proxy has room for it.
const ServeClient = wire.Method[wire.None, wire.None]("proxy.serve")

// All that a proxy may ask of the supervisor. Both fail with EACCES for a Denial.
const (
	// JudgeRequest precedes each HTTP request, also on a connection that is open. It reports
	// whether the request goes to the user's own proxy, and so needs a connection to itself.
	JudgeRequest = wire.Method[Outbound, bool]("proxy.judge")
	// Connect's reply carries the connection. If that leads to the user's own proxy, the
	// supervisor has sent the request line and the Host header.
	Connect = wire.Method[Outbound, wire.None]("proxy.connect")
)

// Outbound is where a command wants to go.
type Outbound struct {
	To setting.Host
	// Plain marks HTTP without TLS, as against a tunnel.
	Plain bool
	// Method and Target, the path with its query, are set for a single request.
	Method, Target string
}

// Denial is a destination that was refused. Its text says how to grant it.
type Denial struct{ Host, Why string }

func (d Denial) Error() string { return "nullray denied " + d.Host + ": " + d.Why }

// Unwrap gives what is left of an error's kind on the wire.
func (Denial) Unwrap() error { return syscall.EACCES }

// Destination reads the host:port that a client names. A pattern is none.
func Destination(hostPort string) (setting.Host, error) {
	to, err := setting.ParseHost(hostPort)
	if err != nil || to.Port == 0 || strings.ContainsAny(hostPort, "*/") {
		return setting.Host{}, fmt.Errorf("%.300q is not a host and port", hostPort)
	}
	return to, nil
}

// DestinationOf is the host and port of an http or https URL.
func DestinationOf(u *url.URL) (setting.Host, error) {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return Destination(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
}
