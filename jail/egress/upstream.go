package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"

	"nullray/profiles/setting"
)

// Upstream picks the user's own proxy for a URL. Nil, or a nil answer, means none.
type Upstream func(*url.URL) (*url.URL, error)

// UserProxy follows HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY.
func UserProxy(variable func(name string) string) Upstream {
	either := func(name string) string { return cmp.Or(variable(name), variable(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPSProxy: cmp.Or(either("HTTPS_PROXY"), either("ALL_PROXY")),
		HTTPProxy:  cmp.Or(either("HTTP_PROXY"), either("ALL_PROXY")),
		NoProxy:    either("NO_PROXY"),
	}
	return config.ProxyFunc()
}

func (u Upstream) choose(scheme string, to setting.Host) (*url.URL, error) {
	if u == nil {
		return nil, nil
	}
	return u(&url.URL{Scheme: scheme, Host: to.String()})
}

// tunnelThrough leaves the name to the upstream proxy: behind one, this machine
// often cannot resolve outside names at all.
func tunnelThrough(ctx context.Context, upstream *url.URL, to setting.Host) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	address := func(port string) string { return net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), port)) }
	switch upstream.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address("80"))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", address("443"))
	case "socks5", "socks5h":
		return throughSOCKS(ctx, upstream, to)
	default:
		err = errors.New("use an http, https or socks5 URL")
	}
	if err == nil {
		abort := context.AfterFunc(ctx, func() { _ = conn.Close() })
		if err = requestTunnel(conn, upstream.User, to); !abort() || err != nil {
			err = errors.Join(cmp.Or(ctx.Err(), err), conn.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the proxy %s in HTTPS_PROXY: %w", upstream.Host, err)
	}
	return conn, nil
}

func throughSOCKS(ctx context.Context, upstream *url.URL, to setting.Host) (net.Conn, error) {
	dialer, err := proxy.FromURL(upstream, proxy.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", to.String())
}

func requestTunnel(conn net.Conn, user *url.Userinfo, to setting.Host) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeader)}), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return err
}

// byteByByte keeps a buffer from reading past the reply, into the tunnel.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }
