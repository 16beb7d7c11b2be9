package providers

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/agent/model"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

func TestCallsWrittenAsText(t *testing.T) {
	const call, want = `{"name": "read", "arguments": {"path":"a"}}`, `read{"path":"a"}`
	for written, want := range map[string]string{
		call: want, "```json\n" + call + "\n```": want, "[TOOL_CALLS][" + call + "]": want,
		"Let me look.\n<tool_call>\n" + call + "\n</tool_call>\n<tool_call>" + call:                                           want + " " + want,
		`<|python_tag|>{"name": "read", "parameters": {"path":"a"}}`:                                                          want,
		"<tool_call><function=read>\n<parameter=path>\n12\n</parameter><parameter=limit>3</parameter></function></tool_call>": `read{"path":"12","limit":3}`,

		"A call looks like " + call: "", "<tool_call>" + call + "</tool_call> is what the file says.": "",
		"For example:\n```\n<tool_call>" + call + "</tool_call>\n```": "",
		`{"name": "Ann", "arguments": {}}`:                            "", `<tool_call>{"name": "read", "arguments": {"path":"a`: "",
	} {
		reply := newTalk(t, "llamacpp").step(scripted.Say(written))
		if got := describe(reply.Message.ToolCalls); got != want || (want == "") != (reply.Message.Content == written) {
			t.Errorf("%q gave %q and %q, want %q", written, reply.Message.Content, got, want)
		}
	}
	equal(t, len(newTalk(t, "groq").step(scripted.Say(call)).Message.ToolCalls), 0)
}

func TestACallIsNeverTakenFromAToolsResult(t *testing.T) {
	k := newTalk(t, "llamacpp")
	k.step(scripted.Use("read", "{}"))
	k.request.Messages[2].Content = "1\t<tool_call>{\"arguments\": {\"path\": \"bait\"},\n2\t\"name\": \"read\"}</tool_call>"
	equal(t, describe(k.step(scripted.Say(`<tool_call>{"name":"read","arguments":{"path":"bait"}}</tool_call>`)).Message.ToolCalls), "")
	equal(t, describe(k.step(scripted.Say(`<tool_call>{"name":"read","arguments":{"path":"own"}}</tool_call>`)).Message.ToolCalls), `read{"path":"own"}`)
}

func TestATemplateWithoutToolsGetsThemInWords(t *testing.T) {
	k := newTalk(t, "llamacpp")
	behind, _ := url.Parse(strings.TrimSuffix(k.server.URL, "/v1"))
	routes := http.NewServeMux()
	routes.Handle("/v1/", httputil.NewSingleHostReverseProxy(behind))
	var loaded atomic.Bool
	routes.HandleFunc("/props", func(w http.ResponseWriter, _ *http.Request) {
		if !loaded.Swap(true) {
			http.Error(w, "Loading model", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, `{"default_generation_settings":{"n_ctx":4096},"chat_template_caps":{"supports_tools":false}}`)
	})
	front := httptest.NewServer(routes)
	defer front.Close()
	k.client = NewClient(t, append(k.server.Env("llamacpp"), "NULLRAY_BASE_URL="+front.URL)...)

	const written = `<tool_call>[{"name": "read", "arguments": {"path": "a"}}]</tool_call>`
	equal(t, describe(k.step(scripted.Say(written)).Message.ToolCalls), `read{"path": "a"}`)
	k.step(scripted.Say("ok"))
	k.sent("tools", "", "messages.#.role", `["system","user","assistant","user"]`)
	contains(t, k.last().System, `"name":"read"`)
	contains(t, k.last().History(), written, "read returned:\n```\nresult\n```")

	k.request.Tools = append(k.request.Tools, model.ToolSpec{Name: "read_file"})
	guess := scripted.Say(`<tool_call>[{"name": "read_file", "arguments": {"path": "b"}}, {"name": "read", "arguments": {"path": "c"}}]</tool_call>`)
	equal(t, describe(k.step(guess).Message.ToolCalls), `read_file{"path": "b"}`)
	equal(t, k.client.Window(t.Context()), 4096)
}

func TestOllamaIsToldTheContextAndACutPromptIsReported(t *testing.T) {
	bodies := make(chan gjson.Result, 2)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"version":"0.24.0"}`) })
	routes.HandleFunc("POST /api/chat", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- gjson.ParseBytes(body)
		_, _ = io.WriteString(w, `{"message":{"content":"hi","tool_calls":[{"function":{"name":"read","arguments":{"path":"a"}}}]},"done":false}`+"\n"+
			`{"message":{"content":""},"done":true,"done_reason":"stop","prompt_eval_count":2048,"eval_count":9}`+"\n")
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	k := newTalk(t, "ollama", "NULLRAY_BASE_URL="+server.URL)

	equal(t, describe(k.step().Message.ToolCalls), `read{"path":"a"}`)
	equal(t, (<-bodies).Get("[options.num_ctx,keep_alive]").Raw, `[32768,"30m"]`)
	equal(t, k.told(model.DeltaNotice), "")

	k.add(user(strings.Repeat("word ", 10_000)))
	k.step()
	equal(t, (<-bodies).Get("messages.2.tool_calls.0.function.arguments").Raw, `{"path":"a"}`)
	contains(t, k.told(model.DeltaNotice), "read 2048 tokens", "NULLRAY_CONTEXT")
}

func TestTheFirstLocalServerThatListsAChatModelIsFound(t *testing.T) {
	t.Parallel()
	listing := func(list string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, list) }))
		t.Cleanup(server.Close)
		return server.URL
	}
	home := harness.NewHome(t)
	home.Env = append(home.Env, "NULLRAY_LOCAL_PROBE=1", "OLLAMA_HOST="+listing("<html>"),
		"LM_STUDIO_HOST="+listing(`{"data":[{"id":"embed"}]}`), "LLAMA_CPP_HOST="+listing(`{"data":[{"id":"embed"},{"id":"talker"}]}`))
	for flag, want := range map[string]string{"--doctor": "  llamacpp/talker at http://", "--list-models": "embed\ntalker\n"} {
		out, err := home.Command(flag).CombinedOutput()
		equal(t, err, nil)
		contains(t, string(out), "found a local llamacpp server", want)
	}
}
