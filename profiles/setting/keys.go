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
	return isSecretSetting || slices.ContainsFunc(append(providers.KeyVariables(), s.keys...), func(key string) bool { return s.Var(key) == s.Var(name) })
}

// KeyValues are the keys of providers and search backends, less placeholders such as "none".
func (s *Settings) KeyValues() (values []string) {
	const shortest = 16
	for _, name := range slices.Concat(providers.KeyVariables(), s.keys, []string{APIKey.Name}) {
		if len(s.Var(name)) >= shortest {
			values = append(values, s.Var(name))
		}
	}
	return values
}

// WithProviderKeysOnly is a copy in which only the providers' own variables count as keys.
func (s *Settings) WithProviderKeysOnly() *Settings {
	changed := *s
	changed.keys = nil
	return &changed
}
