package plan

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"nullray/agent/internal/phrase"
)

// Budget is the most that building a plan may take. Zero is no limit.
type Budget struct {
	Steps, Calls, Tokens int
	Time                 time.Duration
	CostUSD              float64
}

func (b Budget) String() string {
	var limits []string
	for _, limit := range [...]struct {
		set  bool
		text string
	}{
		{b.Steps > 0, phrase.Count(b.Steps, "step")}, {b.Calls > 0, phrase.Count(b.Calls, "tool call")}, {b.Tokens > 0, phrase.Count(b.Tokens, "token")},
		{b.Time > 0, b.Time.String()}, {b.CostUSD > 0, fmt.Sprintf("$%g", b.CostUSD)},
	} {
		if limit.set {
			limits = append(limits, limit.text)
		}
	}
	return strings.Join(limits, ", ")
}

// A limit is "20 steps", "max steps: 20" or "$2". Of a range, the upper end counts.
var limitPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		amount = `(?:[\d.,]+k?\s*(?:-|–|to)\s*\$?)?(\d+(?:[,_]\d{3})*(?:\.\d+)?) ?(k|m|million)?`
		unit   = `(steps?|turns?|iterations?|requests?|calls?|tokens?|seconds?|secs?|minutes?|mins?|hours?|hrs?|usd|dollars?|[smh])`
		filler = `(?:(?:agent|model|tool|total|more)[ -])*`
	)
	return regexp.MustCompile(amount + `[ -]?` + filler + unit + `\b|(?:\b|_)` + unit + `\W*?[:=|][^\w\n]*(?:(?:max|at most|up to) )?` + amount + `\b|\$ ?` + amount + `\b`)
})

// hoursAndMinutes is one span, as in "1h30m" or "2 hours and 15 minutes".
var hoursAndMinutes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\d.])(\d{1,6}) ?(?:h|hrs?|hours?),? ?(?:and )?(\d\d?) ?(?:m|mins?|minutes?)\b`)
})

// rates are clauses such as "each test takes 2 seconds", which limit nothing.
var rates = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\beach (?:[^;,.)\n]|[.,]\d)*`)
})

func inMinutes(span string) string {
	m := hoursAndMinutes().FindStringSubmatch(span)
	hours, _ := strconv.Atoi(m[2])
	minutes, _ := strconv.Atoi(m[3])
	return fmt.Sprintf("%s%d minutes", m[1], 60*hours+minutes)
}

// parseBudget reads the limits in a Budget section. Where it gives one twice, as for
// each phase and for the whole, the larger counts.
func parseBudget(text string) (b Budget) {
	text = strings.NewReplacer("*", "", "`", "").Replace(strings.ToLower(text))
	text = rates().ReplaceAllString(text, "")
	text = hoursAndMinutes().ReplaceAllStringFunc(text, inMinutes)
	for _, m := range limitPattern().FindAllStringSubmatch(text, -1) {
		amount, _ := strconv.ParseFloat(strings.NewReplacer(",", "", "_", "").Replace(m[1]+m[5]+m[7]), 64)
		amount = min(amount*map[string]float64{"": 1, "k": 1e3, "m": 1e6, "million": 1e6}[m[2]+m[6]+m[8]], 1e12)
		span := func(unit time.Duration) time.Duration { return time.Duration(min(amount, 1e6) * float64(unit)) }
		switch strings.TrimSuffix(m[3]+m[4], "s") {
		case "step", "turn", "iteration", "request":
			b.Steps = max(b.Steps, int(amount))
		case "call":
			b.Calls = max(b.Calls, int(amount))
		case "token":
			b.Tokens = max(b.Tokens, int(amount))
		case "minute", "min", "m":
			b.Time = max(b.Time, span(time.Minute))
		case "hour", "hr", "h":
			b.Time = max(b.Time, span(time.Hour))
		case "usd", "dollar":
			b.CostUSD = max(b.CostUSD, amount)
		default:
			if m[7] != "" {
				b.CostUSD = max(b.CostUSD, amount)
			} else {
				b.Time = max(b.Time, span(time.Second))
			}
		}
	}
	return b
}
