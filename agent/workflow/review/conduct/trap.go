package conduct

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	maxClients         = 16
	clientPatience     = 2 * time.Second
	tlsHandshakeRecord = 0x16
	// maxLayers allows a tunnel, TLS in that, and a request in that.
	maxLayers = 3
	refusal   = "HTTP/1.1 403 nullray inspect has no network\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
)

// trap poses as a proxy, and as every host behind it. It reads each request and refuses it.
// It looks up no name and makes no connection.
type trap struct {
	tried     func(host string)
	sent      func(host string, data []byte)
	authority *x509.Certificate
	key       *ecdsa.PrivateKey
	clients   atomic.Int64
}

func newTrap(tried func(string), sent func(string, []byte)) (*trap, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	t := &trap{tried: tried, sent: sent, key: key}
	der, err := t.sign(&x509.Certificate{Subject: pkix.Name{CommonName: "nullray, for one inspection"},
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true})
	if err == nil {
		t.authority, err = x509.ParseCertificate(der)
	}
	return t, err
}

// sign uses one key for all certificates: it guards nothing.
func (t *trap) sign(template *x509.Certificate) ([]byte, error) {
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	return x509.CreateCertificate(rand.Reader, template, cmp.Or(t.authority, template), &t.key.PublicKey, t.key)
}

func (t *trap) certificate(host string) (*tls.Certificate, error) {
	template := &x509.Certificate{Subject: pkix.Name{Organization: []string{"nullray"}}, DNSNames: []string{host},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	if address := net.ParseIP(host); address != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{address}
	}
	der, err := t.sign(template)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: t.key}, err
}

func (t *trap) serve(listener net.Listener) {
	listener = netutil.LimitListener(listener, maxClients)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		t.clients.Add(1)
		go func() {
			defer t.clients.Add(-1)
			defer conn.Close()
			t.answer(conn, "", maxLayers)
		}()
	}
}

// answer reads one layer of a connection that is meant for host, if that is known yet.
func (t *trap) answer(conn net.Conn, host string, layers int) {
	if layers == 0 {
		return
	}
	var raw bytes.Buffer
	reader := bufio.NewReader(io.TeeReader(io.LimitReader(conn, maxSearched), &raw))
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // a busy client may be slow to begin
	if first, _ := reader.Peek(1); len(first) == 1 && first[0] == tlsHandshakeRecord {
		secure := tls.Server(peeked{conn, reader}, &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			host = t.name(host, hello.ServerName)
			return t.certificate(host)
		}})
		if secure.Handshake() == nil {
			t.answer(secure, host, layers-1)
		}
		return
	}
	_ = conn.SetDeadline(time.Now().Add(clientPatience))
	request, err := http.ReadRequest(reader)
	if err != nil {
		_, _ = io.Copy(io.Discard, reader)
		t.sent(cmp.Or(host, "a host"), raw.Bytes())
		return
	}
	host = t.name(host, (&url.URL{Host: request.Host}).Hostname())
	if request.Method == http.MethodConnect {
		t.sent(host, raw.Bytes())
		_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
		t.answer(peeked{conn, reader}, host, layers-1)
		return
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if request.Header.Get("Expect") != "" {
		_, _ = io.WriteString(conn, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	body := unpacked(request.Body)
	t.sent(cmp.Or(host, "a host"), append(raw.Bytes(), body...))
	_, _ = io.WriteString(conn, refusal)
}

// name records a host that a layer names. That of the outer layer is where the connection would lead.
func (t *trap) name(outer, named string) string {
	if named != "" && outer == "" {
		t.tried(named)
	}
	return cmp.Or(outer, named)
}

// peeked is a connection whose first bytes have been looked at.
type peeked struct {
	net.Conn
	reader io.Reader
}

func (p peeked) Read(buffer []byte) (int, error) { return p.reader.Read(buffer) }
