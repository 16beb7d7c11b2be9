package providers

import (
	"context"
	"errors"
	"slices"
	"testing"

	"nullray/agent/model"
	"nullray/tests/scripted"
)

func waitFor(after string, reply scripted.Reply) scripted.Reply {
	reply.Header = map[string]string{"Retry-After": after}
	return reply
}

// firstWait is what the client says of its first wait, which it is then spared.
func (k *talk) firstWait(reply scripted.Reply) (said string, err error) {
	k.server.Queue(reply)
	ctx, cancel := context.WithCancel(k.Context())
	defer cancel()
	_, err = k.client.Complete(ctx, k.request, func(d model.Delta) {
		said = d.Text
		cancel()
	})
	return said, err
}

func TestABusyProviderIsOutwaitedPastTheRetries(t *testing.T) {
	t.Parallel()
	k := newTalk(t, scripted.Messages)
	k.step(waitFor("0.1", scripted.Fail(429, "slow down, API key 7, on model: x")), waitFor("Mon, 01 Jan 2001 00:00:00 GMT", scripted.Fail(503, "")),
		waitFor("0", scripted.Fail(500, "oops")), waitFor("0", scripted.Fail(529, "Overloaded")), scripted.Say("ok"))
	contains(t, k.told(model.DeltaRetry), "trying again in 100ms (waited 0s of 10 minutes)", "trying again in 0s", "retry 1 of 3", "trying again in 1s")
	_, err := k.try(waitFor("7200", scripted.Fail(429, "slow down")))
	failsWith(t, err, "slow down", "wait 2h")
	_, err = k.try(slices.Repeat([]scripted.Reply{waitFor("0", scripted.Fail(500, "oops"))}, 4)...)
	failsWith(t, err, "oops")
}

func TestFallbacksComeBeforeALongWait(t *testing.T) {
	k := newTalk(t, scripted.Chat, "NULLRAY_PROVIDER_FALLBACKS=openai-compat/spare")
	busy := slices.Repeat([]scripted.Reply{waitFor("0", scripted.Fail(529, "Overloaded"))}, 4)
	reply := k.step(append(busy, scripted.Fail(400, "no such thing"), busy[0], scripted.Say("ok"))...)
	contains(t, k.told(model.DeltaRetry), "trying openai-compat/spare", "going back to openai-compat/scripted", "of 10 minutes")
	equal(t, reply.Message.Origin, "openai-compat/scripted")
}

func TestWaitsAreReadFromBodies(t *testing.T) {
	for want, reply := range map[string]scripted.Reply{
		"in 34s (":    {Status: 429, Raw: `[{"error":{"message":"You exceeded your current quota, check your plan and billing details","details":[{"retryDelay": "34s"}]}}]`},
		"in 1m2.5s (": scripted.Fail(429, "Rate limit reached. Please try again in 1m2.5s."),
		"in 700ms (":  scripted.Fail(429, "Please try again in 700ms."),
		"in 20s (":    scripted.Fail(429, "Please retry after 20 seconds."),
		"in 2m0s (":   scripted.Fail(429, "Try again in 2 minutes"),
		"balancer":    scripted.Fail(503, "the load balancer has no backend"),
		"10 minutes":  events(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`),
		"Too many":    events(`{"error":{"type":"ThrottlingException","message":"Too many tokens, please wait before trying again."}}`),
	} {
		said, _ := newTalk(t, scripted.Chat).firstWait(reply)
		contains(t, said, want)
	}
}

func TestWhatWaitingWillNotCureFailsAtOnce(t *testing.T) {
	for _, reply := range []scripted.Reply{
		{Status: 429, Raw: `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`},
		{Status: 429, Raw: `{"error":{"details":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"},{"retryDelay":"9s"}]}}`},
		{Status: 429, Raw: `{"error":{"code":"1113","message":"Insufficient balance"}}`},
		{Status: 429, Raw: `{"error":{"type":"GoUsageLimitError","message":"later"}}`},
		{Status: 529, Text: "Overloaded", Header: map[string]string{"X-Should-Retry": "false"}},
	} {
		said, err := newTalk(t, scripted.Chat).firstWait(reply)
		equal(t, said, "")
		failsWith(t, err, "answered")
	}
}

func TestOverflowIsRecognised(t *testing.T) {
	replies := []scripted.Reply{
		scripted.Fail(429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 50000"),
		events(`{"choices":[{"delta":{},"finish_reason":"model_context_window_exceeded"}]}`),
	}
	for _, message := range []string{
		"prompt is too long: 250000 tokens > 200000 maximum",
		"Prompt too long",
		"Prompt exceeds max length",
		"This model's maximum context length is 8192 tokens. However, max_tokens is 4000",
		"Your input exceeds the context window of this model",
		"request (9000 tokens) exceeds the available context size (8192 tokens)",
		"The input token count (1200000) exceeds the maximum number of tokens allowed",
		"Your request exceeded model token limit: 262144",
		"Input length 140000 exceeds the maximum allowed input length of 131072 tokens",
		"prompt token count of 140000 exceeds the limit of 128000",
		"litellm.ContextWindowExceededError",
		"decoded body exceeds 1048576 bytes",
	} {
		replies = append(replies, scripted.Fail(400, message))
	}
	k := newTalk(t, scripted.Chat, "NULLRAY_MAX_TOKENS=4000", "NULLRAY_PROVIDER_FALLBACKS=openai-compat/other")
	for _, reply := range replies {
		if _, err := k.try(reply); !errors.Is(err, model.ErrContextOverflow) {
			t.Errorf("no overflow: %v", err)
		}
	}
}
