// Package gateway is the agent's way to services that need a key. The agent names a service;
// the supervisor decides the URL, adds the key, and passes the body back unread, less any
// echo of the key.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/wire"
)

// Route builds the real request, and lists the secrets that it put in. Nothing that the agent
// has said may choose the host.
type Route func(protocol.HTTPRequest) (outbound *http.Request, secrets []string, err error)

// Renew makes sure that a service's expiring key is at hand. With refused, the secrets of a request that
// the service has turned down, it gets another if it can, and reports whether it has.
type Renew func(ctx context.Context, service string, refused []string) (renewed bool, err error)

// Lasting is the Renew of keys that never change.
func Lasting(context.Context, string, []string) (bool, error) { return false, nil }

// Gateway forwards requests, and keeps their connections.
type Gateway struct{ transport *http.Transport }

// New makes a gateway. proxy picks the user's own proxy for a URL, or none.
func New(proxy func(*url.URL) (*url.URL, error)) Gateway {
	const connectTimeout = 10 * time.Second
	return Gateway{&http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,

		// All requests then share one connection, so pings must find out when that has died.
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: 30 * time.Second},

		OnProxyConnectResponse: checkTunnel,
	}}
}

// checkTunnel names the proxy, whose bare "Forbidden" would be taken for the service's.
func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, answer *http.Response) error {
	if answer.StatusCode == http.StatusOK {
		return nil
	}
	return &net.OpError{Op: "proxyconnect", Err: fmt.Errorf("your proxy (HTTPS_PROXY) answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))}
}

// Along gives the handler of a protocol.Forward.
func (g Gateway) Along(route Route, renew Renew) func(context.Context, protocol.HTTPRequest, wire.Files) (protocol.Failure, wire.Files, error) {
	return func(ctx context.Context, request protocol.HTTPRequest, files wire.Files) (protocol.Failure, wire.Files, error) {
		defer files.Close()
		if !isOnePipe(files) {
			return protocol.Failure{}, nil, errors.New("the gateway answers only into a pipe")
		}
		if _, err := renew(ctx, request.To, nil); err != nil {
			return protocol.Failure{}, nil, err
		}
		for again := false; ; again = true {
			outbound, secrets, err := route(request)
			if err != nil {
				return protocol.Failure{}, nil, err
			}
			response, err := g.send(outbound.WithContext(ctx), secrets)
			if err != nil {
				return describe(err, secrets), nil, nil
			}
			renewed := false
			if !again && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden) {
				renewed, err = renew(ctx, request.To, secrets)
			}
			if err == nil && !renewed {
				return describe(relay(response, secrets, request.Body, files[0]), secrets), nil, nil
			}
			_ = response.Body.Close()
			if err != nil {
				return protocol.Failure{}, nil, err
			}
		}
	}
}

// isOnePipe keeps the agent from having the supervisor write to a file or device.
func isOnePipe(files wire.Files) bool {
	if len(files) != 1 {
		return false
	}
	info, err := files[0].Stat()
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}

func hasSecret(secrets []string) bool { return strings.Join(secrets, "") != "" }

// send uses the transport directly, which follows no redirect: the key goes to one URL.
func (g Gateway) send(outbound *http.Request, secrets []string) (*http.Response, error) {
	if hasSecret(secrets) {
		// The transport unpacks gzip, for keys to be masked, only if it has asked for it itself.
		outbound.Header.Del("Accept-Encoding")
	}
	return g.transport.RoundTrip(outbound)
}

func relay(response *http.Response, secrets []string, asked []byte, to io.Writer) error {
	defer response.Body.Close()
	var content io.Reader = response.Body
	if encoding := response.Header.Get("Content-Encoding"); hasSecret(secrets) && encoding != "" && !strings.EqualFold(encoding, "identity") {
		withheld := fmt.Errorf("the answer is withheld: its encoding (%.20s) was not asked for, and could hide the key", redact(encoding, secrets))
		if response.StatusCode/100 == 2 {
			return withheld
		}
		content = strings.NewReader(withheld.Error())
	}
	header := http.Header{}
	for _, name := range []string{"Content-Type", "Location", "Retry-After", "Retry-After-Ms", "X-Should-Retry", "Mcp-Session-Id", "Www-Authenticate"} {
		if value := response.Header.Get(name); value != "" {
			header.Set(name, redact(value, secrets))
		}
	}
	if err := json.NewEncoder(to).Encode(protocol.Head{Status: response.StatusCode, Header: header}); err != nil {
		return err
	}
	if response.StatusCode/100 == 2 {
		secrets = unknownTo(asked, secrets)
	}
	// The pipe's own ReadFrom would take a larger buffer than a reply needs.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, masksFor(secrets).Reader(content), make([]byte, 8<<10))
	return err
}

func describe(err error, secrets []string) protocol.Failure {
	if err == nil {
		return protocol.Failure{}
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	broken := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case broken:
		err = errors.New("the connection was closed early")
	case isNetwork:
		err = network.Err
	}
	return protocol.Failure{Text: redact(err.Error(), secrets), Unreachable: isNetwork && (network.Op == "dial" || network.Op == "proxyconnect")}
}
