package model

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"nullray/agent/model/catalog"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// What is known of a model comes from the catalogue, then from what its server reports,
// then from the user's own rows. The later wins.

const (
	usualWindow = 128_000
	localWindow = 32_768
)

// Facts are what is known of the model so far. It asks nobody.
func (c *Client) Facts() catalog.Model {
	ref := c.Ref()
	if t := c.known(ref); t != nil {
		return *t.facts.Load()
	}
	provider, _ := providers.Find(ref.Provider)
	// A slip in the user's rows is reported by the first request.
	facts, _ := gather(provider, cmp.Or(ref.Model, provider.Model), catalog.Model{}, setting.Catalog.In(c.settings()))
	return facts
}

// Window is the size of the model's context in tokens.
func (c *Client) Window(ctx context.Context) int {
	if size := setting.ContextSize.In(c.settings()); size > 0 {
		return size
	}
	t, err := c.target(ctx, c.Ref())
	if err != nil {
		return usualWindow
	}
	if t.provider.Local {
		return cmp.Or(t.facts.Load().Context, localWindow)
	}
	return cmp.Or(t.allFacts(ctx).Context, usualWindow)
}

func gather(provider providers.Provider, name string, reported catalog.Model, overrides string) (facts catalog.Model, err error) {
	if !provider.Local { // where a model's name is whatever its user has called it
		facts = catalog.Find(provider.ID, name)
	}
	facts.Context, facts.Output = cmp.Or(reported.Context, facts.Context), cmp.Or(reported.Output, facts.Output)
	if reported.Price.Known {
		facts.Price.Known, facts.Price.Rates = true, reported.Price.Rates
	}
	facts, err = facts.Override(overrides, provider.ID, name)
	if err != nil {
		err = fmt.Errorf("%s: %w", setting.Catalog.Name, err)
	}
	return facts, err
}

func (t *target) learn(reported catalog.Model) error {
	facts, err := gather(t.provider, t.ref.Model, reported, t.overrides)
	t.facts.Store(&facts)
	return err
}

// askForList has the provider's list of models read, once and in the background.
func (t *target) askForList() {
	const patience = 5 * time.Second
	t.listing.Do(func() {
		if t.provider.Local {
			close(t.listed)
			return
		}
		go func() {
			defer close(t.listed)
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			defer cancel()
			// Without a list the catalogue stands, and the user's rows have been checked before.
			list, _ := t.get(ctx, "/models")
			_ = t.learn(reportedIn(list, t.ref.Model))
		}()
	})
}

// allFacts waits for the provider's list.
func (t *target) allFacts(ctx context.Context) *catalog.Model {
	t.askForList()
	select {
	case <-t.listed:
	case <-ctx.Done():
	}
	return t.facts.Load()
}

// reportedIn reads a model's entry, under the names that Anthropic, OpenRouter, Groq,
// Mistral, Together and vLLM give to its fields.
func reportedIn(list gjson.Result, name string) (facts catalog.Model) {
	var entry gjson.Result
	for _, model := range entriesOf(list).Array() {
		if model.Get("id").Str == name {
			entry = model
		}
	}
	size := func(paths ...string) int {
		for _, path := range paths {
			if tokens := intAt(entry, path); catalog.IsSize(tokens) {
				return tokens
			}
		}
		return 0
	}
	facts.Context = size("max_input_tokens", "context_length", "context_window", "max_context_length", "max_model_len")
	facts.Output = size("max_output_tokens", "max_completion_tokens", "top_provider.max_completion_tokens", "max_tokens")
	facts.Price = reportedPrice(entry.Get("pricing"))
	return facts
}

// reportedPrice takes OpenRouter's dollars for a token, or Together's for a million.
func reportedPrice(pricing gjson.Result) catalog.Price {
	perToken := func(path string) float64 { return pricing.Get(path).Float() * 1e6 }
	input := cmp.Or(perToken("prompt"), pricing.Get("input").Num)
	rates := catalog.Rates{Input: input, Output: cmp.Or(perToken("completion"), pricing.Get("output").Num),
		CacheRead:  cmp.Or(perToken("input_cache_read"), pricing.Get("cached_input").Num, input),
		CacheWrite: cmp.Or(perToken("input_cache_write"), input)}
	known := input > 0 && catalog.IsRate(input) && catalog.IsRate(rates.Output) && catalog.IsRate(rates.CacheRead) && catalog.IsRate(rates.CacheWrite)
	return catalog.Price{Known: known, Rates: rates}
}

// price estimates the cost of a reply, unless the provider has given it.
func (t *target) price(ctx context.Context, usage *Usage) {
	if usage.CostKnown || usage.Total() == 0 {
		return
	}
	price := t.facts.Load().Price
	if !price.Known {
		price = t.allFacts(ctx).Price
	}
	if price.Known {
		usage.CostUSD = price.Cost(catalog.Tokens{Prompt: usage.Prompt, CacheRead: usage.Cached, CacheWrite: usage.CacheWritten, Output: usage.Completion})
		usage.CostKnown, usage.CostEstimated = true, true
	}
}
