package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"nullray/jail/protocol"
	"nullray/profiles/extensions"
	"nullray/profiles/providers"
)

// Describe answers protocol.DescribeProvider.
func (p *Providers) Describe(_ context.Context, id string) (protocol.ProviderInfo, error) {
	e, err := p.find(id)
	if err != nil {
		return protocol.ProviderInfo{}, err
	}
	base, err := e.URL()
	if err != nil {
		return protocol.ProviderInfo{}, err
	}
	address, _ := netip.ParseAddr(base.Hostname())
	return protocol.ProviderInfo{
		// Some proxies keep a token in the path, so only the origin is told.
		Where:    base.Scheme + "://" + base.Host,
		Loopback: address.IsLoopback() || base.Hostname() == "localhost",
		Model:    cmp.Or(e.Model, e.Provider.Model),
		KeyFrom:  e.KeyFrom,
		BaseFrom: cmp.Or(e.BaseFrom, e.Provider.BaseVar),
	}, nil
}

// modelURL lists all that a key may be used for: not a provider's files, billing or admin.
func modelURL(e providers.Endpoint, request protocol.HTTPRequest) (*url.URL, error) {
	target, err := e.URL()
	if err != nil {
		return nil, err
	}
	switch request.Method + " " + request.Path {
	case "POST /chat/completions", "POST /messages", "POST /responses", "POST /embeddings":
	case "GET /models":
		if e.Provider.Protocol == providers.AnthropicMessages && target.RawQuery == "" {
			target.RawQuery = "limit=1000"
		}
	case "GET /props", "GET /api/version", "POST /api/chat":
		if e.Provider.Local {
			target.Path = strings.TrimSuffix(target.Path, "/v1")
			break
		}
		fallthrough
	default:
		return nil, fmt.Errorf("the gateway does not forward %s %q", request.Method, request.Path)
	}
	target.Path += request.Path
	return target, nil
}

// Route is the Route to a provider. It takes no header from the agent.
func (p *Providers) Route(request protocol.HTTPRequest) (*http.Request, []string, error) {
	e, err := p.find(request.To)
	if err != nil {
		return nil, nil, err
	}
	target, err := modelURL(e, request)
	if err != nil {
		return nil, nil, err
	}
	outbound, err := http.NewRequest(request.Method, target.String(), bytes.NewReader(request.Body))
	if err != nil {
		return nil, nil, fmt.Errorf("%s is not a usable URL", e.BaseFrom)
	}
	header, secrets := outbound.Header, append(extensions.URLSecrets(target), e.Key)
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "nullray")
	// This is not sent. It lets net/http dial again when the server has dropped a
	// kept connection, as llama.cpp does after a stream.
	header["Idempotency-Key"] = nil
	if e.Provider.Messages != "" && request.Path == "/messages" {
		e.Provider.Protocol, e.Provider.KeyHeader = providers.AnthropicMessages, "X-Api-Key"
	}
	if e.Provider.Protocol == providers.AnthropicMessages {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	if password, _ := target.User.Password(); target.User != nil {
		outbound.SetBasicAuth(target.User.Username(), password)
	}
	switch {
	case e.Key == "":
	case e.Provider.KeyHeader != "":
		header.Set(e.Provider.KeyHeader, e.Key)
	default:
		header.Set("Authorization", "Bearer "+e.Key)
	}
	return outbound, secrets, nil
}
