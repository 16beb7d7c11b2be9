package proxy

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// Nothing in this file dials: both the client and the server are socketpairs.

func pair(t testing.TB) (*net.UnixConn, *os.File) {
	near, far, err := wire.Pair()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := asConn(wire.Files{near})
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn.(*net.UnixConn), far
}

// start runs a proxy whose supervisor is scripted.
func start(t testing.TB, judge func(protocol.Outbound) error, connect func() *os.File) *wire.Conn {
	near, far, err := wire.Pair()
	if err != nil {
		t.Fatal(err)
	}
	requests := wire.Mux{}
	protocol.Judge.Handle(requests, func(_ context.Context, out protocol.Outbound) (protocol.Verdict, error) {
		return protocol.Verdict{}, judge(out)
	})
	protocol.Connect.HandleFiles(requests, func(_ context.Context, out protocol.Outbound, _ wire.Files) (wire.None, wire.Files, error) {
		if err := judge(out); err != nil {
			return wire.None{}, nil, err
		}
		return wire.None{}, wire.Files{connect()}, nil
	})
	supervisor, err := wire.Open(near, requests)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(supervisor.Close)
	go func() { _ = Serve(far) }()
	return supervisor
}

func newClient(t testing.TB, supervisor *wire.Conn) *net.UnixConn {
	conn, far := pair(t)
	defer far.Close()
	if _, _, err := protocol.ServeClient.CallFiles(t.Context(), supervisor, setting.Host{}, wire.Files{far}); err != nil {
		t.Fatal(err)
	}
	return conn
}

// Whatever a command sends, the supervisor is asked only about plain hosts, and its no stands.
func FuzzRequest(f *testing.F) {
	for _, line := range []string{"CONNECT a.example:443", "GET http://A.example./x?y", "GET https://u:p@[::ffff:127.0.0.1]:1/", "CONNECT *.example:1", "GET /"} {
		f.Add([]byte(line + " HTTP/1.1\r\nHost: b.example\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"))
	}
	var odd atomic.Pointer[protocol.Outbound]
	supervisor := start(f, func(out protocol.Outbound) error {
		if again, err := protocol.Destination(out.To.String()); err != nil || again != out.To || strings.ContainsAny(out.Method+out.Target, "\r\n") {
			odd.Store(&out)
		}
		return protocol.Denial{Host: out.To.String()}
	}, nil)
	f.Fuzz(func(t *testing.T, request []byte) {
		conn := newClient(t, supervisor)
		defer conn.Close()
		go func() {
			_, _ = conn.Write(request)
			_ = conn.CloseWrite()
		}()
		reply, err := io.ReadAll(conn)
		if os.IsTimeout(err) || bytes.Contains(reply, []byte("\r\n\r\nHTTP/1.1 200 Connection")) || bytes.HasPrefix(reply, []byte("HTTP/1.1 200 Connection")) {
			t.Errorf("%v: %q", err, reply)
		}
		if out := odd.Swap(nil); out != nil {
			t.Errorf("the supervisor was asked about %+v", *out)
		}
	})
}

// Whatever a server sends, the command gets HTTP or a closed connection, and the proxy lives on.
func FuzzAnswer(f *testing.F) {
	for _, rest := range []string{"200 OK\r\nContent-Length: 2\r\n\r\nhi", "200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi", "101 x\r\nUpgrade: a\r\n\r\n", "099 x\r\n\r\n"} {
		f.Add([]byte("HTTP/1.1 " + rest))
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		server, far := pair(t)
		go func() {
			defer server.Close()
			_, _ = http.ReadRequest(bufio.NewReader(server))
			_, _ = server.Write(answer)
		}()
		conn := newClient(t, start(t, func(protocol.Outbound) error { return nil }, func() *os.File { return far }))
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET http://a.example/ HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")
		reply, err := io.ReadAll(conn)
		if os.IsTimeout(err) || len(reply) > 0 && !bytes.HasPrefix(reply, []byte("HTTP/1.1 ")) {
			t.Errorf("%v: %q", err, reply)
		}
	})
}

type recorder struct {
	net.Conn
	bytes.Buffer
}

func (r *recorder) Read([]byte) (int, error)    { return 0, io.EOF }
func (r *recorder) Write(p []byte) (int, error) { return r.Buffer.Write(p) }

func TestTheLinesThatWereSentAreLeftOutWhereverAWriteEnds(t *testing.T) {
	const request = "GET / HTTP/1.1\r\nHost: a\r\nAccept: x\r\n\r\n"
	for cut := range len(request) {
		var sent recorder
		conn := &begun{Conn: &sent, sentLines: 2}
		first, _ := io.WriteString(conn, request[:cut])
		second, _ := io.WriteString(conn, request[cut:])
		if first+second != len(request) || sent.String() != "Accept: x\r\n\r\n" {
			t.Errorf("cut at %d: %d and %d bytes, %q", cut, first, second, sent.String())
		}
	}
}

func TestAClientThatLeavesMakesRoom(t *testing.T) {
	supervisor := start(t, nil, nil)
	for range maxClients + 10 {
		_ = newClient(t, supervisor).Close()
	}
}
