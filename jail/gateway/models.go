package gateway

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/jail/wire"
	"nullray/profiles/extensions"
	"nullray/profiles/providers"
)

// ModelBackend starts the name of a provider's backend.
const ModelBackend = "model:"

// ProviderInfo is what the agent may know of a provider. It holds no secret.
type ProviderInfo struct {
	Where    string // the endpoint, for messages
	Loopback bool
	Model    string // the one to use unless told otherwise; may be empty
	// KeyFrom and BaseFrom name what the user should change. KeyFrom is empty with no key.
	KeyFrom, BaseFrom string
}

// Describe asks about a provider by id. It fails, with the fix, if that one cannot be used.
const Describe wire.Method[string, ProviderInfo] = "gateway.describe"

// AddModels lets the agent reach the providers that find gives.
func (g *Gateway) AddModels(find func(id string) (providers.Endpoint, error)) {
	g.find = find
	g.Add(strings.TrimSuffix(ModelBackend, ":"), func(id string, request Request) (*http.Request, []string, error) {
		endpoint, err := find(id)
		if err != nil {
			return nil, nil, err
		}
		return modelRequest(endpoint, request)
	})
}

// Describe answers the request of that name.
func (g *Gateway) Describe(_ context.Context, id string) (ProviderInfo, error) {
	endpoint, err := g.find(id)
	if err != nil {
		return ProviderInfo{}, err
	}
	return describeEndpoint(endpoint)
}

func describeEndpoint(e providers.Endpoint) (ProviderInfo, error) {
	base, err := e.URL()
	if err != nil {
		return ProviderInfo{}, err
	}
	address, _ := netip.ParseAddr(base.Hostname())
	return ProviderInfo{
		// Some proxies keep a token in the path, so only the origin is told.
		Where:    base.Scheme + "://" + base.Host,
		Loopback: address.IsLoopback() || base.Hostname() == "localhost",
		Model:    cmp.Or(e.Model, e.Provider.Model),
		KeyFrom:  e.KeyFrom,
		BaseFrom: cmp.Or(e.BaseFrom, e.Provider.BaseVar),
	}, nil
}

// modelURL lists all that a key may be used for: not a provider's files, billing or admin.
func modelURL(e providers.Endpoint, request Request) (*url.URL, error) {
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

// modelRequest takes no header from the agent.
func modelRequest(e providers.Endpoint, request Request) (*http.Request, []string, error) {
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

// ModelNames reads the answer to GET /models.
func ModelNames(list string) (names []string) {
	models := gjson.Parse(list)
	if !models.IsArray() {
		models = models.Get("data")
	}
	for _, id := range models.Get("#.id").Array() {
		if id.Str != "" {
			names = append(names, id.Str)
		}
	}
	return names
}

// ChatModel is the first of the names that is not an embedding model's.
func ChatModel(names []string) string {
	for _, name := range names {
		lower := strings.ToLower(name)
		if !slices.ContainsFunc([]string{"embed", "minilm", "bge-", "rerank"}, func(mark string) bool { return strings.Contains(lower, mark) }) {
			return name
		}
	}
	return ""
}
