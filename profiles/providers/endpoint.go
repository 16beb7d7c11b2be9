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
	// BaseFrom and KeyFrom name the variable or file, for messages.
	BaseFrom, KeyFrom string
}

// URL completes and checks the base. Errors never quote it, as it may hold a password.
func (e Endpoint) URL() (*url.URL, error) {
	p := e.Provider
	text := cmp.Or(e.Base, p.Base)
	if text == "" {
		return nil, fmt.Errorf("%s needs an endpoint; set %s", p.ID, p.BaseVar)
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
	base.Path, base.RawPath, base.Fragment = e.completePath(base.Path), "", ""
	return base, nil
}

func (e Endpoint) completePath(path string) string {
	path = strings.TrimRight(path, "/")
	for _, pasted := range []string{"/chat/completions", "/responses", "/messages"} {
		if base, found := strings.CutSuffix(path, pasted); found {
			return base
		}
	}
	switch {
	case path == "" || path+"/v1" == e.Provider.BasePath:
		return cmp.Or(e.Provider.BasePath, "/v1")
	case e.Provider.Protocol == AnthropicMessages && !strings.HasSuffix(path, "/v1"):
		// Anthropic's own clients add /v1 to any base, and proxies are written for them.
		return path + "/v1"
	}
	return path
}

// Check says what keeps the endpoint from being used.
func (e Endpoint) Check() error {
	if _, err := e.URL(); err != nil {
		return err
	}
	if e.Key == "" && !e.Provider.KeyOptional {
		return fmt.Errorf("%s needs a key; set %s", e.Provider.ID, e.Provider.KeyVars[0])
	}
	if strings.ContainsFunc(e.Key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return fmt.Errorf("the key in %s has a line break or another stray character; copy it again", e.KeyFrom)
	}
	return nil
}
