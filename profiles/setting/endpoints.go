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
	owners := map[string]string{}
	for _, e := range []*Entry{BaseURL.Entry, APIKey.Entry, KeyCommand.Entry, Headers.Entry, Model.Entry} {
		owners[e.Name] = s.owner(e, environ)
	}
	for _, name := range []string{KeyCommand.Name, Headers.Name} {
		if owners[name] == providers.Compatible && !s.Has(BaseURL.Entry) {
			owners[name] = s.soleProvider()
		}
	}
	var endpoints []providers.Endpoint
	for _, p := range providers.All() {
		endpoints = append(endpoints, s.endpoint(p, owners))
	}
	return endpoints
}

// endpoint takes the provider's own variables, and the general ones that owners gives to it.
func (s *Settings) endpoint(p providers.Provider, owners map[string]string) providers.Endpoint {
	owned := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return owners[name] != p.ID })
	}
	e := providers.Endpoint{Provider: p.Located(s.Var)}
	e.BaseFrom, e.Base = s.strongest(append(owned(BaseURL.Name), p.BaseVar))
	keyVars := p.KeyVars
	switch {
	case p.ID == providers.Compatible && (owners[APIKey.Name] != owners[BaseURL.Name] || !s.Has(BaseURL.Entry)):
		keyVars = nil
	case e.Base != "" && p.TokenVar != "":
		keyVars = append([]string{p.TokenVar}, keyVars...) // the key beside a gateway's token is the vendor's
	}
	e.KeyFrom, e.Key = s.strongest(append(owned(APIKey.Name, KeyCommand.Name), keyVars...))
	if e.KeyFrom == KeyCommand.Name {
		e.Key, e.KeyCommand = "", e.Key
	}
	for _, name := range append([]string{p.HeadersVar}, owned(Headers.Name)...) {
		if s.Var(name) != "" {
			e.Headers, e.HeadersFrom = strings.TrimSpace(e.Headers+"\n"+s.Var(name)), cmp.Or(e.HeadersFrom, name)
		}
	}
	if hasNoDefault := p.Model == "" && !p.Local; p.ID == owners[Model.Name] || p.ID == ProviderID.In(s) && hasNoDefault {
		e.Model = Model.In(s)
	}
	e.Model = cmp.Or(e.Model, strings.TrimSuffix(s.Var(p.ModelVar), "[1m]"))
	return e
}

// soleProvider is the hosted provider whose key or endpoint is set, if there is just one.
func (s *Settings) soleProvider() string {
	set := slices.DeleteFunc(providers.All(), func(p providers.Provider) bool {
		name, _ := s.strongest(append([]string{p.BaseVar}, p.KeyVars...))
		return name == "" || p.KeyOptional
	})
	if len(set) != 1 {
		return providers.Compatible
	}
	return set[0].ID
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
