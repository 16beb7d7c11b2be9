package gateway

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/profiles/adopt"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Providers knows each provider's endpoint and key.
type Providers struct {
	gateway  *Gateway
	settings *setting.Settings
	foreign  adopt.Found

	mu    sync.Mutex
	own   []providers.Endpoint
	setUp setting.ModelRef // what /setup has stored in this run
}

// NewProviders reads the user's settings and the other tools' files, once: a
// command that later changes such a file changes no endpoint.
func NewProviders(g *Gateway, settings *setting.Settings, environ []string) *Providers {
	foreign := adopt.Scan(settings)
	settings.KeepFromCells(foreign.Variables...)
	return &Providers{gateway: g, settings: settings, foreign: foreign, own: settings.Endpoints(environ)}
}

// Diagnose says which model a run would use and which foreign files were skipped.
// It asks no hosted provider anything, and names no key.
func Diagnose(ctx context.Context, settings *setting.Settings, environ []string) []string {
	copied := *settings
	copied.Values = maps.Clone(settings.Values)
	p := NewProviders(New(), &copied, environ)
	if note := p.Choose(ctx); note != "" {
		return slices.Insert(p.Report(), 1, note)
	}
	return p.Report()
}

// Report is Diagnose for a run that has begun.
func (p *Providers) Report() (lines []string) {
	p.mu.Lock()
	ref := cmp.Or(p.setUp, setting.ModelRef{Provider: setting.ProviderID.In(p.settings), Model: setting.Model.In(p.settings)})
	p.mu.Unlock()
	if endpoint, err := p.Find(ref.Provider); err != nil {
		lines = append(lines, err.Error())
	} else {
		info, _ := describeEndpoint(endpoint)
		lines = append(lines, fmt.Sprintf("%s at %s, key: %s", ref, info.Where, cmp.Or(info.KeyFrom, "none")))
	}
	for _, skipped := range p.foreign.Skipped {
		lines = append(lines, "not adopted: "+skipped)
	}
	return lines
}

// Find gives a provider's endpoint, or says what it lacks.
func (p *Providers) Find(id string) (providers.Endpoint, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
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

// Choose writes the provider and the model into the settings, before the agent
// starts. It gives a line on what was adopted or found, which names no value.
func (p *Providers) Choose(ctx context.Context) (note string) {
	s := p.settings
	id, explicit := setting.ProviderID.In(s), s.Has(setting.ProviderID.Entry)
	if !explicit {
		id, note = p.pick(ctx)
	}
	own := p.ownEndpoint(id)
	if own == nil {
		return ""
	}
	if !explicit {
		own.Model = cmp.Or(setting.Model.In(s), own.Model)
	}
	endpoint, taken := p.foreign.Fill(*own)
	if own.Model == "" {
		// It may have been written for a provider that a flag has overridden.
		delete(s.Values, setting.Model.Name)
	}
	s.Offer(setting.ProviderID.Name, id, setting.Adopted)
	s.Offer(setting.Model.Name, cmp.Or(endpoint.Model, endpoint.Provider.Model), setting.Adopted)
	if len(taken) > 0 {
		return fmt.Sprintf("adopted for %s: %s; --no-adopt turns this off", id, strings.Join(taken, ", and "))
	}
	return note
}

// pick prefers the user's endpoint, then an exported key, then another tool's
// config, then a local server.
func (p *Providers) pick(ctx context.Context) (id, note string) {
	if p.settings.Has(setting.BaseURL.Entry) {
		return providers.Compatible, ""
	}
	var usable []providers.Provider
	for _, e := range p.own {
		if e.Key != "" && !e.Provider.KeyOptional {
			usable = append(usable, e.Provider)
		}
	}
	if len(usable) == 0 {
		for _, c := range p.foreign.Configs {
			if _, err := p.Find(c.Provider.ID); err == nil {
				usable = append(usable, c.Provider)
			}
		}
	}
	if len(usable) > 0 {
		return makerOf(setting.Model.In(p.settings), usable).ID, ""
	}
	return p.probe(ctx)
}

// makerOf is the provider whose own models are named like this one, or else the first.
func makerOf(model string, among []providers.Provider) providers.Provider {
	family, _, _ := strings.Cut(model, "-")
	at := slices.IndexFunc(among, func(p providers.Provider) bool { return strings.HasPrefix(p.Model, family+"-") })
	return among[max(at, 0)]
}

// probe asks the local servers side by side. The first in the table that lists a model wins.
func (p *Providers) probe(ctx context.Context) (id, note string) {
	if !setting.LocalProbe.In(p.settings) {
		return "", ""
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	answers := make([]chan string, len(p.own))
	for i, endpoint := range p.own {
		if endpoint.Provider.Local {
			answers[i] = make(chan string, 1)
			go func() {
				names, _ := p.gateway.ListModels(ctx, endpoint)
				answers[i] <- ChatModel(names)
			}()
		}
	}
	for i, answer := range answers {
		if answer == nil {
			continue
		}
		if model := <-answer; model != "" {
			own := &p.own[i]
			own.Model = model
			return own.Provider.ID, "found a local " + own.Provider.ID + " server; NULLRAY_LOCAL_PROBE=0 turns this off"
		}
	}
	return "", ""
}

// statusError is a provider's refusal of one of the supervisor's own requests.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

// ask makes a request of the supervisor's own.
func (g *Gateway) ask(ctx context.Context, endpoint providers.Endpoint, request Request) (string, error) {
	const mostBytes = 16 << 20
	outbound, secrets, err := modelRequest(endpoint, request)
	if err != nil {
		return "", err
	}
	response, err := g.transport.RoundTrip(outbound.WithContext(ctx))
	if err != nil {
		return "", &NetworkError{Text: describe(err, secrets).Text}
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", statusError(response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	return redact(string(body), unguessable(secrets)), err
}

// ListModels asks an endpoint for its models.
func (g *Gateway) ListModels(ctx context.Context, endpoint providers.Endpoint) ([]string, error) {
	list, err := g.ask(ctx, endpoint, Request{Method: http.MethodGet, Path: "/models"})
	return ModelNames(list), err
}
