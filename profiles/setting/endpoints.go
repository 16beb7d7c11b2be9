package setting

import (
	"cmp"
	"slices"
	"strings"

	"nullray/profiles/providers"
)

// Endpoints gives what the user has set for each provider, in the table's order.
// environ is the one that Load was given.
func (s *Settings) Endpoints(environ []string) (endpoints []providers.Endpoint) {
	owners := map[string]string{}
	for _, e := range []*Entry{BaseURL.Entry, APIKey.Entry, Model.Entry} {
		owners[e.Name] = cmp.Or(s.chosenBeside(e, environ), ProviderID.In(s), providers.Compatible)
	}
	// With no provider beside them, these two are for the endpoint that is set. Headers may also go with the only key.
	gateway := s.soleProvider(func(p providers.Provider) []string { return []string{p.BaseVar} })
	keyed := s.soleProvider(func(p providers.Provider) []string { return p.KeyVars })
	if s.Has(BaseURL.Entry) {
		gateway = owners[BaseURL.Name]
	}
	owners[KeyCommand.Name] = cmp.Or(s.chosenBeside(KeyCommand.Entry, environ), gateway, ProviderID.In(s), providers.Compatible)
	owners[Headers.Name] = cmp.Or(s.chosenBeside(Headers.Entry, environ), gateway, ProviderID.In(s), keyed, providers.Compatible)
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
	if s.isForAnotherEndpoint(e.KeyFrom, e) {
		e.Withheld, e.KeyFrom, e.Key = e.KeyFrom, "", ""
	} else if e.KeyFrom == KeyCommand.Name {
		e.Key, e.KeyCommand = "", e.Key
	}
	for _, name := range append([]string{p.HeadersVar}, owned(Headers.Name)...) {
		if s.isForAnotherEndpoint(name, e) {
			e.Withheld = name
		} else if s.Var(name) != "" {
			e.Headers, e.HeadersFrom = strings.TrimSpace(e.Headers+"\n"+s.Var(name)), cmp.Or(e.HeadersFrom, name)
		}
	}
	if hasNoDefault := p.Model == "" && !p.Local; p.ID == owners[Model.Name] || p.ID == ProviderID.In(s) && hasNoDefault {
		e.Model = Model.In(s)
	}
	e.Model = cmp.Or(e.Model, strings.TrimSuffix(s.Var(p.ModelVar), "[1m]"), e.Deployment())
	return e
}

// isForAnotherEndpoint reports whether a key or headers stand in the env file beside an endpoint that is not e's.
// An exported address overrides that endpoint, and must not inherit its credentials.
func (s *Settings) isForAnotherEndpoint(variable string, e providers.Endpoint) bool {
	if s.filed == nil || s.Values[variable].Source != EnvFile {
		return false
	}
	homes := slices.DeleteFunc(s.filed.Endpoints(nil), func(home providers.Endpoint) bool {
		return home.Base == "" || home.KeyFrom != variable && !strings.Contains(home.Headers, s.Var(variable))
	})
	return len(homes) > 0 && !slices.ContainsFunc(homes, func(home providers.Endpoint) bool { return home.Base == e.Base || providers.SameBase(home, e) })
}

// soleProvider is the hosted provider of which one of these variables is set, if there is just one.
func (s *Settings) soleProvider(variables func(providers.Provider) []string) string {
	set := slices.DeleteFunc(providers.All(), func(p providers.Provider) bool {
		name, _ := s.strongest(variables(p))
		return name == "" || p.KeyOptional
	})
	if len(set) != 1 {
		return ""
	}
	return set[0].ID
}

// chosenBeside is the provider that was chosen where a general setting was written, if any. When
// -p overrides the env file's provider, that file's key must not follow to the new one.
func (s *Settings) chosenBeside(e *Entry, environ []string) string {
	source := s.Values[e.Key()].Source
	if source == Unset || s.Values[ProviderID.Name].Source <= source {
		return ProviderID.In(s)
	}
	if source == EnvFile {
		environ = slices.DeleteFunc(slices.Clone(environ), func(pair string) bool { return strings.HasPrefix(pair, ProviderID.Name+"=") })
	}
	// Load's checks do not matter here: what fails them has been overridden.
	if weaker, _ := Load(nil, environ); weaker != nil {
		return ProviderID.In(weaker)
	}
	return ""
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
