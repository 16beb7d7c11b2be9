// Package proxy is the role that speaks HTTP with commands and web servers. It has no provider's
// key, no file and no way to make a connection: the supervisor hands it each client, and judges and
// dials each host. Every cell has a proxy of its own, so none can use another cell's grants.
// With each request to a host, it is lent the secrets that are bound to that host.
package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/jail/protocol"
	"nullray/jail/role"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox/confine"
)

const maxHeader = 256 << 10

// Run is the proxy role. It returns when the supervisor closes its socket, or has gone.
func Run(socket *os.File) error {
	// The authorities are kept once they are read, which the lock-down would forbid. Without
	// them an https URL fails, and says why.
	_, _ = x509.SystemCertPool()
	// No core dump and no debugger gets the secrets that it is lent.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := confine.Proxy(); err != nil {
		return err
	}
	return Serve(socket)
}

type proxy struct {
	supervisor *wire.Conn
	life       context.Context
	// plain and secure keep the connections of http and https URLs for reuse.
	plain, secure *http.Transport
	forwarder     httputil.ReverseProxy
	clients       *clients
	certificates  sync.Map // of opened hosts, by name
}

// Serve is Run without the lock-down.
func Serve(socket *os.File) error {
	life, end := context.WithCancel(context.Background())
	defer end()
	p := &proxy{life: life, clients: newClients()}
	p.plain, p.secure = p.newPool(true), p.newPool(false)
	quiet := log.New(io.Discard, "", 0)
	p.forwarder = httputil.ReverseProxy{
		// The query goes on as it came, also where Go would not parse it.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: p, BufferPool: new(buffers), ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { http.Error(w, err.Error(), statusFor(err)) },
	}
	calls := wire.Mux{}
	protocol.ServeClient.HandleFiles(calls, p.serveClient)
	protocol.FetchPage.HandleFiles(calls, p.fetchPage)
	if err := role.Connect("proxy", socket, calls, func(conn *wire.Conn) { p.supervisor = conn }); err != nil {
		return err
	}
	server := &http.Server{Handler: p, MaxHeaderBytes: maxHeader, ErrorLog: quiet, ConnContext: withOrigin}
	go func() { _ = server.Serve(p.clients) }()
	<-p.supervisor.Done()
	return server.Close()
}

func (p *proxy) serveClient(ctx context.Context, to setting.Host, files wire.Files) (wire.None, wire.Files, error) {
	c, err := p.clients.admit(ctx, files)
	switch {
	case err != nil:
	case to == setting.Host{}:
		p.clients.waiting <- c
	default:
		go p.serveDiverted(c, to)
	}
	return wire.None{}, nil, err
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	from, isOpened := r.Context().Value(originKey{}).(origin)
	switch {
	case strings.EqualFold(r.Method, http.MethodTrace):
		http.Error(w, "TRACE is refused: it could echo a secret, or the password of the user's own proxy", http.StatusBadRequest)
	case isOpened:
		p.serveOpened(w, r, from)
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Scheme == "http" || r.URL.Scheme == "https":
		p.forward(w, r)
	default:
		http.Error(w, "this is nullray's proxy; it takes CONNECT and absolute http URLs", http.StatusBadRequest)
	}
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request) {
	w.Header()["Content-Type"] = nil // no guessing where the server named none
	p.forwarder.ServeHTTP(w, r)
}

func statusFor(err error) int {
	if errors.Is(err, syscall.EACCES) {
		return http.StatusForbidden
	}
	return http.StatusBadGateway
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
