package providers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/model"
	"nullray/profiles/providers"
	"nullray/tests/scripted"
)

func TestEveryProviderAnswers(t *testing.T) {
	for _, p := range providers.All() {
		t.Run(p.ID, func(t *testing.T) {
			k := newTalk(t, scripted.Wire(p.ID))
			k.step(scripted.Use("read", "{}"))
			equal(t, k.step(scripted.Say("ok")).Message.Origin, p.ID+"/"+scripted.Model)
		})
	}
}

func TestFieldsAreChosenByProvider(t *testing.T) {
	const sampling = "TEMPERATURE=1.5 TOP_P=0.9 MAX_TOKENS=9000"
	for _, c := range []struct {
		provider scripted.Wire
		settings string
		want     []string
	}{
		{scripted.Chat, sampling + " REASONING=low", []string{"max_tokens", "9000", "max_completion_tokens", "", "temperature", "1.5", "top_p", "0.9", "reasoning_effort", `"low"`}},
		{scripted.Chat, "TEMPERATURE=0", []string{"temperature", "0", "top_p", "", "max_tokens", "", "cache_prompt", ""}},
		{"groq", sampling + " MODEL=gpt-5", []string{"max_tokens", "", "max_completion_tokens", "9000", "temperature", "", "top_p", ""}},
		{"mistral", "", []string{"stream_options", ""}},
		{"dashscope", "REASONING=none", []string{"enable_thinking", "false", "reasoning_effort", ""}},
		{"dashscope", "REASONING=high", []string{"enable_thinking", "true"}},
		{"deepseek", "REASONING=none", []string{"thinking.type", `"disabled"`, "reasoning_effort", ""}},
		{"openrouter", "REASONING=high MODEL=anthropic/claude-x", []string{"reasoning.effort", `"high"`, "messages.1.content.0.cache_control.type", `"ephemeral"`}},
		{scripted.Responses, sampling + " MODEL=gpt-5.5", []string{"max_output_tokens", "9000", "temperature", "", "store", "false", "include.0", `"reasoning.encrypted_content"`}},
		{scripted.Responses, sampling + " MODEL=gpt-4.1", []string{"temperature", "1.5", "include", "", "reasoning", "", "tools.0.strict", "false"}},
		{scripted.Messages, sampling, []string{"temperature", "1", "top_p", "", "system.0.cache_control.type", `"ephemeral"`, "messages.0.content.0.cache_control.type", `"ephemeral"`}},
		{scripted.Messages, sampling + " REASONING=high MODEL=claude-haiku-4-5", []string{"thinking.budget_tokens", "6750", "temperature", ""}},
		{"cohere", "", []string{"stream_options", ""}},
		{scripted.Messages, "REASONING=none MODEL=claude-sonnet-5", []string{"thinking", `{"type":"disabled"}`}},
		{scripted.Messages, "REASONING=high MODEL=claude-opus-4-7", []string{"thinking", `{"type":"adaptive","display":"summarized"}`, "output_config.effort", `"high"`}},
		{scripted.Messages, "TEMPERATURE=0 MODEL=sonnet", []string{"model", `"claude-sonnet-5-6"`, "max_tokens", "128000", "thinking.display", `"summarized"`, "output_config", ""}},
		{scripted.Messages, "REASONING=none MODEL=opus", []string{"thinking.type", `"adaptive"`, "output_config.effort", `"low"`}},
		{scripted.Messages, "REASONING=xhigh MODEL=claude-sonnet-4-6", []string{"output_config.effort", `"max"`}},
		{scripted.Responses, "MODEL=gpt-6.2-sol", []string{"reasoning", `{"summary":"auto"}`}},
		{scripted.Responses, "REASONING=high MODEL=gpt-4o", []string{"reasoning", ""}},
		{"deepseek", "REASONING=low MODEL=deepseek-v4-pro", []string{"thinking.type", `"enabled"`, "reasoning_effort", `"high"`}},
		{"llamacpp", "", []string{"cache_prompt", "true", "temperature", "0.2"}},
		{"llamacpp", "GGUF_SAMPLE=0", []string{"temperature", ""}},
		{"llamacpp", "TEMPERATURE=0.7", []string{"temperature", "0.7"}},
		{"ollama", "", []string{"keep_alive", `"30m"`}},
		{"ollama", "OLLAMA_KEEP_ALIVE=0", []string{"keep_alive", ""}},
	} {
		t.Run(string(c.provider)+" "+c.settings, func(t *testing.T) {
			var env []string
			for setting := range strings.FieldsSeq(c.settings) {
				env = append(env, "NULLRAY_"+setting)
			}
			k := newTalk(t, c.provider, env...)
			k.step(scripted.Say("ok"))
			k.sent(c.want...)
		})
	}
}

