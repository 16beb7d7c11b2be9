package catalog

// Rates are dollars for a million tokens.
type Rates struct{ Input, Output, CacheRead, CacheWrite float64 }

// IsRate reports whether a number can be one of the Rates.
func IsRate(dollars float64) bool { return dollars >= 0 && dollars <= 1e6 }

// Price is a model's list price.
type Price struct {
	Known bool
	Rates
	// Long holds for the whole of a request whose prompt has more than LongAbove tokens, if that is set.
	Long      Rates
	LongAbove int
}

// Tokens are those of one request. Prompt includes the cache's.
type Tokens struct{ Prompt, CacheRead, CacheWrite, Output int }

// Cost is in dollars.
func (p Price) Cost(t Tokens) float64 {
	rates := p.Rates
	if p.LongAbove > 0 && t.Prompt > p.LongAbove {
		rates = p.Long
	}
	fresh := max(0, t.Prompt-t.CacheRead-t.CacheWrite)
	return (float64(fresh)*rates.Input + float64(t.CacheRead)*rates.CacheRead +
		float64(t.CacheWrite)*rates.CacheWrite + float64(t.Output)*rates.Output) / 1e6
}
