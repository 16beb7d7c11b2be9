package catalog

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Levels are the efforts of reasoning, from the least.
func Levels() []string { return []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"} }

// Nearest is the effort that the model takes which is closest to the one wanted, the
// higher of two. Reasoning is never turned off for one who wants some.
func (m Model) Nearest(wanted string) string {
	if len(m.Efforts) == 0 || wanted == "" {
		return wanted
	}
	levels, nearest, least := Levels(), "", math.MaxInt
	for at, level := range levels {
		distance := max(at-slices.Index(levels, wanted), slices.Index(levels, wanted)-at)
		if slices.Contains(m.Efforts, level) && (level != "none" || wanted == "none") && distance <= least {
			nearest, least = level, distance
		}
	}
	return nearest
}

func (m *Model) set(fields []string) error {
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		if err := m.setField(name, value); err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
	}
	return nil
}

func (m *Model) setField(name, value string) (err error) {
	switch name {
	case "like":
		provider, model, _ := strings.Cut(value, "/")
		if describe(provider, model) == "" {
			return errors.New("the catalogue has no such model; write it as PROVIDER/MODEL")
		}
		*m = Find(provider, model)
	case "context":
		m.Context, err = parseTokens(value)
	case "output":
		m.Output, err = parseTokens(value)
	case "price":
		m.Price = Price{Known: true}
		m.Price.Rates, err = parseRates(value)
	case "above":
		tokens, rates, _ := strings.Cut(value, ":")
		var ratesErr error
		m.Price.LongAbove, err = parseTokens(tokens)
		m.Price.Long, ratesErr = parseRates(rates)
		if err == nil {
			err = ratesErr
		}
	case "reasoning":
		m.Reasoning = Reasoning(value)
		if !slices.Contains([]Reasoning{NoReasoning, ByEffort, BySwitch, ByBudget, Adaptive}, m.Reasoning) {
			return errors.New("use none, effort, switch, budget or adaptive")
		}
	case "efforts":
		m.Efforts = strings.Split(value, ",")
		if slices.ContainsFunc(m.Efforts, func(level string) bool { return !slices.Contains(Levels(), level) }) {
			return fmt.Errorf("use some of %s", strings.Join(Levels(), ","))
		}
	case "traits":
		return m.setTraits(value)
	default:
		return errors.New("the fields are like, context, output, price, above, reasoning, efforts and traits")
	}
	return err
}

func (m *Model) setTraits(list string) error {
	traits := map[string]*bool{"thinks": &m.Thinks, "binds": &m.Binds, "echoes": &m.Echoes, "clears": &m.Clears,
		"fixed-sampling": &m.FixedSampling, "apply-patch": &m.ApplyPatch}
	for _, trait := range traits {
		*trait = false
	}
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		if traits[name] == nil {
			return errors.New("use some of thinks,binds,echoes,clears,fixed-sampling,apply-patch")
		}
		*traits[name] = true
	}
	return nil
}

// IsSize reports whether a number of tokens can be a model's context or output.
func IsSize(tokens int) bool { return tokens >= 256 && tokens <= 100_000_000 }

func parseTokens(text string) (int, error) {
	tokens, err := strconv.Atoi(text)
	if err != nil || !IsSize(tokens) {
		return 0, errors.New("give a number of tokens, from 256 to 100000000")
	}
	return tokens, nil
}

// parseRates lets the cache's two rates be left out. They are then that of the input.
func parseRates(text string) (Rates, error) {
	var rates []float64
	for part := range strings.SplitSeq(text, "/") {
		rate, err := strconv.ParseFloat(part, 64)
		if err != nil || !IsRate(rate) {
			rates = nil
			break
		}
		rates = append(rates, rate)
	}
	if len(rates) < 2 || len(rates) > 4 {
		return Rates{}, errors.New("give dollars for a million tokens, as INPUT/OUTPUT[/CACHE_READ[/CACHE_WRITE]]")
	}
	rates = append(rates, rates[0], rates[0])
	return Rates{Input: rates[0], Output: rates[1], CacheRead: rates[2], CacheWrite: rates[3]}, nil
}
