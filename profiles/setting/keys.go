package setting

import (
	"slices"

	"nullray/profiles/providers"
)

// WithKeys is a copy in which these variables count as holding a provider's or search
// backend's key. No profile or setting passes them to a command.
func (s *Settings) WithKeys(names ...string) *Settings {
	changed := *s
	changed.keys = slices.Concat(s.keys, names)
	return &changed
}

// IsKey reports whether a variable is secret, or has the value of one that holds a key.
func (s *Settings) IsKey(name string) bool {
	isSecretSetting := slices.ContainsFunc(table, func(e *Entry) bool { return e.Secret && e.Name == name })
	return isSecretSetting || slices.Contains(s.headerValues(), s.Var(name)) ||
		slices.ContainsFunc(append(providers.KeyVariables(), s.keys...), func(key string) bool { return s.Var(key) == s.Var(name) })
}

// KeyValues are the keys of providers and search backends, less placeholders such as "none".
func (s *Settings) KeyValues() (values []string) {
	values = s.headerValues()
	for _, name := range slices.Concat(providers.KeyVariables(), s.keys, []string{APIKey.Name}) {
		if len(s.Var(name)) >= shortestKey {
			values = append(values, s.Var(name))
		}
	}
	return values
}

const shortestKey = 16

// headerValues are those of the providers' headers that are long enough for a key.
func (s *Settings) headerValues() []string {
	var values []string
	for _, name := range append(providers.HeaderVariables(), Headers.Name) {
		values = append(values, providers.HeaderSecrets(s.Var(name))...)
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestKey })
}

// WithProviderKeysOnly is a copy in which only the providers' own variables count as keys.
func (s *Settings) WithProviderKeysOnly() *Settings {
	changed := *s
	changed.keys = nil
	return &changed
}
