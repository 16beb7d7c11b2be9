// Package gateway is the agent's way to services that need a key. The agent names
// a backend; the supervisor decides the URL, adds the key, and passes the answer
// back unread, less any echo of the key.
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
	"slices"
	"strings"
	"time"

	"nullray/jail/wire"
	"nullray/profiles/providers"
)

// Request is what the agent asks for. Backend is KIND:NAME, such as model:openai.
type Request struct {
	Backend string
	Method  string
	Path    string
	Header  http.Header
	Body    []byte
}

// Route builds the real request for a backend of one kind, and lists the secrets
// that it put in. Nothing in a Request may choose the host.
type Route func(name string, request Request) (outbound *http.Request, secrets []string, err error)

// Gateway forwards requests. Its routes are added before the agent starts.
type Gateway struct {
	routes    map[string]Route
	via       map[string]http.RoundTripper
	transport *http.Transport
	find      func(id string) (providers.Endpoint, error)
}

// Forward carries a pipe, which gets a head on one line and then the body as it arrives.
const Forward wire.Method[Request, failure] = "gateway.forward"

type head struct {
	Status int
	Header http.Header
}

// failure is why a forwarded request broke off, if it did.
type failure struct {
	Text        string
	Unreachable bool
}

// New makes a gateway with no routes.
func New() *Gateway {
	const connectTimeout = 10 * time.Second
	return &Gateway{routes: map[string]Route{}, via: map[string]http.RoundTripper{}, transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
	}}
}

// Add serves the backends named KIND:anything.
func (g *Gateway) Add(kind string, route Route) { g.AddVia(kind, route, g.transport) }

// AddVia is Add for a route with a transport of its own.
func (g *Gateway) AddVia(kind string, route Route, via http.RoundTripper) {
	g.routes[kind], g.via[kind] = route, via
}

// Forward answers the request of that name.
func (g *Gateway) Forward(ctx context.Context, request Request, files wire.Files) (failure, wire.Files, error) {
	defer files.Close()
	kind, name, _ := strings.Cut(request.Backend, ":")
	route := g.routes[kind]
	if route == nil || !isOnePipe(files) {
		return failure{}, nil, fmt.Errorf("the gateway has no backend %q", request.Backend)
	}
	outbound, secrets, err := route(name, request)
	if err != nil {
		return failure{}, nil, err
	}
	return describe(relay(g.via[kind], outbound.WithContext(ctx), secrets, files[0]), secrets), nil, nil
}

// isOnePipe keeps the agent from having the supervisor write to a file or device.
func isOnePipe(files wire.Files) bool {
	if len(files) != 1 {
		return false
	}
	info, err := files[0].Stat()
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}

// relay uses the transport directly, which follows no redirect: the key goes to one URL.
func relay(via http.RoundTripper, outbound *http.Request, secrets []string, to io.Writer) error {
	hasSecret := slices.ContainsFunc(secrets, func(secret string) bool { return secret != "" })
	if hasSecret {
		// The transport unpacks gzip, for the redactor to read, only if it has asked for it itself.
		outbound.Header.Del("Accept-Encoding")
	}
	response, err := via.RoundTrip(outbound)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var content io.Reader = response.Body
	if encoding := response.Header.Get("Content-Encoding"); hasSecret && encoding != "" && !strings.EqualFold(encoding, "identity") {
		withheld := fmt.Errorf("the answer is withheld: its encoding (%.20s) was not asked for, and could hide the key", redact(encoding, secrets))
		if response.StatusCode/100 == 2 {
			return withheld
		}
		content = strings.NewReader(withheld.Error())
	}
	header := http.Header{}
	for _, name := range []string{"Content-Type", "Location", "Retry-After", "Retry-After-Ms", "Mcp-Session-Id"} {
		if value := response.Header.Get(name); value != "" {
			header.Set(name, redact(value, secrets))
		}
	}
	if err := json.NewEncoder(to).Encode(head{response.StatusCode, header}); err != nil {
		return err
	}
	if response.StatusCode/100 == 2 {
		secrets = unguessable(secrets)
	}
	body := newRedactor(to, secrets)
	if _, err := io.CopyBuffer(body, content, make([]byte, 8<<10)); err != nil {
		return err
	}
	return body.Close()
}

func describe(err error, secrets []string) failure {
	if err == nil {
		return failure{}
	}
	network, isNetwork := errors.AsType[*net.OpError](err)
	broken := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case broken:
		err = errors.New("the connection was closed early")
	case isNetwork:
		err = network.Err
	}
	return failure{redact(err.Error(), secrets), isNetwork && (network.Op == "dial" || network.Op == "proxyconnect")}
}
