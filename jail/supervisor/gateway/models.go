package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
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
		Protocol: e.Protocol(),
		Model:    cmp.Or(e.Model, e.Provider.Model),
		KeyFrom:  cmp.Or(e.KeyFrom, e.HeadersFrom),
		BaseFrom: cmp.Or(e.BaseFrom, e.Provider.BaseVar),
	}, nil
}

// modelURL lists all that a key may be used for: not a provider's files, billing or admin.
func modelURL(e providers.Endpoint, request protocol.HTTPRequest) (*url.URL, error) {
	target, err := e.URL()
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodPost && e.Provider.Has(providers.ModelInPath) && isModelPath(request.Path) {
		target.Path = strings.TrimSuffix(target.Path, "/endpoints/openapi") + "/publishers/anthropic/models" + request.Path
		return target, nil
	}
	switch request.Method + " " + request.Path {
	case "POST /chat/completions", "POST /responses", "POST /embeddings":
	case "POST /messages":
		// Who serves both vendors' wires keeps them side by side.
		if above, found := strings.CutSuffix(target.Path, "/openai/v1"); found {
			target.Path = above + "/anthropic/v1"
		}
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

// isModelPath reports whether a path is /MODEL:METHOD, for one of the two methods that answer a prompt.
func isModelPath(path string) bool {
	model, method, _ := strings.Cut(path, ":")
	return strings.TrimRight(model, "abcdefghijklmnopqrstuvwxyz0123456789-.@") == "/" && (method == "rawPredict" || method == "streamRawPredict")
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
	if _, err := hex.DecodeString(request.Session); err == nil && request.Session != "" && e.Provider.SessionHeader != "" {
		header.Set(e.Provider.SessionHeader, request.Session)
	}
	// This is not sent. It lets net/http dial again when the server has dropped a
	// kept connection, as llama.cpp does after a stream.
	header["Idempotency-Key"] = nil
	if e.Provider.Messages != "" && request.Path == "/messages" {
		e.Provider.Protocol, e.Provider.KeyHeader = providers.AnthropicMessages, e.Provider.MessagesKeyHeader
	}
	if e.Provider.Protocol == providers.AnthropicMessages {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	if password, _ := target.User.Password(); target.User != nil {
		outbound.SetBasicAuth(target.User.Username(), password)
	}
	addKey(header, e)
	own, _ := providers.ParseHeaders(e.Headers) // find has checked them
	maps.Copy(header, own)
	return outbound, slices.Concat(secrets, providers.HeaderSecrets(e.Headers), p.replacedKeys()), nil
}

// addKey sends what a command has printed in both ways, as it may be a key or a token. A JWT is a token.
func addKey(header http.Header, e providers.Endpoint) {
	if e.Key == "" {
		return
	}
	isToken := e.Provider.KeyHeader == "" || e.KeyFrom != "" && e.KeyFrom == e.Provider.TokenVar || e.KeyCommand != "" && strings.HasPrefix(e.Key, "eyJ")
	if !isToken {
		header.Set(e.Provider.KeyHeader, e.Key)
	}
	if isToken || e.KeyCommand != "" {
		header.Set("Authorization", "Bearer "+e.Key)
	}
}
