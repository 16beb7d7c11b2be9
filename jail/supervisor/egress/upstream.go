package egress

import (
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

	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// Upstream picks the user's own proxy for a URL. A nil answer means none.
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

// route is the way to an allowed destination.
type route struct {
	to setting.Host
	// rules are those that requests must meet, if the host is not granted whole.
	rules []setting.HostGrant
	via   *url.URL // the user's own proxy, if any
	// forwarded marks plain HTTP to an HTTP proxy, which is given the request: many refuse a tunnel to port 80.
	forwarded bool
}

func schemeOf(plain bool) string {
	if plain {
		return "http"
	}
	return "https"
}

func (u Upstream) route(to setting.Host, plain bool) (route, error) {
	via, err := u(&url.URL{Scheme: schemeOf(plain), Host: to.String()})
	return route{to: to, via: via, forwarded: plain && via != nil && !isSOCKS(via)}, err
}

func isSOCKS(via *url.URL) bool { return via.Scheme == "socks5" || via.Scheme == "socks5h" }

// dialUpstream leaves the name to the user's proxy: behind one, this machine often cannot
// resolve outside names at all.
func (r route) dialUpstream(ctx context.Context, out protocol.Outbound) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if isSOCKS(r.via) {
		dialer, err := proxy.FromURL(r.via, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", r.to.String())
	}
	opening, err := r.opening(out)
	if err != nil {
		return nil, err
	}
	conn, err := dialHTTPProxy(ctx, r.via)
	if err != nil {
		return nil, err
	}
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err = io.WriteString(conn, opening)
	if err == nil && !r.forwarded {
		err = awaitTunnel(conn)
	}
	inTime := keepOpen()
	if err != nil || !inTime {
		return nil, errors.Join(cmp.Or(ctx.Err(), err), conn.Close())
	}
	return conn, nil
}

func dialHTTPProxy(ctx context.Context, via *url.URL) (net.Conn, error) {
	address := func(port string) string { return net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)) }
	switch via.Scheme {
	case "http":
		return new(net.Dialer).DialContext(ctx, "tcp", address("80"))
	case "https":
		return new(tls.Dialer).DialContext(ctx, "tcp", address("443"))
	}
	return nil, errors.New("use an http, https or socks5 URL")
}

// opening is what the supervisor itself says to an HTTP proxy. So nullray's proxy never has the
// password, cannot name another host, and gets one request out of the connection.
func (r route) opening(out protocol.Outbound) (string, error) {
	var login string
	if user := r.via.User; user != nil {
		password, _ := user.Password()
		login = "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
	}
	if !r.forwarded {
		return fmt.Sprintf("CONNECT %s HTTP/1.1\r\n%sHost: %[1]s\r\n\r\n", r.to, login), nil
	}
	endsWord := func(c rune) bool { return c <= ' ' || c == '\x7f' }
	method := strings.ToUpper(out.Method)
	switch {
	case method == "", method == http.MethodConnect, method == http.MethodTrace: // TRACE would echo the password
		return "", fmt.Errorf("the method %q is not forwarded", out.Method)
	case !strings.HasPrefix(out.Target, "/"), strings.ContainsFunc(out.Method+out.Target, endsWord):
		return "", errors.New("the request line is malformed")
	}
	host := strings.TrimSuffix(r.to.String(), ":80")
	return fmt.Sprintf("%s http://%s%s HTTP/1.1\r\n%sConnection: close\r\nHost: %[2]s\r\n", out.Method, host, out.Target, login), nil
}

// awaitTunnel takes the status from the answer to CONNECT. It reads byte by byte, so as not to
// read into the tunnel.
func awaitTunnel(conn io.Reader) error {
	const longest = 64 << 10
	var head strings.Builder
	for !strings.HasSuffix(head.String(), "\n\r\n") && !strings.HasSuffix(head.String(), "\n\n") {
		_, err := io.CopyN(&head, conn, 1)
		if err != nil || head.Len() > longest {
			return cmp.Or(err, errors.New("its answer is too long"))
		}
	}
	var major, minor, status int
	if _, err := fmt.Sscanf(head.String(), "HTTP/%d.%d %d", &major, &minor, &status); err != nil {
		return errors.New("it does not answer in HTTP")
	}
	if status/100 != 2 {
		return fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	return nil
}