func TestTheWireFollowsTheModel(t *testing.T) {
	for _, c := range []struct {
		provider         scripted.Wire
		model, keyHeader string
		want             scripted.Wire
	}{
		{"opencode", "kimi-k2.6", "Authorization", scripted.Chat},
		{"opencode", "claude-sonnet-5", "X-Api-Key", scripted.Messages},
		{"opencode", "qwen3.7-max", "X-Api-Key", scripted.Messages},
		{"opencode", "gpt-5.5", "Authorization", scripted.Responses},
		{"azure", "gpt-5-codex", "Api-Key", scripted.Responses},
		{"azure", "mine", "Api-Key", scripted.Responses},
	} {
		k := newTalk(t, c.provider, "NULLRAY_MODEL="+c.model)
		k.step(scripted.Use("read", "{}"))
		k.step(scripted.Say("ok"))
		equal(t, k.last().Wire, c.want)
		contains(t, k.last().Header.Get(c.keyHeader), scripted.Key)
	}
}

func TestARefusedFieldIsDroppedForGood(t *testing.T) {
	k := newTalk(t, scripted.Chat, "NULLRAY_TEMPERATURE=0.5", "NULLRAY_MAX_TOKENS=99")
	k.step(scripted.Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
		scripted.Fail(400, "`temperature` is deprecated for this model"), scripted.Say("ok"))
	contains(t, k.told(model.DeltaRetry), "without max_tokens", "without temperature")
	k.step(scripted.Say("ok"))
	k.sent("temperature", "", "max_tokens", "", "max_completion_tokens", "99")
}

func TestMistralGetsShortIDsAndAlternatingTurns(t *testing.T) {
	k := newTalk(t, "mistral")
	k.add(user("and also"))
	k.step(scripted.Use("read", "{}"))
	k.add(user("stop"))
	k.step(scripted.Say("ok"))
	k.sent("messages.#.role", `["system","user","assistant","tool","assistant","user"]`, "messages.1.content", `"hello\n\nand also"`)
	equal(t, len(k.last().Messages[1].Calls[0].ID), 9)
}

func TestACallWithNoResultIsMarkedInterrupted(t *testing.T) {
	onEachWire(t, func(k *talk) {
		k.add(model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{{ID: "functions.read:0", Name: "read"}}}, user("never mind"))
		k.step(scripted.Say("ok"))
		equal(k, k.last().News(), model.Interrupted+"\nnever mind")
	})
}

