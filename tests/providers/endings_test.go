package providers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"nullray/agent/model"
	"nullray/tests/scripted"
)

// endings are replies with the text "half" and a whole call, streamed and not, that end for a reason.
func endings(reason string) map[scripted.Wire][]scripted.Reply {
	const (
		message = `{"content":"half","tool_calls":[{"id":"1","function":{"name":"read","arguments":{}}}]}`
		text    = `{"type":"text","text":"half"}`
		use     = `{"type":"tool_use","id":"1","name":"read","input":{}}`
		output  = `"output":[{"type":"message","content":[{"text":"half"}]},{"type":"function_call","call_id":"1","name":"read","arguments":"{}"}]`
	)
	reason = fmt.Sprintf("%q", reason)
	response := `{"status":"incomplete","incomplete_details":{"reason":` + reason + `},` + output + `}`
	return map[scripted.Wire][]scripted.Reply{
		scripted.Chat: {
			{Raw: `{"choices":[{"message":` + message + `,"finish_reason":` + reason + `}]}`},
			events(`{"choices":[{"delta":`+message+`}]}`, `{"choices":[{"delta":{},"finish_reason":`+reason+`}]}`, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]")},
		scripted.Messages: {
			{Raw: `{"content":[` + text + `,` + use + `],"stop_reason":` + reason + `}`},
			events(`{"type":"content_block_start","content_block":`+text+`}`, `{"type":"content_block_start","index":1,"content_block":`+use+`}`,
				`{"type":"message_delta","delta":{"stop_reason":`+reason+`}}`, `{"type":"message_stop"}`)},
		scripted.Responses: {{Raw: response}, events(`{"type":"response.incomplete","response":` + response + `}`)},
		"ollama": {
			{Raw: `{"message":` + message + `,"done":true,"done_reason":` + reason + `}`},
			{Raw: `{"message":` + message + "}\n" + `{"done":true,"done_reason":` + reason + "}\n"}},
	}
}

// newNativeTalk also makes Ollama speak its own wire, by passing its requests to the script.
func newNativeTalk(t *testing.T, wire scripted.Wire, env ...string) *talk {
	if wire != "ollama" {
		return newTalk(t, wire, env...)
	}
	var k *talk
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"version":"0.24.0"}`) })
	routes.Handle("POST /api/chat", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL, _ = url.Parse(k.server.URL + "/v1/chat/completions")
	}})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	k = newTalk(t, wire, append([]string{"NULLRAY_BASE_URL=" + server.URL}, env...)...)
	return k
}

func onEachEnding(t *testing.T, reasons []string, test func(k *talk, reason string, reply scripted.Reply), env ...string) {
	t.Parallel()
	for _, reason := range reasons {
		for wire, replies := range endings(reason) {
			t.Run(reason+"/"+string(wire), func(t *testing.T) {
				t.Parallel()
				for _, reply := range replies {
					test(newNativeTalk(t, wire, env...), reason, reply)
				}
			})
		}
	}
}

func TestAReplyThatBreaksOffIsRetried(t *testing.T) {
	onEachEnding(t, []string{"error", "insufficient_system_resource", "function_call_filter: MALFORMED_FUNCTION_CALL"}, func(k *talk, reason string, broken scripted.Reply) {
		reply, err := k.try(broken, broken)
		failsWith(k, err, "broke off its reply", reason)
		equal(k, len(reply.Message.ToolCalls), 0)
		contains(k, k.told(model.DeltaRetry), "retry 1 of 1")
	}, "NULLRAY_HTTP_RETRIES=1")
}

func TestEachVendorsGoodEndingPasses(t *testing.T) {
	onEachEnding(t, []string{"stop", "STOP", "eos", "eos_token", "end_turn", "stop_sequence", "COMPLETE", "tool_calls", "function_call"}, func(k *talk, _ string, good scripted.Reply) {
		reply := k.step(good)
		equal(k, reply.Stop, model.StopDone)
		equal(k, describe(reply.Message.ToolCalls), "read{}")
	})
}

func TestAFilteredReplyIsARefusalAndRunsNothing(t *testing.T) {
	onEachEnding(t, []string{"content_filter", "refusal", "SAFETY", "content_filter: RECITATION", "guardrail_intervened"}, func(k *talk, _ string, filtered scripted.Reply) {
		reply := k.step(filtered)
		equal(k, reply.Stop, model.StopRefusal)
		equal(k, reply.Message.Content+describe(reply.Message.ToolCalls), "half")
	})
}

func TestTheModelsOwnRefusalIsOne(t *testing.T) {
	equal(t, newTalk(t, scripted.Chat).step(chatStream(`{"refusal":"no"}`)).Stop, model.StopRefusal)
	whole := scripted.Reply{Raw: `{"status":"completed","output":[{"type":"message","content":[{"refusal":"no"}]}]}`}
	equal(t, newTalk(t, scripted.Responses).step(whole).Stop, model.StopRefusal)
}

func TestAResponseThatIsNotCompletedIsAnError(t *testing.T) {
	for status, reply := range map[string]scripted.Reply{
		"cancelled":  {Raw: `{"status":"cancelled","output":[]}`},
		"failed":     events(`{"type":"response.failed","response":{"error":null}}`),
		"incomplete": events(`{"type":"response.incomplete","response":{"output":[]}}`),
	} {
		_, err := newTalk(t, scripted.Responses, "NULLRAY_HTTP_RETRIES=0").try(reply)
		failsWith(t, err, "broke off", status)
	}
}
