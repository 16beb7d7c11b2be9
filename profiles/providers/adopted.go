package providers

import (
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
}

// Fill completes what the user has set for a provider, and says what it took from
// where. A key and its endpoint come together or not at all, so the user's key never
// goes to a foreign URL, nor a foreign key to the user's.
func (f Found) Fill(own Endpoint) (filled Endpoint, taken []string) {
	configs := slices.DeleteFunc(slices.Clone(f.Configs), func(c Foreign) bool { return c.Provider.ID != own.Provider.ID })
	for _, c := range configs {
		if own.Key != "" || c.Key == "" || own.Base != "" && !SameBase(own, c.Endpoint) {
			continue
		}
		what := "key"
		if own.Base == "" && c.Base != "" {
			own.Base, own.BaseFrom, what = c.Base, c.BaseFrom, "endpoint and key"
		}
		if own.Model == "" && c.Model != "" {
			own.Model, what = c.Model, "model, "+what
		}
		own.Provider, own.Key, own.KeyFrom = c.Provider, c.Key, c.KeyFrom
		taken = append(taken, c.credit(strings.Replace(what, "model, key", "model and key", 1)))
	}
	for _, c := range configs {
		if own.Model == "" && c.Model != "" && SameBase(own, c.Endpoint) {
			own.Model, taken = c.Model, append(taken, c.credit("model"))
		}
	}
	return own, taken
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
