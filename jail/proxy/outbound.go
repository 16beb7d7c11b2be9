package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

func (p *proxy) connect(ctx context.Context, out protocol.Outbound) (net.Conn, error) {
	_, files, err := protocol.Connect.CallFiles(ctx, p.supervisor, out, nil)
	if err != nil {
		return nil, err
	}
	return asConn(files)
}

func (p *proxy) newPool(plain bool) *http.Transport {
	return &http.Transport{
		DisableCompression: true, MaxIdleConns: 128, MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute,
		DialContext: func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			to, err := protocol.Destination(hostPort)
			if err != nil {
				return nil, err
			}
			conn, err := p.connect(ctx, protocol.Outbound{To: to, Plain: plain, Read: true})
			if err != nil || plain {
				return conn, err
			}
			return newReadAhead(conn), nil
		},
	}
}

// RoundTrip has each request judged, so that a grant which has lapsed is not kept alive by a connection.
func (p *proxy) RoundTrip(r *http.Request) (*http.Response, error) {
	to, err := protocol.DestinationOf(r.URL)
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	out := protocol.Outbound{
		To: to, Plain: r.URL.Scheme == "http", Read: true, Method: r.Method, Target: r.URL.RequestURI(),
		Request: asJudged(r), Placeholders: placeholdersIn(r.Header), Anonymous: r.Header.Get("Authorization") == "",
	}
	verdict, err := protocol.Judge.Call(r.Context(), p.supervisor, out)
	if err != nil {
		return nil, err
	}
	transport := p.secure
	switch {
	case verdict.Forwarded:
		transport = p.upstream(out)
	case out.Plain:
		transport = p.plain
	}
	if len(verdict.Secrets) == 0 {
		return p.send(r, to, transport)
	}
	return p.sendWithSecrets(r, to, verdict.Secrets, transport)
}

// send reports a host whose certificate is refused. The command sees only ours, and so cannot tell why.
func (p *proxy) send(r *http.Request, to setting.Host, transport *http.Transport) (*http.Response, error) {
	reply, err := sendGathering(transport, r)
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		fault := fmt.Sprintf("nothing was sent, as its certificate is not trusted (%.120s); name a company's own authority in SSL_CERT_FILE", untrusted.Err)
		return nil, p.refuse(r.Context(), to, r.Method, fault)
	}
	return reply, err
}

// sendWithSecrets lets nothing of the server's reach the client unmasked: an error may quote it too.
func (p *proxy) sendWithSecrets(r *http.Request, to setting.Host, secrets []protocol.Secret, transport *http.Transport) (*http.Response, error) {
	if r.Header.Get("Upgrade") != "" {
		return nil, p.refuse(r.Context(), to, r.Method, "a secret is bound to this host, and cannot be masked in an upgraded connection")
	}
	if r.URL.Scheme == "https" {
		swapIn(r, secrets)
	}
	askForMaskable(r.Header)
	// The request's own context has the forwarder's hook, which would pass early hints on as they are.
	ctx, cancel := context.WithCancel(p.life)
	context.AfterFunc(r.Context(), cancel)
	masks := masksFor(secrets)
	reply, err := p.send(r.WithContext(ctx), to, transport)
	if err != nil {
		return nil, errors.New(masks.Text(err.Error()))
	}
	return maskReply(reply, secrets, masks)
}

// upstream is the transport of one request to the user's own proxy.
func (p *proxy) upstream(out protocol.Outbound) *http.Transport {
	return &http.Transport{DisableCompression: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := p.connect(ctx, out)
		if err != nil {
			return nil, err
		}
		// net/http begins with the request line and the Host header.
		return &begun{Conn: conn, sentLines: 2}, nil
	}, DisableKeepAlives: true}
}

// begun is a connection that leaves out the lines which the supervisor has sent already.
type begun struct {
	net.Conn
	sentLines int
}

func (c *begun) Write(p []byte) (int, error) {
	rest := p
	for ; c.sentLines > 0; c.sentLines-- {
		var ended bool
		_, rest, ended = bytes.Cut(rest, []byte("\n"))
		if !ended {
			return len(p), nil
		}
	}
	n, err := c.Conn.Write(rest)
	return len(p) - len(rest) + n, err
}

// fetchPage serves fetch_url. It follows no redirect: the agent asks for each hop.
func (p *proxy) fetchPage(ctx context.Context, page protocol.HTTPRequest, files wire.Files) (protocol.Failure, wire.Files, error) {
	defer files.Close()
	if len(files) != 1 {
		return protocol.Failure{}, nil, errors.New("no pipe came with the request")
	}
	return protocol.Failure{}, nil, p.copyPage(ctx, page.To, files[0])
}

func (p *proxy) copyPage(ctx context.Context, address string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"User-Agent": {"nullray/" + protocol.Version}, "Accept-Encoding": {"gzip"},
		"Accept": {"text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5"},
	}
	response, err := p.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := json.NewEncoder(to).Encode(protocol.Head{Status: response.StatusCode, Header: response.Header}); err != nil {
		return err
	}
	_, err = io.Copy(to, response.Body)
	return err
}
