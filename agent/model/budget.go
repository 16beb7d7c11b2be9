package model

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"nullray/profiles/setting"
)

var (
	// ErrOverBudget refuses a request of a run that has spent what the user allows.
	ErrOverBudget = errors.New("stopped, unfinished")
	errNoPrice    = errors.New("--max-cost cannot be held")
)

// budget counts what all the clients of a run have spent. Every request passes it, so no feature can forget to.
type budget struct {
	mu    sync.Mutex
	spent Usage
	// unpriced is set once a hosted model has answered at an unknown cost.
	unpriced bool
	refusal  error
}

// ShareBudget has this client count against the other's limits.
func (c *Client) ShareBudget(other *Client) { c.budget = other.budget }

// OverBudget is why a request was refused, if one was, in any conversation of the run.
func (c *Client) OverBudget() error {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.budget.refusal
}

// Spent is what all the conversations of the run have used, as the limits count it.
func (c *Client) Spent() Usage {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	spent := c.budget.spent
	spent.CostKnown = spent.CostKnown && !c.budget.unpriced
	return spent
}

func (b *budget) admit(settings *setting.Settings) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	cost, tokens := setting.MaxCost.In(settings), setting.MaxTotalTokens.In(settings)
	switch {
	case cost > 0 && b.spent.CostUSD >= cost:
		b.refusal = fmt.Errorf("%w: the run has cost %s, and --max-cost is %g", ErrOverBudget, b.spent.Cost(), cost)
	case tokens > 0 && b.spent.Total() >= tokens:
		b.refusal = fmt.Errorf("%w: the run has used %d tokens, and --max-total-tokens is %d", ErrOverBudget, b.spent.Total(), tokens)
	}
	return b.refusal
}

func (b *budget) charge(usage Usage, isLocal bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent.Add(usage)
	b.unpriced = b.unpriced || usage.Total() > 0 && !usage.CostKnown && !isLocal
}

// attemptWithinBudget also counts a reply that broke off or came with no counts, since it is billed all the same.
func (q query) attemptWithinBudget(ctx context.Context, f *frame, onDelta func(Delta)) (Reply, error) {
	if q.settings.Has(setting.MaxCost.Entry) && !q.allFacts(ctx).Price.Known {
		return Reply{}, fmt.Errorf("%w: %s has no known price; give it one in %s, or use --max-total-tokens", errNoPrice, q.ref, setting.Catalog.Name)
	}
	if err := q.budget.admit(q.settings); err != nil {
		return Reply{}, err
	}
	received := 0
	reply, err := q.attempt(ctx, f, func(delta Delta) {
		received += len(delta.Text) + len(delta.Call.Arguments)
		onDelta(delta)
	})
	usage := reply.Usage
	if usage.Total() == 0 && (err == nil || received > 0) {
		const bytesPerToken = 4
		body, _ := q.encode(f)
		usage.Prompt, usage.Completion = len(body)/bytesPerToken, max(received, len(reply.Message.Content))/bytesPerToken
		usage.TokensEstimated = true
	}
	q.price(ctx, &usage)
	q.budget.charge(usage, q.provider.Local)
	return reply, err
}
