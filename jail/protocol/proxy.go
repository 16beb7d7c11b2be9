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
// returns once the proxy has room for it. It names a host if the command believes that it
// has connected to that, and not to a proxy.
const ServeClient = wire.Method[setting.Host, wire.None]("proxy.serve")

// All that a proxy may ask of the supervisor. A Denial comes as EACCES.
const (
	// Judge precedes each tunnel and each HTTP request, also on a connection that is open.
	Judge = wire.Method[Outbound, Verdict]("proxy.judge")
	// Connect's reply carries the connection. If that leads to the user's own proxy, the
	// supervisor has sent the request line and the Host header.
	Connect = wire.Method[Outbound, wire.None]("proxy.connect")
	// Certify gives what the proxy needs to answer in an opened host's name.
	Certify = wire.Method[setting.Host, Certificate]("proxy.certify")
)

// Outbound is where a command wants to go.
type Outbound struct {
	To setting.Host
	// Plain marks HTTP without TLS.
	Plain bool
	// Read says that the proxy reads each request and has it judged, as against a tunnel.
	Read bool

	// The rest is set for a single request. Target is the path with its query.
	Method, Target string
	Request        setting.Request
	// Placeholders are the variables that its credential headers name.
	Placeholders []string
	// Anonymous says that it has no Authorization header, and so gets the host's login.
	Anonymous bool
	// Fault is a reason of the proxy's own to refuse it.
	Fault string
}

// Verdict is how the proxy is to carry what has been allowed.
type Verdict struct {
	// Opened says that the proxy must read the requests, and Whole that the host is granted to any protocol.
	Opened, Whole bool
	// Forwarded says that the request goes to the user's own proxy, and so needs a connection to itself.
	Forwarded bool
	// Secrets are those of the request's host.
	Secrets []Secret
}

// Secret is a variable's value, or a Login's token or password.
type Secret struct {
	Name, Value string
	// A Login with a User is sent as Basic, and one without as Bearer. It is for the URLs below Path.
	Login      bool
	User, Path string
}

// Certificate is a host's, with its private key.
type Certificate struct{ DER, Key []byte }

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
