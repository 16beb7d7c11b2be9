package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"nullray/agent/model/catalog"
	"nullray/jail/wire"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Client reaches models through the supervisor's gateway. It reads the provider,
// the model and the sampling from the settings at each request.
type Client struct {
	settings func() *setting.Settings
	pinned   setting.ModelRef
	*pool
}

// pool is what the clients of a process have learnt about each model.
type pool struct {
	supervisor wire.Caller
	budget     *budget
	conceal    func(ctx context.Context, body []byte) ([]byte, error) // may be nil

	mu      sync.Mutex
	targets map[setting.ModelRef]*target
}

// NewClient makes a client. It contacts nobody until it is used.
func NewClient(supervisor wire.Caller, settings func() *setting.Settings) *Client {
	return &Client{settings: settings, pool: &pool{supervisor: supervisor, budget: &budget{}, targets: map[setting.ModelRef]*target{}}}
}

// Conceal has every request's body pass through a filter. It comes before the first request.
func (c *Client) Conceal(filter func(ctx context.Context, body []byte) ([]byte, error)) {
	c.conceal = filter
}

// For is a client of another model: MODEL, PROVIDER or PROVIDER/MODEL. Empty is this one.
func (c *Client) For(name string) *Client {
	if name == "" {
		return c
	}
	ref := setting.ParseModelRef(name)
	ref.Provider = cmp.Or(ref.Provider, c.pinned.Provider)
	return &Client{c.settings, ref, c.pool}
}

// Ref is the model that the next request goes to. Its Model is empty while a
// server's default has not been asked for.
func (c *Client) Ref() setting.ModelRef {
	ref := c.pinned
	if ref == (setting.ModelRef{}) {
		ref.Model = setting.Model.In(c.settings())
	}
	ref.Provider = cmp.Or(ref.Provider, setting.ProviderID.In(c.settings()))
	if known := c.known(ref); known != nil {
		return known.ref
	}
	ref.Model = catalog.Resolve(ref.Provider, ref.Model)
	return ref
}

// Name is "provider/model".
func (c *Client) Name() string { return c.Ref().String() }

// Local reports whether the provider is one of the local servers.
func (c *Client) Local() bool {
	provider, _ := providers.Find(c.Ref().Provider)
	return provider.Local
}

// Check says why the model cannot be used, as far as that is known without asking it.
func (c *Client) Check(ctx context.Context) error {
	_, err := c.target(ctx, c.Ref())
	return err
}

// Complete implements Completer. When the provider fails, the fallbacks are tried in order.
// Only when all have failed is one that is merely busy outwaited.
func (c *Client) Complete(ctx context.Context, request Request, onDelta func(Delta)) (reply Reply, err error) {
	if onDelta == nil {
		onDelta = func(Delta) {}
	}
	settings := c.settings()
	refs := append([]setting.ModelRef{c.Ref()}, setting.Fallbacks.In(settings)...)
	full := patienceIn(settings)
	limit := full
	if len(refs) > 1 {
		limit = full.hurried()
	}
	var failures error
	var busy *target
	for i, ref := range refs {
		t, err := c.target(ctx, ref)
		if err == nil && i+1 < len(refs) && t.isParked() {
			busy = cmp.Or(busy, t)
			continue
		}
		if err == nil {
			reply, err = t.complete(ctx, request, settings, limit, onDelta)
		}
		if err == nil || ctx.Err() != nil || isRequestsFault(err) {
			return reply, err
		}
		if failed, ok := errors.AsType[*Error](err); ok && failed.busy {
			busy = cmp.Or(busy, t)
		}
		failures = andThen(failures, err)
		if i+1 < len(refs) {
			t.park()
			onDelta(Delta{Kind: DeltaRetry, Text: fmt.Sprintf("%v; trying %s", err, refs[i+1])})
		}
	}
	if busy == nil || limit == full {
		return reply, failures
	}
	onDelta(Delta{Kind: DeltaRetry, Text: fmt.Sprintf("%v; going back to %s", failures, busy.ref)})
	return busy.complete(ctx, request, settings, full, onDelta)
}

func andThen(earlier, later error) error {
	if earlier == nil {
		return later
	}
	return fmt.Errorf("%w; then %w", earlier, later)
}

// Unpark has the next request try the model itself, though it has just failed.
func (c *Client) Unpark() {
	if t := c.known(c.Ref()); t != nil {
		t.locked(func() { t.parkedUntil = time.Time{} })
	}
}

// isRequestsFault tells errors that another provider would not cure.
func isRequestsFault(err error) bool {
	return errors.Is(err, ErrContextOverflow) || errors.Is(err, errMediaOff) || errors.Is(err, ErrOverBudget) || errors.Is(err, errNoPrice)
}

// Forget drops what is known of the providers, after their set-up has changed.
func (c *Client) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.targets)
}

// DropConversations frees the encoded conversations, when one will never be sent again.
func (c *Client) DropConversations() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.targets {
		t.locked(func() { t.histories, t.scaled = nil, nil })
	}
}
