package setting

import (
	"cmp"
	"slices"
	"strings"

	"nullray/profiles/providers"
)

// Endpoints gives what the user has set for each provider, in the table's order.
// environ is the one that Load was given.
func (s *Settings) Endpoints(environ []string) []providers.Endpoint {
	baseOwner := s.owner(BaseURL.Entry, environ)
	keyOwner := s.owner(APIKey.Entry, environ)
	modelOwner := s.owner(Model.Entry, environ)
	endpoints := make([]providers.Endpoint, len(providers.All()))
	for i, p := range providers.All() {
		e := providers.Endpoint{Provider: p}
		baseVars, keyVars := []string{p.BaseVar}, p.KeyVars
		if p.ID == baseOwner {
			baseVars = []string{BaseURL.Name, p.BaseVar}
		}
		if p.ID == keyOwner {
			keyVars = append([]string{APIKey.Name}, keyVars...)
		} else if p.ID == providers.Compatible && (keyOwner != baseOwner || !s.Has(BaseURL.Entry)) {
			keyVars = nil
		}
		e.BaseFrom, e.Base = s.strongest(baseVars)
		e.KeyFrom, e.Key = s.strongest(keyVars)
		if hasNoDefault := p.Model == "" && !p.Local; p.ID == modelOwner || p.ID == ProviderID.In(s) && hasNoDefault {
			e.Model = Model.In(s)
		}
		endpoints[i] = e
	}
	return endpoints
}

// owner is the provider that a general setting was written for. When -p overrides
// the env file's provider, that file's key must not follow to the new one.
func (s *Settings) owner(e *Entry, environ []string) string {
	source := s.Values[e.Key()].Source
	if source == Unset || s.Values[ProviderID.Name].Source <= source {
		return cmp.Or(ProviderID.In(s), providers.Compatible)
	}
	if source == EnvFile {
		environ = slices.DeleteFunc(slices.Clone(environ), func(pair string) bool { return strings.HasPrefix(pair, ProviderID.Name+"=") })
	}
	// Load's checks do not matter here: what fails them has been overridden.
	if weaker, _ := Load(nil, environ); weaker != nil {
		return cmp.Or(ProviderID.In(weaker), ProviderID.In(s))
	}
	return ProviderID.In(s)
}

// strongest is the variable from the strongest source, the earlier one in a tie.
func (s *Settings) strongest(variables []string) (name, text string) {
	for _, variable := range variables {
		if s.Values[variable].Source > s.Values[name].Source {
			name = variable
		}
	}
	return name, s.Var(name)
}