// However a history is broken and then edited, the server accepts it, and a client
// that remembers earlier requests sends what a new one would.
func TestAnyHistoryIsAccepted(t *testing.T) {
	id, text := rapid.SampledFrom([]string{"", "a", "b", "x.y:0"}), rapid.SampledFrom([]string{"", " ", "hi", "\xff\"\n"})
	call := rapid.Custom(func(t *rapid.T) model.ToolCall {
		return model.ToolCall{ID: id.Draw(t, "id"), Name: "read", Arguments: rapid.SampledFrom([]string{"", "{}", `{"cut`, "[]"}).Draw(t, "arguments")}
	})
	messages := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) model.Message {
		m := model.Message{Role: rapid.SampledFrom([]model.Role{model.User, model.Assistant, model.Tool, model.Reminder, model.System}).Draw(t, "role"), Content: text.Draw(t, "text"), ToolCallID: id.Draw(t, "answers")}
		if m.Role == model.Assistant {
			m.ToolCalls = rapid.SliceOfN(call, 0, 3).Draw(t, "calls")
		} else if rapid.Bool().Draw(t, "media") {
			m.Media = []model.Media{{Name: "a.png", MIME: "image/png", Data: []byte("x")}}
		}
		return m
	}), 0, 6)
	for _, wire := range append(scripted.Wires(), "mistral") {
		t.Run(string(wire), func(t *testing.T) {
			t.Parallel()
			warm := newTalk(t, wire)
			cold := NewClient(t, warm.server.Env(wire)...)
			rapid.Check(t, func(t *rapid.T) {
				old := warm.request.Messages
				warm.request.Messages = slices.Concat(old[:rapid.IntRange(0, len(old)).Draw(t, "dropped")], messages.Draw(t, "added"))
				_, err := warm.try(scripted.Say("ok"), scripted.Say("ok"))
				remembered := string(warm.last().Body)
				cold.Forget()
				if _, again := cold.Complete(warm.Context(), warm.request, nil); err != nil || again != nil || remembered != string(warm.last().Body) {
					t.Fatalf("%v, %v\n%s\n%s", err, again, remembered, warm.last().Body)
				}
			})
		})
	}
}

func TestMediaTakesEachWiresForm(t *testing.T) {
	for _, c := range []struct {
		provider         scripted.Wire
		mime, path, want string
	}{
		{scripted.Chat, "image/png", "messages.1.content.0.image_url.url", `"data:image/png;base64,eA=="`},
		{scripted.Chat, "audio/mpeg", "messages.1.content.0.input_audio", `{"data":"eA==","format":"mp3"}`},
		{"openrouter", "video/mp4", "messages.1.content.0.video_url.url", `"data:video/mp4;base64,eA=="`},
		{scripted.Messages, "image/png", "messages.0.content.0.source", `{"type":"base64","media_type":"image/png","data":"eA=="}`},
		{scripted.Responses, "image/png", "input.0.content.0.image_url", `"data:image/png;base64,eA=="`},
	} {
		k := newTalk(t, c.provider, "NULLRAY_MEDIA_TURNS=2")
		k.request.Messages[0].Media = []model.Media{{Name: "shot", MIME: c.mime, Data: []byte("x")}}
		for range 2 {
			k.step(scripted.Say("ok"))
			k.sent(c.path, c.want)
		}
		k.step(scripted.Say("the third turn is past the window"))
		k.sent(c.path, "")
		contains(t, k.last().History(), "shot was attached here")
	}
}

func TestEmbeddingsComeInOrder(t *testing.T) {
	texts := slices.Repeat([]string{"red fox", "blue whale", ""}, 20)
	vectors, err := newTalk(t, scripted.Chat).client.Embed(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) {
		t.Fatal(len(vectors), err)
	}
	equal(t, slices.Equal(vectors[0], vectors[57]) && !slices.Equal(vectors[0], vectors[58]), true)
	_, err = newTalk(t, scripted.Messages).client.Embed(t.Context(), texts)
	failsWith(t, err, "NULLRAY_EMBED_PROVIDER")
}

func BenchmarkStep(b *testing.B) {
	for _, steps := range []int{10, 1000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			server := scripted.Start(func(*scripted.Request) scripted.Reply { return scripted.Say("ok") })
			defer server.Close()
			server.Unchecked()
			client, request := NewClient(b, server.Env(scripted.Chat)...), model.Request{Messages: []model.Message{user("go")}}
			for i := range steps {
				call := model.ToolCall{ID: fmt.Sprint("call", i), Name: "run_shell", Arguments: `{"command":"echo hi"}`}
				request.Messages = append(request.Messages, model.Message{Role: model.Assistant, ToolCalls: []model.ToolCall{call}}, call.Result("hi", false))
			}
			for b.Loop() {
				if _, err := client.Complete(b.Context(), request, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
