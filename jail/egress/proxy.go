package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

const maxHeader = 256 << 10

// Serve answers a cell's proxy requests until ctx ends, which ends its connections too.
func (g *Gate) Serve(ctx context.Context, listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	transport := g.Transport()
	defer transport.CloseIdleConnections()
	forwarder := &httputil.ReverseProxy{
		// The query goes on as it came, also where Go would not parse it.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, BufferPool: new(buffers), ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { refuse(w, err) },
	}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodConnect:
				g.tunnel(ctx, w, r)
			case strings.EqualFold(r.Method, http.MethodTrace):
				http.Error(w, "TRACE is refused: it could echo the password of the user's own proxy", http.StatusBadRequest)
			case r.URL.Scheme == "http" || r.URL.Scheme == "https":
				w.Header()["Content-Type"] = nil // no guessing where the server named none
				forwarder.ServeHTTP(w, r)
			default:
				http.Error(w, "this is nullray's proxy; it takes CONNECT and absolute http URLs", http.StatusBadRequest)
			}
		}),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeader, ErrorLog: quiet,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(limit(ctx, listener))
}

func statusFor(err error) int {
	if _, denied := errors.AsType[Denial](err); denied {
		return http.StatusForbidden
	}
	return http.StatusBadGateway
}

func refuse(w http.ResponseWriter, err error) { http.Error(w, err.Error(), statusFor(err)) }

func (g *Gate) tunnel(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	to, err := Destination(r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	server, err := g.Dial(ctx, to)
	if err != nil {
		// Of a refused tunnel, most clients show the status line at best.
		text := safetext.Line(err.Error())
		_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%[2]s\n", statusFor(err), text, len(text)+1)
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	_, _ = server.Write(early)
	join(ctx, client, server)
}

// Transport makes HTTP requests under the gate. Each one is judged, so a redirect is too.
func (g *Gate) Transport() *Transport {
	pool := func() *http.Transport {
		return &http.Transport{DisableCompression: true, MaxIdleConns: 128, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute}
	}
	t := &Transport{gate: g, direct: pool(), chained: pool()}
	t.direct.DialContext = func(ctx context.Context, _, hostPort string) (net.Conn, error) {
		to, err := Destination(hostPort)
		if err != nil {
			return nil, err
		}
		return g.dialDirect(ctx, to)
	}
	t.chained.Proxy = func(r *http.Request) (*url.URL, error) {
		to, err := DestinationOf(r.URL)
		if err != nil {
			return nil, err
		}
		return g.Upstream.choose(r.URL.Scheme, to)
	}
	return t
}

// Transport is an http.RoundTripper that reaches only what its gate allows.
type Transport struct {
	gate            *Gate
	direct, chained *http.Transport
}

// RoundTrip fails with a Denial for a host that is not allowed.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := DestinationOf(r.URL)
	if err == nil {
		err = t.gate.Check(r.Context(), to)
	}
	var upstream *url.URL
	if err == nil {
		upstream, err = t.chained.Proxy(r)
	}
	switch {
	case err != nil:
		return nil, err
	case upstream != nil:
		return t.chained.RoundTrip(r)
	}
	return t.direct.RoundTrip(r)
}

// CloseIdleConnections closes those that are kept for reuse.
func (t *Transport) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	t.chained.CloseIdleConnections()
}

// DestinationOf is the host and port of an http or https URL.
func DestinationOf(u *url.URL) (setting.Host, error) {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return Destination(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
}

// buffers are large, since a download costs two system calls for each one.
type buffers struct{ pool sync.Pool }

const bufferSize = 256 << 10

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
