package providers

import (
	"context"
	"errors"
	"strings"
	"testing"

	"nullray/agent/model"
	"nullray/tests/scripted"
)

func TestAReplyArrivesWhole(t *testing.T) {
	onEachWire(t, func(k *talk) {
		calls := []scripted.Call{{Name: "read", Arguments: `{"path":"é"}`}, {Name: "read", Arguments: `{"path":"b"}`}}
		reply := k.step(scripted.Reply{Text: "two files", Reasoning: "hmm", Calls: calls, PromptTokens: 77})
		equal(k, reply.Message.Content+"|"+reply.Message.Reasoning, "two files|hmm")
		equal(k, k.told(model.DeltaText)+"|"+k.told(model.DeltaReasoning), "two files|hmm")
		equal(k, describe(reply.Message.ToolCalls), `read{"path":"é"} read{"path":"b"}`)
		equal(k, k.told(model.DeltaCall), `{"path":"é"}{"path":"b"}`)
		equal(k, reply.Usage, model.Usage{Prompt: 77, Completion: 3})
		k.step(scripted.Say("done"))
		equal(k, k.last().System+"|"+k.last().News(), "Be brief.|result\nresult")
	})
}

// Each stream here ends with "stop" rather than "tool_calls".
func TestToolCallsInEveryShape(t *testing.T) {
	const two = `a{"x":1} a{"x":2}`
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"no index": {[]string{`{"id":"1","function":{"name":"a","arguments":"{\"x\""}}`, `{"function":{"arguments":":1}"}}`,
			`{"id":"2","function":{"name":"a","arguments":"{\"x\":2}"}}`}, two},
		"every index is 0, and continuations have an empty id": {[]string{`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`,
			`{"index":0,"id":"2","function":{"name":"a","arguments":"{\"x\""}}`, `{"index":0,"id":"","function":{"arguments":":2}"}}`}, two},
		"interleaved": {[]string{`{"index":0,"id":"1","function":{"name":"a"}}`, `{"index":1,"id":"2","function":{"name":"a"}}`,
			`{"index":1,"function":{"arguments":"{\"x\":2}"}}`, `{"index":0,"function":{"arguments":"{\"x\":1}"}}`}, two},
		"name and id repeat": {[]string{`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":"}}`,
			`{"index":0,"id":"1","function":{"name":"a","arguments":"{}}"}}`, `{"index":0,"id":"1","function":{"name":"a","arguments":""}}`}, `a{"x":{}}`},
		"objects, no id, no index": {[]string{`{"function":{"name":"a","arguments":{"x":1}}}`, `{"function":{"name":"a","arguments":{"x":2}}}`}, two},
		"one id for two calls": {[]string{`{"index":0,"id":"1","function":{"name":"a","arguments":"{\"x\":1}"}}`,
			`{"index":1,"id":"1","function":{"name":"a","arguments":"{\"x\":2}"}}`}, two},
		"empty arguments": {[]string{`{"function":{"name":"a","arguments":""}},{"function":{"name":"b","arguments":null}}`}, "a{} b{}"},
	} {
		t.Run(name, func(t *testing.T) {
			var deltas []string
			for _, piece := range c.pieces {
				deltas = append(deltas, `{"tool_calls":[`+piece+`]}`)
			}
			k := newTalk(t, scripted.Chat)
			equal(t, describe(k.step(chatStream(deltas...)).Message.ToolCalls), c.want)
			k.step(chatStream(deltas...))
			k.step(scripted.Say("the server checks that the ids are there and differ"))
		})
	}
}

func TestOpaqueFieldsGoBackToTheirOwnModelAlone(t *testing.T) {
	onEachWire(t, func(k *talk) {
		k.step(scripted.Reply{Reasoning: "private <plan>", Calls: []scripted.Call{{Name: "read", Arguments: "{}"}}})
		k.step(scripted.Say("the server verifies the signature"))
		equal(k, strings.Contains(string(k.last().Body), "private"), true)
		k.client = k.client.For(scripted.SideModel)
		k.step(scripted.Say("ok"))
		equal(k, strings.Contains(string(k.last().Body), "private"), false)
	})
}

