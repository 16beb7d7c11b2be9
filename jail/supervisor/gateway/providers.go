package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"nullray/jail/protocol"
	"nullray/profiles"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Providers knows each provider's endpoint and key.
type Providers struct {
	settings *setting.Settings
	foreign  providers.Found

	mu     sync.Mutex
	own    []providers.Endpoint
	chosen setting.ModelRef    // what the agent has found, or /setup has stored
	draft  *providers.Endpoint // the answers of a /setup that is under way
}

// NewProviders reads the user's settings and the other tools' files, once: a
// command that later changes such a file changes no endpoint.
func NewProviders(settings *setting.Settings, environ []string) *Providers {
	foreign := profiles.Adopt(settings)
	settings = settings.WithKeys(foreign.Variables...)
	return &Providers{settings: settings, foreign: foreign, own: settings.Endpoints(environ)}
}

// Found takes note of the local server that the agent has found.
func (p *Providers) Found(ref setting.ModelRef) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.chosen = ref
}

// Report says which model is used and which foreign files were skipped. It names no key.
func (p *Providers) Report() (lines []string) {
	p.mu.Lock()
	ref := cmp.Or(p.chosen, setting.ModelRef{Provider: setting.ProviderID.In(p.settings), Model: setting.Model.In(p.settings)})
	p.mu.Unlock()
	if info, err := p.Describe(context.Background(), ref.Provider); err != nil {
		lines = append(lines, err.Error())
	} else {
		lines = append(lines, fmt.Sprintf("%s at %s, key: %s", ref, info.Where, cmp.Or(info.KeyFrom, "none")))
	}
	for _, skipped := range p.foreign.Skipped {
		lines = append(lines, "not adopted: "+skipped)
	}
	return lines
}

// find gives a provider's endpoint, or says what it lacks.
func (p *Providers) find(id string) (providers.Endpoint, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id == protocol.Draft && p.draft != nil {
		return *p.draft, p.draft.Check()
	}
	own := p.ownEndpoint(id)
	if own == nil {
		var skipped string
		if len(p.foreign.Skipped) > 0 {
			skipped = " (not adopted: " + p.foreign.Skipped[0] + ")"
		}
		return providers.Endpoint{}, fmt.Errorf("no provider is set%s; use /setup in the REPL, or put two lines such as "+
			"NULLRAY_PROVIDER=openai and OPENAI_API_KEY=... in the environment or in %s", skipped, p.settings.Dirs.EnvFile())
	}
	endpoint, _ := p.foreign.Fill(*own)
	return endpoint, endpoint.Check()
}

func (p *Providers) ownEndpoint(id string) *providers.Endpoint {
	if at := slices.IndexFunc(p.own, func(e providers.Endpoint) bool { return e.Provider.ID == id }); at >= 0 {
		return &p.own[at]
	}
	return nil
}

// Choose gives the settings with the provider and the model filled in, before the agent
// starts, and a line on what was adopted, which names no value.
func (p *Providers) Choose() (_ *setting.Settings, note string) {
	s := p.settings
	id, explicit := setting.ProviderID.In(s), s.Has(setting.ProviderID.Entry)
	if !explicit {
		id = p.pick()
	}
	own := p.ownEndpoint(id)
	if own == nil {
		return p.settings, ""
	}
	if !explicit {
		own.Model = cmp.Or(setting.Model.In(s), own.Model)
	}
	endpoint, taken := p.foreign.Fill(*own)
	// The user's model may have been written for a provider that a flag has overridden.
	keepModel := own.Model != ""
	p.settings = s.WithModel(setting.ModelRef{Provider: id, Model: cmp.Or(endpoint.Model, endpoint.Provider.Model)}, keepModel)
	if len(taken) > 0 {
		return p.settings, fmt.Sprintf("adopted for %s: %s; --no-adopt turns this off", id, strings.Join(taken, ", and "))
	}
	return p.settings, ""
}

// pick prefers the user's endpoint, then an exported key, then another tool's
// config. With none of them, the agent looks for a local server.
func (p *Providers) pick() string {
	if p.settings.Has(setting.BaseURL.Entry) {
		return providers.Compatible
	}
	var usable []providers.Provider
	for _, e := range p.own {
		if e.Key != "" && !e.Provider.KeyOptional {
			usable = append(usable, e.Provider)
		}
	}
	if len(usable) == 0 {
		for _, c := range p.foreign.Configs {
			if _, err := p.find(c.Provider.ID); err == nil {
				usable = append(usable, c.Provider)
			}
		}
	}
	if len(usable) == 0 {
		return ""
	}
	// The maker of a model is the provider whose own models are named like it.
	family, _, _ := strings.Cut(setting.Model.In(p.settings), "-")
	maker := slices.IndexFunc(usable, func(p providers.Provider) bool { return strings.HasPrefix(p.Model, family+"-") })
	return usable[max(maker, 0)].ID
}
