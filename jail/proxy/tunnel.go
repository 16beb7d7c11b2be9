package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

const (
	tlsHandshakeRecord = 0x16
	// serverSpeaksFirst is how long a client must keep silent for that to be its protocol.
	serverSpeaksFirst = time.Second
)

// tunnel answers CONNECT.
func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	to, err := protocol.Destination(r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	verdict, server, err := p.reach(to)
	if err != nil {
		// Of a refused tunnel, most clients show the status line at best.
		text := safetext.Line(err.Error())
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%[2]s\n", statusFor(err), text, len(text)+1)
		_ = conn.Close()
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	if verdict.Opened {
		p.open(conn.(*client), early, to, verdict.Whole)
		return
	}
	p.join(conn.(*client), early, server)
}

// serveDiverted takes a connection that a command has made to a port of the host's loopback.
func (p *proxy) serveDiverted(c *client, to setting.Host) {
	verdict, server, err := p.reach(to)
	switch {
	case err != nil:
		_ = c.Close()
	case verdict.Opened:
		p.open(c, nil, to, verdict.Whole)
	default:
		p.join(c, nil, server)
	}
}

// reach connects to a host, unless that is opened. It takes no request's context, which would
// end when the client closes its half.
func (p *proxy) reach(to setting.Host) (verdict protocol.Verdict, server net.Conn, err error) {
	verdict, err = protocol.Judge.Call(p.life, p.supervisor, protocol.Outbound{To: to})
	if err == nil && !verdict.Opened {
		server, err = p.connect(p.life, protocol.Outbound{To: to})
	}
	return verdict, server, err
}

func (p *proxy) join(c *client, early []byte, server net.Conn) {
	defer c.Close()
	_, _ = server.Write(early)
	wire.Join(p.life, c.Conn, server)
}

// open has the server read the requests on a connection to one host. If the whole host is
// granted, what is not TLS passes unread, since no secret would be sent over it.
func (p *proxy) open(c *client, early []byte, to setting.Host, whole bool) {
	early, err := awaitStart(c, early, whole)
	secure := len(early) > 0 && early[0] == tlsHandshakeRecord
	var server net.Conn
	if err == nil && whole && !secure {
		server, err = p.connect(p.life, protocol.Outbound{To: to})
	}
	switch {
	case err != nil:
		_ = c.Close()
	case server != nil:
		p.join(c, early, server)
	case secure:
		config := &tls.Config{
			MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}, DynamicRecordSizingDisabled: true,
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return p.certificate(hello, to) },
		}
		p.clients.waiting <- &opened{tls.Server(newWriteBehind(replay(c, early)), config), origin{to, "https"}}
	default:
		p.clients.waiting <- &opened{replay(c, early), origin{to, "http"}}
	}
}

// awaitStart gives what a client sends first. It is nothing if the client may wait for the server, and does.
func awaitStart(c net.Conn, early []byte, mayWait bool) ([]byte, error) {
	if len(early) > 0 {
		return early, nil
	}
	if mayWait {
		_ = c.SetReadDeadline(time.Now().Add(serverSpeaksFirst))
		defer func() { _ = c.SetReadDeadline(time.Time{}) }()
	}
	first := make([]byte, 1)
	n, err := c.Read(first)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return first[:n], err
}

// replayed is a connection whose first bytes have been looked at.
type replayed struct {
	net.Conn
	whole io.Reader
}

func replay(conn net.Conn, early []byte) net.Conn {
	return replayed{conn, io.MultiReader(bytes.NewReader(early), conn)}
}

func (r replayed) Read(p []byte) (int, error) { return r.whole.Read(p) }

// origin is the one server that the requests on an opened connection are for.
type origin struct {
	host   setting.Host
	scheme string
}

type opened struct {
	net.Conn
	origin origin
}

type originKey struct{}

func withOrigin(ctx context.Context, conn net.Conn) context.Context {
	if c, isOpened := conn.(*opened); isOpened {
		return context.WithValue(ctx, originKey{}, c.origin)
	}
	return ctx
}

// serveOpened refuses a request that names another host, which a shared front end would serve.
func (p *proxy) serveOpened(w http.ResponseWriter, r *http.Request, from origin) {
	r.URL.Scheme, r.URL.Host = from.scheme, r.Host
	named, err := protocol.DestinationOf(r.URL)
	if err != nil || named != from.host || r.Method == http.MethodConnect || !strings.HasPrefix(r.URL.Path, "/") {
		fault := fmt.Sprintf("the request names the host %.100q, and the connection is to %s", r.Host, from.host)
		http.Error(w, p.refuse(r.Context(), from.host, r.Method, fault).Error(), http.StatusForbidden)
		return
	}
	p.forward(w, r)
}

// refuse has the supervisor record and report a fault that the proxy has found.
func (p *proxy) refuse(ctx context.Context, to setting.Host, what, fault string) error {
	_, err := protocol.Judge.Call(ctx, p.supervisor, protocol.Outbound{To: to, Request: setting.Request{Method: what}, Fault: fault})
	if err == nil {
		return errors.New(fault)
	}
	return err
}

// certificate answers a client's hello. One that names no host, as to an address, gets the connection's.
func (p *proxy) certificate(hello *tls.ClientHelloInfo, to setting.Host) (*tls.Certificate, error) {
	if named, _ := setting.ParseHost(hello.ServerName); hello.ServerName != "" && named.Name != to.Name {
		return nil, p.refuse(hello.Context(), to, "TLS", fmt.Sprintf("it names the host %.100q", hello.ServerName))
	}
	if known, found := p.certificates.Load(to.Name); found {
		return known.(*tls.Certificate), nil
	}
	issued, err := protocol.Certify.Call(hello.Context(), p.supervisor, to)
	if err != nil {
		return nil, err
	}
	key, err := x509.ParseECPrivateKey(issued.Key)
	if err != nil {
		return nil, err
	}
	certificate := &tls.Certificate{Certificate: [][]byte{issued.DER}, PrivateKey: key}
	p.certificates.Store(to.Name, certificate)
	return certificate, nil
}
