package egress

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// Proxy is the supervisor's side of a proxy process, whose requests go to one firewall. The
// process is started when it is first needed, and again if it has died.
type Proxy struct {
	Firewall *Firewall
	// Authority is the one that the cell trusts. It may be nil.
	Authority *Authority
	// Start runs a process until its connection is closed.
	Start func(requests wire.Mux) (*wire.Conn, error)

	mu   sync.Mutex
	conn *wire.Conn
}

// Connection makes a Proxy a wire.Caller.
func (p *Proxy) Connection(context.Context) (_ *wire.Conn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn == nil || p.conn.Err() != nil {
		requests := wire.Mux{}
		protocol.Judge.Handle(requests, p.Firewall.judgeOutbound)
		protocol.Certify.Handle(requests, func(_ context.Context, host setting.Host) (protocol.Certificate, error) {
			return p.Firewall.certify(p.Authority, host)
		})
		protocol.Connect.HandleFiles(requests, p.Firewall.connect)
		p.conn, err = p.Start(requests)
	}
	return p.conn, err
}

// Serve hands the process each connection unread. When ctx ends, so do the process and its connections.
// to is the host that the listener stands for, or zero for the proxy's own port.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener, to setting.Host) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := accept(listener)
		if err != nil {
			break
		}
		file, err := asFile(ctx, client)
		if err != nil {
			continue
		}
		_, err = protocol.ServeClient.CallWith(ctx, p, to, wire.Files{file})
		if errors.Is(err, wire.ErrClosed) { // it has died just now, so this starts another
			_, _ = protocol.ServeClient.CallWith(ctx, p, to, wire.Files{file})
		}
		_ = file.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		p.conn.Close()
	}
}

// admit judges what a proxy asks for. A proxy reads hostile input, so its word on a host's form is not taken.
func (f *Firewall) admit(ctx context.Context, out protocol.Outbound) (route, error) {
	to, err := protocol.Destination(out.To.String())
	if err != nil {
		return route{}, err
	}
	rules, err := f.check(ctx, to, "")
	if err != nil {
		return route{}, err
	}
	if len(rules) > 0 && !out.Read {
		denial := protocol.Denial{Host: to.String(), Why: "the grant is only for some HTTP requests, such as " + rules[0].String()}
		return route{}, f.refuse(denial, audit.Event{Kind: audit.Host, Subject: to.String(), By: rules[0].Origin})
	}
	way, err := f.Upstream.route(to, out.Plain)
	way.rules = rules
	return way, err
}

func (f *Firewall) connect(ctx context.Context, out protocol.Outbound, given wire.Files) (wire.None, wire.Files, error) {
	given.Close()
	conn, err := f.Dial(ctx, out)
	if err != nil {
		return wire.None{}, nil, err
	}
	file, err := asFile(context.WithoutCancel(ctx), conn)
	return wire.None{}, wire.Files{file}, err
}

// asFile turns a connection into a descriptor to send. One that has state in this process,
// such as TLS to the user's own proxy, is joined to a socketpair.
func asFile(ctx context.Context, conn net.Conn) (*os.File, error) {
	if socket, isBare := conn.(*net.TCPConn); isBare {
		defer socket.Close()
		return socket.File()
	}
	near, far, err := wire.Pair()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	defer near.Close()
	end, err := net.FileConn(near)
	if err != nil {
		return nil, errors.Join(err, conn.Close(), far.Close())
	}
	go wire.Join(ctx, end, conn)
	return far, nil
}