func TestOpaqueFieldsOfEachProvider(t *testing.T) {
	t.Run("gemini", func(t *testing.T) {
		k := newTalk(t, "gemini")
		k.add(model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "foreign", Name: "read", Arguments: "{}"}}})
		k.step(chatStream(`{"tool_calls":[{"id":"1","extra_content":{"google":{"thought_signature":"c2ln"}},"function":{"name":"read","arguments":"{}"}}]}`))
		k.step(scripted.Say("ok"))
		k.sent("messages.#.tool_calls.0.extra_content.google.thought_signature", `["skip_thought_signature_validator","c2ln"]`)
	})
	t.Run("openrouter", func(t *testing.T) {
		k := newTalk(t, "openrouter")
		k.step(chatStream(`{"reasoning_details":[{"type":"reasoning.text","text":"a","index":0}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"s","index":0},{"type":"reasoning.encrypted","data":"x"}]}`, `{"content":"hi"}`))
		k.step(scripted.Say("ok"))
		k.sent("messages.2.reasoning_details", `[{"type":"reasoning.text","text":"ab","signature":"s","index":0},{"type":"reasoning.encrypted","data":"x"}]`)
	})
	t.Run("anthropic keeps the order and drops what is unsigned", func(t *testing.T) {
		k := newTalk(t, scripted.Messages)
		k.step(scripted.Reply{Raw: `{"stop_reason":"tool_use","content":[{"type":"redacted_thinking","data":"one"},{"type":"thinking","thinking":"unsigned"},
			{"type":"text","text":"hi"},{"type":"redacted_thinking","data":"two"},{"type":"tool_use","id":"t","name":"read","input":{}}]}`})
		k.step(scripted.Say("ok"))
		k.sent("messages.1.content.#.type", `["redacted_thinking","text","redacted_thinking","tool_use"]`, "messages.1.content.#.data", `["one","two"]`)
	})
	t.Run("openai's phase", func(t *testing.T) {
		k := newTalk(t, scripted.Responses)
		k.step(scripted.Reply{Raw: `{"error":null,"output":[{"type":"message","phase":"commentary","content":[{"text":"hi"}]}]}`})
		k.step(scripted.Say("ok"))
		k.sent("input.1", `{"role":"assistant","content":"hi","phase":"commentary"}`)
	})
}

func TestOddStreamsAreRead(t *testing.T) {
	const finish = `"finish_reason":"stop"}]}`
	long := strings.Repeat("x", 300<<10)
	for name, c := range map[string]struct{ raw, want string }{
		"comments and CRLF":       {": working\r\n\r\ndata:{\"choices\":[{\"delta\":{\"content\":\"hi\"}," + finish + "\r\n\r\n", "hi"},
		"a long event":            {chatStream(`{"content":"` + long + `"}`).Raw, long},
		"plain JSON":              {"\n\n" + `{"choices":[{"message":{"content":"hi"}}]}`, "hi"},
		"no blank line at an end": {`data: {"choices":[{"delta":{"content":"hi"},` + finish, "hi"},
		"content in chunks":       {chatStream(`{"content":[{"thinking":[{"text":"hm"}]},{"text":"hi"}]}`).Raw, "hi"},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, newTalk(t, scripted.Chat).step(scripted.Reply{Raw: c.raw}).Message.Content == c.want, true)
		})
	}
}

func TestTheProvidersOwnMessageIsShown(t *testing.T) {
	for name, reply := range map[string]scripted.Reply{
		"after 200":      events(`{"choices":[{"delta":{"content":"hi"}}]}`, `{"error":{"message":"out of cheese"}}`),
		"a named event":  {Raw: "event: error\ndata: out of cheese\n\n"},
		"failed":         events(`{"type":"response.failed","response":{"error":{"message":"out of cheese"}}}`),
		"an array":       {Status: 400, Raw: `[{"error":{"code":400,"message":"out of\ncheese"}}]`},
		"a bare string":  {Status: 400, Raw: `{"error":"out of cheese"}`},
		"a proxy's page": {Status: 502, Raw: "<html><title>out of cheese</title></html>"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newTalk(t, scripted.Chat, "NULLRAY_HTTP_RETRIES=0").try(reply)
			failsWith(t, err, ": out of cheese")
		})
	}
}

