package setting

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// PolicyFile is where an administrator bounds what every user of the machine can set.
const PolicyFile = "/etc/nullray/policy.toml"

// ServersBound is the name, beside the settings', under which MCP servers are bounded.
const ServersBound = "mcp_servers"

// Bounds are what PolicyFile says. The zero value permits everything.
type Bounds struct {
	// Allow has the permitted values of each setting that it names. One that ends in * takes a prefix.
	Allow map[string][]string
	// Deny are permission rules.
	Deny []string
	// Home is $HOME, which the user can move. AccountHome is the password database's, or "" if that has no such account.
	Home, AccountHome string
}

// Limits reports whether the policy has a say in a setting.
func (b Bounds) Limits(e *Entry) bool {
	_, bounded := b.Allow[e.Name]
	return bounded
}

// Permit refuses a value that the policy does not permit. Of a list, each item counts.
func (b Bounds) Permit(e *Entry, text string) error {
	if !b.Limits(e) {
		return nil
	}
	for _, item := range e.spell(text) {
		if !slices.ContainsFunc(b.Allow[e.Name], func(permitted string) bool { return b.includes(e, permitted, item) }) {
			if !e.IsList {
				item = text
			}
			if e.Secret {
				item = "that value"
			}
			return b.refusal(e.Name, item)
		}
	}
	return nil
}

func (b Bounds) includes(e *Entry, permitted, item string) bool {
	switch e {
	case Hosts.Entry:
		bound, _ := ParseRule(permitted)
		rule, _ := ParseRule(item)
		return bound.Includes(rule)
	case ExtraRO.Entry, ExtraRW.Entry, SecretsAllow.Entry:
		return sandbox.Within(actual(b.Home, item), actual(cmp.Or(b.AccountHome, b.Home), permitted))
	}
	return hasStart(item, permitted) || slices.Contains(e.spell(permitted), item)
}

func hasStart(text, pattern string) bool {
	start, isPrefix := strings.CutSuffix(pattern, "*")
	return isPrefix && strings.HasPrefix(text, start)
}

func actual(home, path string) string {
	return sandbox.RealPath(filepath.Clean(sandbox.ExpandHome(home, path)))
}

func (b Bounds) refusal(name, what string) error {
	return fmt.Errorf("%s does not permit %s for %s, but only: %s", PolicyFile, what, name, cmp.Or(strings.Join(b.Allow[name], ", "), "nothing"))
}

// PermitEndpoint judges where a provider is reached, whichever setting or file has said so.
func (b Bounds) PermitEndpoint(endpoint *url.URL) error {
	permitted := slices.ContainsFunc(b.Allow[BaseURL.Name], func(text string) bool { return isBelow(endpoint.String(), text) })
	if b.Limits(BaseURL.Entry) && !permitted {
		return b.refusal(BaseURL.Name, endpoint.Scheme+"://"+endpoint.Host) // a path may hold a token
	}
	return nil
}

// isBelow reports whether a URL has the origin of another, and a path in its own.
func isBelow(address, base string) bool {
	inner, innerErr := url.Parse(address)
	outer, outerErr := url.Parse(base)
	return innerErr == nil && outerErr == nil && outer.Host != "" && inner.Scheme == outer.Scheme && strings.EqualFold(inner.Host, outer.Host) &&
		sandbox.Within(filepath.Clean("/"+inner.Path), filepath.Clean("/"+outer.Path))
}

// PermitServer judges an MCP server by its URL or its command line. Its name is the user's to choose.
func (b Bounds) PermitServer(what string) error {
	patterns, bounded := b.Allow[ServersBound]
	if !bounded || slices.ContainsFunc(patterns, func(pattern string) bool { return what == pattern || isBelow(what, pattern) || hasStart(what, pattern) }) {
		return nil
	}
	return b.refusal(ServersBound, "this server")
}

// Hosts gives all that may be granted to commands, or nil if the policy has no say in that.
func (b Bounds) Hosts() []Rule {
	if !b.Limits(Hosts.Entry) {
		return nil
	}
	rules, _ := Hosts.parse(strings.Join(b.Allow[Hosts.Name], ","))
	return append([]Rule{}, rules...)
}

// takePermittedDefaults gives a setting that is unset the first permitted value, if its default is not among them.
// An empty list needs no permit, and the provider and its endpoint are judged once they have been found.
func (s *Settings) takePermittedDefaults() {
	for _, e := range table {
		permitted := s.Bounds.Allow[e.Name]
		if len(permitted) == 0 || s.Has(e) || e.IsList || e == ProviderID.Entry || e == BaseURL.Entry || strings.HasSuffix(permitted[0], "*") {
			continue
		}
		usual := e.Default
		switch e {
		case Mode.Entry:
			usual = ModeIn(s)
		case Gate.Entry:
			usual = "2"
		}
		if usual == "" || s.Bounds.Permit(e, usual) != nil {
			s.offer(e.Name, permitted[0], ByPolicy)
		} else if e == Gate.Entry && s.Bounds.Permit(e, "3") != nil {
			s.offer(e.Name, usual, ByPolicy) // or yolo would raise it
		}
	}
}

func (s *Settings) checkBounds() error {
	for _, e := range table {
		if s.Has(e) && e != BaseURL.Entry {
			if err := s.Bounds.Permit(e, s.Values[e.Key()].Text); err != nil {
				return err
			}
		}
	}
	return nil
}

// CheckValue says why a text is no value of the entry's.
func (e *Entry) CheckValue(text string) error { return e.check(text) }
