package providers

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// Endpoint is where a provider is, and its key. It stays in the supervisor.
type Endpoint struct {
	Provider Provider
	// Base is the URL as it was written; empty is the provider's own.
	Base, Key, Model string
	// Headers go with each request: see ParseHeaders. KeyCommand prints the key.
	Headers, KeyCommand string
	// BaseFrom, KeyFrom and HeadersFrom name the variable or file, for messages. Withheld names one that is for another address.
	BaseFrom, KeyFrom, HeadersFrom, Withheld string
}

// URL completes and checks the base. Errors never quote it, as it may hold a password.
func (e Endpoint) URL() (*url.URL, error) {
	p := e.Provider
	text := cmp.Or(e.Base, p.Base)
	if text == "" {
		return nil, fmt.Errorf("%s needs an endpoint; set %s", p.ID, p.BaseVar)
	}
	if len(p.RegionVars) > 0 && strings.Contains(text, "{region}") {
		return nil, fmt.Errorf("%s needs a region; set %s to its id", p.ID, p.RegionVars[0])
	}
	hostOnly := p.Local && !strings.Contains(text, "://")
	if hostOnly {
		text = "http://" + text
	}
	base, err := url.Parse(text)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL; write it as https://host/v1, or http://localhost:PORT", e.BaseFrom)
	}
	if hostOnly {
		usual, _ := url.Parse(p.Base)
		base.Host = net.JoinHostPort(cmp.Or(base.Hostname(), usual.Hostname()), cmp.Or(base.Port(), usual.Port()))
	}
	base.Path, base.RawPath, base.Fragment = e.completePath(base.Path, base.Query().Get("api-version")), "", ""
	if len(p.ProjectVars) > 0 && strings.Contains(base.Path, "{project}") {
		return nil, fmt.Errorf("%s needs a project; set %s to its id", p.ID, p.ProjectVars[0])
	}
	return base, nil
}

func (e Endpoint) completePath(path, apiVersion string) string {
	path = strings.TrimRight(path, "/")
	for _, pasted := range []string{"/chat/completions", "/responses", "/messages"} {
		if base, found := strings.CutSuffix(path, pasted); found {
			return base
		}
	}
	switch {
	case (path == "" || path == "/openai") && e.Provider.BasePath == "/openai/v1" && strings.HasPrefix(apiVersion, "20"):
		return "/openai" // Azure takes a dated version only without /v1
	case path == "" || path+"/v1" == e.Provider.BasePath:
		return cmp.Or(e.Provider.BasePath, "/v1")
	case e.Provider.Protocol == AnthropicMessages && !strings.HasSuffix(path, "/v1"):
		// Anthropic's own clients add /v1 to any base, and proxies are written for them.
		return path + "/v1"
	}
	return path
}

// Protocol is the wire that is spoken there, unless the model decides it.
func (e Endpoint) Protocol() Protocol {
	if e.Provider.Has(ChatByEndpoint) && (strings.Contains(e.Base, "/chat/completions") || strings.Contains(e.Base, "/deployments/")) {
		return ChatCompletions
	}
	return e.Provider.Protocol
}

// Deployment is the model that an address from Azure's portal names, if it is one.
func (e Endpoint) Deployment() string {
	_, name, _ := strings.Cut(e.Base, "/openai/deployments/")
	if end := strings.IndexAny(name, "/?#"); end >= 0 {
		return name[:end]
	}
	return name
}

// HasCredentials counts the headers too, if they are for a gateway: it may want no other key.
func (e Endpoint) HasCredentials() bool {
	return e.Key != "" || e.KeyCommand != "" || e.Headers != "" && e.Base != ""
}

// Check says what keeps the endpoint from being used.
func (e Endpoint) Check() error {
	if _, err := e.URL(); err != nil {
		return err
	}
	if _, err := ParseHeaders(e.Headers); err != nil {
		return fmt.Errorf("%s: %w", e.HeadersFrom, err)
	}
	if !e.HasCredentials() && !e.Provider.KeyOptional {
		return fmt.Errorf("%s needs a key; set %s", e.Provider.ID, e.Provider.KeyVars[0])
	}
	if strings.ContainsFunc(e.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fmt.Errorf("the key in %s has a line break or another stray character; copy it again", e.KeyFrom)
	}
	return nil
}
