package model

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Providers agree on no code for these causes, so their own words decide.

const overflowFix = "use /compact or /new, or a model with a larger context"

func saysTooLong(body string) bool {
	return mentions(body, "context_length", "context length", "context window", "context_window", "contextwindow", "context size", "context limit",
		"prompt is too long", "prompt too long", "prompt exceeds max length", "input is too long", "maximum prompt length",
		"maximum allowed input length", "range of input length", "input token count", "prompt token count", "reduce the length",
		"too many tokens", "exceeded model token limit", "token limit exceeded", "request_too_large", "decoded body exceeds")
}

func saysBusy(body string) bool {
	return mentions(body, "overloaded", "rate limit", "rate_limit", "ratelimit", "too many requests", "throttl", "resource_exhausted",
		"server_busy", "currently busy", "high demand", "at capacity", "slow_down", "temporarily unavailable")
}

// saysSpent tells a limit that only money or the next day lifts. Gemini's words for a
// minute's quota speak of billing too, but come with a wait.
func saysSpent(body string, wait *time.Duration) bool {
	return mentions(body, "insufficient_quota", "perday", "usagelimiterror", "usage limit", "usage_limit") ||
		wait == nil && mentions(body, "billing", "insufficient balance", "available balance", "budget has been exceeded", "out of budget", `"1308"`)
}

// classify takes whether the status, or the code of an event, is one that may pass.
func (e *Error) classify(body string, mayPass bool) {
	const overloaded = 529
	code := cmp.Or(e.Status, intAt(gjson.Parse(body), "code"))
	e.retryAfter = cmp.Or(e.retryAfter, waitInBody(body))
	busy := code == http.StatusTooManyRequests || code == http.StatusServiceUnavailable || code == overloaded || mayPass && saysBusy(body)
	// OpenAI's 429 for a request that is larger than a whole minute's allowance would never pass.
	e.overflow = code == http.StatusRequestEntityTooLarge || mentions(e.Message, "request too large") || !busy && saysTooLong(body)
	if e.overflow {
		e.fix = overflowFix
	}
	e.transient = mayPass && !e.overflow && !saysSpent(body, e.retryAfter)
	e.busy = busy && e.transient
}

// statedOutputCap is the number in Anthropic's "max_tokens: 32000 > 8192, which is the maximum ...", or else 0.
// A gateway's own name for a model says nothing of its size.
func statedOutputCap(err error) int {
	failed, ok := errors.AsType[*Error](err)
	if !ok || failed.Status != http.StatusBadRequest {
		return 0
	}
	_, numbers, _ := strings.Cut(failed.Message, "max_tokens: ")
	var asked, most int
	_, _ = fmt.Sscanf(numbers, "%d > %d", &asked, &most) // other words leave most at 0
	return most
}

// statedWait matches Google's "retryDelay": "34s", OpenAI's "try again in 1m2.5s" and Azure's "retry after 20 seconds".
var statedWait = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:retrydelay\\?": ?\\?"|(?:try again|retry) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|[hms]))+)`)
})

func waitInBody(body string) *time.Duration {
	match := statedWait().FindStringSubmatch(strings.ReplaceAll(strings.ToLower(body), "millisecond", "ms "))
	if match == nil {
		return nil
	}
	wait, err := time.ParseDuration(strings.ReplaceAll(match[1], " ", ""))
	if err != nil {
		return nil
	}
	return &wait
}

// RetryAfter is how long a response asks to be left alone; nil if it does not say.
func RetryAfter(header http.Header, now time.Time) *time.Duration {
	span := func(text string, unit time.Duration) *time.Duration {
		n, err := strconv.ParseFloat(text, 64)
		if err == nil && n >= 0 {
			return new(time.Duration(min(n, 1e9) * float64(unit)))
		}
		return nil
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return new(max(0, at.Sub(now)))
	}
	return cmp.Or(span(header.Get("Retry-After-Ms"), time.Millisecond), span(header.Get("Retry-After"), time.Second))
}
