// Package proxy is the role that speaks HTTP with commands and web servers. It has no key, no
// file and no way to make a connection: the supervisor hands it each client, and judges and
// dials each host. Every cell has a proxy of its own, so none can use another cell's grants.
package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"sync"
	"syscall"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/sandbox/confine"
	"nullray/sandbox/safetext"
)

const maxHeader = 256 << 10

// Run is the proxy role. It returns when the supervisor closes its socket, or has gone.
func Run(socket *os.File) error {
	// The authorities are kept once they are read, which the lock-down would forbid. Without
	// them an https URL fails, and says why.
	_, _ = x509.SystemCertPool()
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
}

// Serve is Run without the lock-down.
func Serve(socket *os.File) (err error) {
	life, end := context.WithCancel(context.Background())
	defer end()
	p := &proxy{life: life}
	p.plain, p.secure = p.newPool(true), p.newPool(false)
	quiet := log.New(io.Discard, "", 0)
	p.forwarder = httputil.ReverseProxy{
		// The query goes on as it came, also where Go would not parse it.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: p, BufferPool: new(buffers), ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { http.Error(w, err.Error(), statusFor(err)) },
	}
	clients, calls := newClients(), wire.Mux{}
	protocol.ServeClient.HandleFiles(calls, clients.add)
	protocol.FetchPage.HandleFiles(calls, p.fetchPage)
	// A call can arrive before Open has returned.
	opened := make(chan struct{})
	calls.Before(func() error {
		<-opened
		return nil
	})
	p.supervisor, err = wire.Open(socket, calls)
	if err != nil {
		return fmt.Errorf("the proxy role is for nullray's own use: %w", err)
	}
	close(opened)
	server := &http.Server{Handler: p, MaxHeaderBytes: maxHeader, ErrorLog: quiet}
	go func() { _ = server.Serve(clients) }()
	<-p.supervisor.Done()
	return server.Close()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case strings.EqualFold(r.Method, http.MethodTrace):
		http.Error(w, "TRACE is refused: it could echo the password of the user's own proxy", http.StatusBadRequest)
	case r.URL.Scheme == "http" || r.URL.Scheme == "https":
		w.Header()["Content-Type"] = nil // no guessing where the server named none
		p.forwarder.ServeHTTP(w, r)
	default:
		http.Error(w, "this is nullray's proxy; it takes CONNECT and absolute http URLs", http.StatusBadRequest)
	}
}

func statusFor(err error) int {
	if errors.Is(err, syscall.EACCES) {
		return http.StatusForbidden
	}
	return http.StatusBadGateway
}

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
	defer conn.Close()
	// The request's own context would end when the client closes its half.
	server, err := p.connect(p.life, protocol.Outbound{To: to})
	if err != nil {
		// Of a refused tunnel, most clients show the status line at best.
		text := safetext.Line(err.Error())
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%[2]s\n", statusFor(err), text, len(text)+1)
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	_, _ = server.Write(early)
	wire.Join(p.life, conn.(*client).Conn, server)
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
