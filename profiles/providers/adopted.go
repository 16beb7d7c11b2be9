package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Foreign is one provider as another tool has it. It may have a model and no key.
type Foreign struct {
	Endpoint
	Tool string
	File string
}

// Found is what the other agents' files hold.
type Found struct {
	// Configs go by tool, and a tool's own choice comes first.
	Configs []Foreign
	// Skipped says which files or entries were left, and why. It quotes no value.
	Skipped []string
	// Variables are the ones that those files name as holding a key.
	Variables []string
	// Logins says which tools are signed in, in a way that cannot be adopted.
	Logins []string
	// Diverted has, by the variable of a user's key, the file of a tool that sends that key to an endpoint of its own.
	Diverted map[string]string
}

// Fill completes what the user has set for a provider, and says what it took from
// where. A key and its endpoint come together or not at all, so the user's key never
// goes to a foreign URL, nor a foreign key to the user's.
func (f Found) Fill(own Endpoint) (filled Endpoint, taken []string) {
	configs := slices.DeleteFunc(slices.Clone(f.Configs), func(c Foreign) bool { return c.Provider.ID != own.Provider.ID })
	for _, c := range configs {
		if !own.takes(c.Endpoint) {
			continue
		}
		what := "key"
		if own.Base == "" && c.Base != "" {
			own.Base, own.BaseFrom, what = c.Base, c.BaseFrom, "endpoint and key"
		}
		if own.Model == "" && c.Model != "" {
			own.Model, what = c.Model, "model, "+what
		}
		if own.Headers == "" {
			own.Headers, own.HeadersFrom = c.Headers, c.HeadersFrom
		}
		own.Provider, own.Key, own.KeyFrom = c.Provider, c.Key, cmp.Or(own.KeyFrom, c.KeyFrom)
		taken = append(taken, c.credit(strings.Replace(what, "model, key", "model and key", 1)))
		break
	}
	for _, c := range configs {
		if own.Model == "" && c.Model != "" && SameBase(own, c.Endpoint) {
			own.Model, taken = c.Model, append(taken, c.credit("model"))
		}
	}
	return own, taken
}

// takes reports whether the user's endpoint is completed by a foreign one's credentials.
func (e Endpoint) takes(foreign Endpoint) bool {
	switch {
	case !foreign.HasCredentials(), e.KeyCommand != "":
		return false
	case e.Key != "" && e.Base != "":
		// The same key at the same gateway needs that tool's headers too.
		return e.Key == foreign.Key && SameBase(e, foreign)
	case e.Key != "":
		// A gateway's token or an Azure key does not say where it belongs. The tool that uses that very key does.
		return e.Key == foreign.Key && (e.Provider.Base == "" || e.KeyFrom == e.Provider.TokenVar)
	case e.Base != "" || e.Headers != "" && e.Headers != foreign.Headers:
		return SameBase(e, foreign)
	}
	return true
}

func (c Foreign) credit(what string) string {
	return fmt.Sprintf("%s from %s (%s)", what, c.Tool, c.File)
}

// SameBase reports whether two endpoints are at one address.
func SameBase(a, b Endpoint) bool {
	text := func(e Endpoint) string {
		base, err := e.URL()
		if err != nil {
			return ""
		}
		return strings.Replace(base.String(), "//localhost:", "//127.0.0.1:", 1)
	}
	return text(a) != "" && text(a) == text(b)
}