func TestACallCutByTheCapIsNeverRepaired(t *testing.T) {
	onEachWire(t, func(k *talk) {
		reply := k.step(scripted.Reply{Capped: true, Calls: []scripted.Call{{Name: "read", Arguments: `{"path":"a"}`}, {Name: "write", Arguments: `{"content":"half a`}}})
		equal(k, reply.Stop, model.StopLength)
		equal(k, reply.Message.ToolCalls[0].Fault, "")
		contains(k, reply.Message.ToolCalls[1].Fault, "output cap")
		equal(k, strings.Contains(k.told(model.DeltaCall), "half"), false)

		closedByTheServer := scripted.Call{Name: "write", Arguments: `{"content":"half a"}`}
		contains(k, k.step(scripted.Reply{Capped: true, Calls: []scripted.Call{closedByTheServer}}).Message.ToolCalls[0].Fault, "output cap")
	})
}

func TestAReplyWithNoFinishIsRetriedAndRunsNothing(t *testing.T) {
	onEachWire(t, func(k *talk) {
		dropped := scripted.Reply{Drop: true, Text: "half", Calls: []scripted.Call{{Name: "read", Arguments: "{}"}}}
		reply, err := k.try(dropped, dropped)
		failsWith(k, err, "before it was complete")
		equal(k, len(reply.Message.ToolCalls), 0)
		contains(k, k.told(model.DeltaRetry), "retry 1 of 1")
		equal(k, len(k.server.Requests()), 2)
	}, "NULLRAY_HTTP_RETRIES=1")
}

func TestSilenceEndsInATimeout(t *testing.T) {
	onEachWire(t, func(k *talk) {
		_, err := k.try(scripted.Reply{Text: "half", Hold: make(chan struct{})})
		failsWith(k, err, "was silent for 200ms", "NULLRAY_HTTP_TIMEOUT")
	}, "NULLRAY_HTTP_RETRIES=0", "NULLRAY_HTTP_TIMEOUT=0.2")
}

func TestCancellingKeepsTheTextSoFar(t *testing.T) {
	k := newTalk(t, scripted.Chat)
	k.server.Queue(scripted.Reply{Text: "x", Hold: make(chan struct{})})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reply, err := k.client.Complete(ctx, k.request, func(model.Delta) { cancel() })
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, reply.Message.Content, "x")
}

func TestCachedTokensAndCostAreCounted(t *testing.T) {
	for wire, c := range map[scripted.Wire]struct {
		raw  string
		want model.Usage
	}{
		scripted.Chat: {`{"choices":[{"message":{}}],"usage":{"prompt_tokens":10,"completion_tokens":5,"cost":0.5,"prompt_tokens_details":{"cached_tokens":8}}}`,
			model.Usage{Prompt: 10, Completion: 5, Cached: 8, CostUSD: 0.5, CostKnown: true}},
		scripted.Messages: {`{"content":[],"usage":{"input_tokens":1,"cache_creation_input_tokens":1,"cache_read_input_tokens":8,"output_tokens":5}}`,
			model.Usage{Prompt: 10, Completion: 5, Cached: 8, CacheWritten: 1}},
		scripted.Responses: {`{"output":[],"usage":{"input_tokens":10,"output_tokens":5,"input_tokens_details":{"cached_tokens":8},"output_tokens_details":{"reasoning_tokens":3}}}`,
			model.Usage{Prompt: 10, Completion: 5, Cached: 8, Reasoning: 3}},
	} {
		equal(t, newTalk(t, wire).step(scripted.Reply{Raw: c.raw}).Usage, c.want)
	}
}
