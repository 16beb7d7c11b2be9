package providers

import (
	"testing"

	"nullray/tests/scripted"
)

func TestTheListWinsOverTheCatalogueAndTheUserOverBoth(t *testing.T) {
	for _, c := range []struct {
		name, entry, rows string
		window            int
	}{
		{"claude-sonnet-5-6", `"max_input_tokens":null`, "", 1_000_000},
		{"claude-sonnet-5-6", `"max_input_tokens":200000`, "", 200_000},
		{"claude-sonnet-5-6", `"max_input_tokens":200000`, "other context=999; claude-sonnet-5-6 context=50000", 50_000},
		{"mine", `"max_model_len":16384`, "", 16_384},
		{"mine", `"context_length":-1`, "", 128_000},
		{"mine", `"object":"model"`, "openai-compat/mine like=openai/gpt-4.1", 1_047_576},
	} {
		k := newTalk(t, scripted.Chat, "NULLRAY_MODEL="+c.name, "NULLRAY_CATALOG="+c.rows)
		k.server.List(`{"data":[{"id":"other","context_length":4096},{"id":"` + c.name + `",` + c.entry + `}]}`)
		equal(t, k.client.Window(t.Context()), c.window)
	}
}

func TestAPricedModelsCostIsEstimated(t *testing.T) {
	const usage = `{"choices":[{"message":{}}],"usage":{"prompt_tokens":300000,"completion_tokens":100000,"prompt_tokens_details":{"cached_tokens":100000,"cache_write_tokens":100000}}}`
	for name, want := range map[string]string{"claude-sonnet-5-6": "~$1.4600", "gpt-6.2-sol": "~$2.4200", "routed": "~$0.4100", "hosted": "~$1.1000", "unpriced": "$0.0000"} {
		k := newTalk(t, scripted.Chat, "NULLRAY_MODEL="+name)
		k.server.List(`[{"id":"routed","pricing":{"prompt":"0.000001","completion":"0.000002","input_cache_read":"0.0000001"}},{"id":"hosted","pricing":{"input":2,"output":5}}]`)
		got := k.step(scripted.Reply{Raw: usage}).Usage
		equal(t, got.Cost(), want)
		equal(t, got.CostKnown, name != "unpriced")
	}
}

func TestOpenRoutersCostIncludesWhatTheUsersOwnKeyIsBilled(t *testing.T) {
	for usage, want := range map[string]string{
		`"cost":0.01,"is_byok":true,"cost_details":{"upstream_inference_cost":0.5}`: "$0.5100",
		`"cost":0.5,"is_byok":false,"cost_details":{"upstream_inference_cost":0.5}`: "$0.5000",
		`"cost":0,"is_byok":true,"cost_details":{"upstream_inference_cost":null}`:   "~$0.2000",
	} {
		k := newTalk(t, scripted.Chat, "NULLRAY_MODEL=claude-sonnet-5-6")
		got := k.step(scripted.Reply{Raw: `{"choices":[{"message":{}}],"usage":{"prompt_tokens":100000,` + usage + `}}`}).Usage
		equal(t, got.Cost(), want)
	}
}

func TestAnOutputCapIsLearntFromARefusal(t *testing.T) {
	refusal := scripted.Fail(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for theirs")
	k := newTalk(t, scripted.Messages)
	k.step(refusal, scripted.Say("ok"))
	k.sent("max_tokens", "8192")
	k.step(scripted.Say("ok"))
	k.sent("max_tokens", "8192")
	_, err := k.try(refusal)
	failsWith(t, err, "maximum allowed")
}
