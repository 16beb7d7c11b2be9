package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"nullray/profiles"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Providers knows each provider's endpoint and key.
type Providers struct {
	settings *setting.Settings
	foreign  providers.Found
	// RunKeyCommand gives what the user's command prints.
	RunKeyCommand func(ctx context.Context, command string) (string, error)
	renewing      sync.Mutex

	mu     sync.Mutex
	own    []providers.Endpoint
	chosen setting.ModelRef // what the agent has found, or /setup has stored
	// replaced are the key command's earlier keys, which may still be valid.
	replaced []string
	draft    *providers.Endpoint // the answers of a /setup that is under way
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
	if p.draft != nil && id == p.draft.Provider.ID {
		return *p.draft, p.check(*p.draft)
	}
	own := p.ownEndpoint(id)
	if own == nil {
		cause := cmp.Or(strings.Join(p.foreign.Logins, "; "), "no provider is set")
		if len(p.foreign.Skipped) > 0 {
			cause += " (not adopted: " + p.foreign.Skipped[0] + ")"
		}
		return providers.Endpoint{}, fmt.Errorf("%s; use /setup in the REPL, or put two lines such as "+
			"NULLRAY_PROVIDER=openai and OPENAI_API_KEY=... in the environment or in %s", cause, p.settings.Dirs.EnvFile())
	}
	endpoint, _ := p.foreign.Fill(*own)
	// The key may be a company's, which the vendor must not get, and the code with it.
	if file := p.foreign.Diverted[own.KeyFrom]; file != "" && endpoint.Base == "" && p.settings.Values[setting.ProviderID.Name].Source <= setting.Adopted {
		return endpoint, fmt.Errorf("%s sends %s to an endpoint of its own; put that in %s, or set %s=%s for the vendor itself",
			file, own.KeyFrom, cmp.Or(own.Provider.BaseVar, setting.BaseURL.Name), setting.ProviderID.Name, id)
	}
	return endpoint, p.check(endpoint)
}

// check holds an endpoint to the administrator's policy, wherever it came from.
func (p *Providers) check(e providers.Endpoint) error {
	bounds := p.settings.Bounds
	if err := cmp.Or(bounds.Permit(setting.ProviderID.Entry, e.Provider.ID), e.Check()); err != nil {
		return err
	}
	address, err := e.URL()
	if err != nil {
		return err
	}
	return bounds.PermitEndpoint(address)
}

// Renew runs the key command, at the first request and when its key has been refused.
func (p *Providers) Renew(ctx context.Context, id string, refused []string) (bool, error) {
	e, _ := p.find(id)
	if e.KeyCommand == "" {
		return false, nil
	}
	p.renewing.Lock()
	defer p.renewing.Unlock()
	e, _ = p.find(id) // another request may have renewed it meanwhile
	if e.Key != "" && !slices.Contains(refused, e.Key) {
		return true, nil
	}
	key, err := p.RunKeyCommand(ctx, e.KeyCommand)
	if err != nil {
		return false, fmt.Errorf("%s: %w", setting.KeyCommand.Name, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.ownEndpoint(id); own.KeyCommand == e.KeyCommand { // unless /setup has replaced it
		p.replaced, own.Key = append(p.replaced, own.Key), key
	}
	return key != e.Key, nil
}

func (p *Providers) replacedKeys() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.replaced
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
	keepModel := own.Model == setting.Model.In(s)
	p.settings = s.WithModel(setting.ModelRef{Provider: id, Model: cmp.Or(endpoint.Model, endpoint.Provider.Model)}, keepModel)
	if own.Withheld != "" {
		return p.settings, own.Withheld + " is not used: the env file has it for another endpoint; export it if it is for this one too"
	}
	if file := p.foreign.Diverted[own.KeyFrom]; file != "" && endpoint.Base == "" && explicit {
		return p.settings, fmt.Sprintf("%s goes to %s itself, not to the endpoint in %s; to use that, put it in %s",
			own.KeyFrom, id, file, cmp.Or(own.Provider.BaseVar, setting.BaseURL.Name))
	}
	if len(taken) > 0 {
		return p.settings, fmt.Sprintf("adopted for %s: %s; --no-adopt turns this off", id, strings.Join(taken, ", and "))
	}
	return p.settings, ""
}

// Unplaced says so if headers or a key command are set, and it is not known for which provider.
func (p *Providers) Unplaced() string {
	e := p.ownEndpoint(providers.Compatible)
	if e.Base != "" || e.Headers == "" && e.KeyCommand == "" {
		return ""
	}
	return cmp.Or(e.HeadersFrom, e.KeyFrom) + " is not used; set NULLRAY_PROVIDER to the provider that it is for"
}

// pick prefers the user's endpoint, then an exported key, then another tool's
// config. With none of them, the agent looks for a local server.
func (p *Providers) pick() string {
	if p.settings.Has(setting.BaseURL.Entry) {
		return providers.Compatible
	}
	var usable []providers.Provider
	for _, e := range p.own {
		if e.HasCredentials() && !e.Provider.KeyOptional && p.settings.Bounds.Permit(setting.ProviderID.Entry, e.Provider.ID) == nil {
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
