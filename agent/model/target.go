package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"nullray/agent/model/catalog"
	"nullray/jail/protocol"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// server is a provider that the supervisor has said can be used.
type server struct {
	*pool
	provider providers.Provider
	info     protocol.ProviderInfo
}

// target is one model on a server.
type target struct {
	server
	ref     setting.ModelRef
	dialect dialect
	// facts change once, when the provider's list has been read, which closes listed.
	facts     atomic.Pointer[catalog.Model]
	overrides string
	listing   sync.Once
	listed    chan struct{}
	reached   atomic.Bool

	state        sync.Mutex
	refused      []string // optional fields that the model has turned down
	outputCap    int      // as the model has stated it in a refusal
	histories    []*history
	lastFrame    *frame
	stale        map[string]bool // signed reasoning that the model no longer takes back
	scaled       map[*byte]Media // images as they are sent, by their first byte
	warned       bool
	parkedUntil  time.Time
	toolsInWords bool
}

func (p *pool) known(ref setting.ModelRef) *target {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.targets[ref]
}

func (p *pool) server(ctx context.Context, id string) (server, error) {
	provider, _ := providers.Find(id)
	info, err := protocol.DescribeProvider.Call(ctx, p.supervisor, id)
	provider.Protocol = info.Protocol
	return server{p, provider, info}, err
}

// target waits for a server that is still loading its model, as a request would.
func (c *Client) target(ctx context.Context, ref setting.ModelRef) (t *target, err error) {
	if known := c.known(ref); known != nil {
		return known, nil
	}
	err = retry(ctx, patienceIn(c.settings()).hurried(), new(atomic.Bool), func(string) {}, func() error {
		t, err = c.newTarget(ctx, ref)
		return err
	})
	return t, err
}

func (c *Client) newTarget(ctx context.Context, ref setting.ModelRef) (*target, error) {
	s, err := c.server(ctx, ref.Provider)
	if err != nil {
		return nil, err
	}
	t := &target{server: s, ref: ref, overrides: setting.Catalog.In(c.settings()), listed: make(chan struct{})}
	t.ref.Model = catalog.Resolve(ref.Provider, cmp.Or(ref.Model, s.info.Model))
	if t.ref.Model == "" {
		t.ref.Model, err = s.firstModel(ctx)
		if err != nil {
			return nil, err
		}
	}
	if err := c.settings().Bounds.Permit(setting.Model.Entry, t.ref.Model); err != nil {
		return nil, err
	}
	t.provider = rowFor(s.provider, t.ref.Model)
	t.dialect, err = t.pickDialect(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.learn(catalog.Model{}); err != nil {
		return nil, err
	}
	if err := t.readProps(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t = cmp.Or(c.targets[t.ref], t)
	c.targets[ref], c.targets[t.ref] = t, t
	return t, nil
}

func (s server) pickDialect(ctx context.Context) (dialect, error) {
	switch {
	case s.provider.Protocol == providers.AnthropicMessages:
		return anthropic{}, nil
	case s.provider.Protocol == providers.OpenAIResponses:
		return responses{}, nil
	case s.provider.Has(providers.KeepAlive):
		// Only Ollama's own API sets the context, but a proxy in front may pass /v1 alone.
		about, err := s.get(ctx, "/api/version")
		if about.Get("version").Exists() {
			return ollama{}, nil
		}
		return chat{}, unlessAnswered(err)
	}
	return chat{}, nil
}

// Models lists the provider's models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	s, err := c.server(ctx, c.Ref().Provider)
	if err != nil {
		return nil, err
	}
	names, err := s.models(ctx)
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

func (s server) models(ctx context.Context) ([]string, error) {
	list, err := s.get(ctx, "/models")
	return Names(list.Raw), err
}

func (s server) firstModel(ctx context.Context) (string, error) {
	if !s.provider.KeyOptional {
		return "", fmt.Errorf("%s has no default model; set NULLRAY_MODEL to one from --list-models", s.provider.ID)
	}
	names, err := s.models(ctx)
	if failed, ok := errors.AsType[*Error](err); err != nil && (!ok || failed.Status != http.StatusNotFound) {
		return "", err
	}
	if name := ChatModel(names); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("%s at %s lists no chat model; load one there, or set NULLRAY_MODEL", s.provider.ID, s.info.Where)
}

func (s server) get(ctx context.Context, path string) (gjson.Result, error) {
	const patience = 20 * time.Second
	return s.fetch(ctx, protocol.HTTPRequest{Method: http.MethodGet, Path: path}, patience)
}

func (t *target) locked(do func()) {
	t.state.Lock()
	defer t.state.Unlock()
	do()
}

// park sends the next minute's requests straight to the fallbacks. t may be nil.
func (t *target) park() {
	if t != nil {
		t.locked(func() { t.parkedUntil = time.Now().Add(time.Minute) })
	}
}

func (t *target) isParked() (parked bool) {
	t.locked(func() { parked = time.Now().Before(t.parkedUntil) })
	return parked
}

// rowFor gives a provider's row as it holds for one model.
func rowFor(p providers.Provider, model string) providers.Provider {
	listed := func(parts string) bool {
		return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return strings.Contains(model+"$", part) })
	}
	if listed(p.Messages) {
		p.Protocol = providers.AnthropicMessages
	} else if listed(p.Responses) {
		p.Protocol = providers.OpenAIResponses
	}
	return p
}
