package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// chat is OpenAI's chat completions, as the many compatible servers speak it.
type chat struct{}

func (chat) frame(q query) frame {
	p := q.provider
	capField := "max_tokens"
	if p.Has(providers.CompletionTokens) != (q.refuses("max_tokens") || q.refuses("max_completion_tokens")) {
		capField = "max_completion_tokens"
	}
	sampled := !isOpenAIReasoner(q.ref.Model) || q.Effort == "none"
	return frame{
		path:  "/chat/completions",
		fixed: []string{"model", quote(q.ref.Model), "stream", strconv.FormatBool(q.stream), "tools", array(each(q.Tools, functionTool)...)},
		tuning: append(chatEffort(q),
			"stream_options", when(q.stream && !p.Has(providers.NoStreamOptions), `{"include_usage":true}`),
			capField, count(q.MaxTokens),
			"temperature", when(sampled, number(q.Temperature)),
			"top_p", when(sampled, number(q.TopP)),
			"cache_prompt", when(p.Has(providers.CachePrompt), "true"),
			"cache_control", when(p.Has(providers.Router) && strings.Contains(q.ref.Model, "claude"), cacheMark),
			"keep_alive", when(p.Has(providers.KeepAlive), optional(setting.OllamaKeepAlive.In(q.settings))),
			"options", when(p.Has(providers.KeepAlive), object("num_ctx", ollamaContext(q)))),
		list:  "messages",
		first: when(q.System != "", textMessage("system", q.System)),
	}
}

func chatEffort(q query) []string {
	p := q.provider
	switch {
	case q.Effort == "":
		return nil
	case p.Has(providers.Router):
		return []string{"reasoning", object("effort", optional(q.Effort))}
	case p.Has(providers.ThinkingFlag):
		return []string{"enable_thinking", strconv.FormatBool(q.Effort != "none")}
	case p.Has(providers.ThinkingSwitch) && q.Effort == "none":
		return []string{"thinking", `{"type":"disabled"}`}
	case p.Has(providers.ThinkingSwitch):
		return []string{"thinking", `{"type":"enabled"}`, "reasoning_effort", optional(q.Effort)}
	}
	return []string{"reasoning_effort", optional(q.Effort)}
}

// isOpenAIReasoner tells the models that reject sampling fields while they reason.
func isOpenAIReasoner(model string) bool {
	model = strings.TrimPrefix(model, "openai/")
	return !strings.Contains(model, "-chat") &&
		slices.ContainsFunc([]string{"o1", "o3", "o4", "gpt-5", "gpt-6", "codex"}, func(family string) bool { return strings.HasPrefix(model, family) })
}

func (t ToolSpec) schema() string {
	return cmp.Or(t.Schema, `{"type":"object","properties":{}}`)
}

func functionTool(t ToolSpec) string {
	return object("type", `"function"`, "function", object("name", quote(t.Name), "description", optional(t.Description), "parameters", t.schema()))
}

func textMessage(role Role, text string) string {
	return object("role", optional(role), "content", quote(text))
}

func (chat) exchange(t *target, x exchange) string {
	x = x.withTailInline()
	var items []string
	if x.reply.Role != "" {
		items = append(items, chatReply(t, x.reply))
	}
	for _, result := range x.results {
		items = append(items, object("role", `"tool"`, "tool_call_id", quote(result.ToolCallID), "content", quote(result.Content)))
	}
	if !x.hasUser() {
		return join(items...)
	}
	if len(x.results) > 0 && t.provider.Has(providers.StrictTurns) {
		items = append(items, textMessage(Assistant, "Noted."))
	}
	content := quote(x.user.Content)
	if len(x.user.Media) > 0 {
		parts := each(x.user.Media, func(m Media) string { return chatMedia(t, m) })
		content = array(append(parts, when(x.user.Content != "", object("type", `"text"`, "text", content)))...)
	}
	return join(append(items, object("role", `"user"`, "content", content))...)
}

func chatReply(t *target, m Message) string {
	calls := make([]string, len(m.ToolCalls))
	for i, call := range m.ToolCalls {
		if i == 0 && call.Opaque == "" && t.provider.Has(providers.SignedCalls) {
			// Google's documented stand-in for a call that another model made.
			call.Opaque = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
		}
		calls[i] = object("id", quote(call.ID), "type", `"function"`,
			"function", object("name", quote(call.Name), "arguments", quote(call.Arguments)), "extra_content", call.Opaque)
	}
	if len(m.Opaque) == 0 && len(calls) > 0 && t.provider.Has(providers.ThinkingSwitch) {
		m.Opaque = []string{`{"reasoning_content":""}`}
	}
	return extend(object("role", `"assistant"`, "content", cmp.Or(optional(m.Content), "null"), "tool_calls", array(calls...)), m.Opaque...)
}

func chatMedia(t *target, m Media) string {
	switch {
	case m.Kind() == "audio":
		format := strings.Replace(strings.TrimPrefix(m.MIME, "audio/"), "mpeg", "mp3", 1)
		return object("type", `"input_audio"`, "input_audio", object("data", m.base64(), "format", quote(format)))
	// Gemini takes a video where an image would stand.
	case m.Kind() == "video" && !t.provider.Has(providers.SignedCalls):
		return object("type", `"video_url"`, "video_url", object("url", m.dataURL()))
	}
	return object("type", `"image_url"`, "image_url", object("url", m.dataURL()))
}

func (chat) read(d *draft, event gjson.Result) {
	if usage := event.Get("usage"); usage.IsObject() {
		d.usage = Usage{
			Prompt: intAt(usage, "prompt_tokens"), Completion: intAt(usage, "completion_tokens"),
			Reasoning: intAt(usage, "completion_tokens_details.reasoning_tokens"),
			Cached:    max(intAt(usage, "prompt_tokens_details.cached_tokens"), intAt(usage, "prompt_cache_hit_tokens"), intAt(event, "timings.cache_n")),
			CostUSD:   usage.Get("cost").Num, CostKnown: usage.Get("cost").Type == gjson.Number,
		}
		// Gemini and xAI count reasoning in the total alone.
		d.usage.Completion = max(d.usage.Completion, intAt(usage, "total_tokens")-d.usage.Prompt)
	}
	choice := event.Get("choices.0")
	delta, whole := choice.Get("delta"), false
	if !delta.Exists() {
		delta = choice.Get("message")
		whole = delta.Exists()
	}
	readChatReasoning(d, delta)
	readChatContent(d, delta.Get("content"))
	d.addRefusal(delta.Get("refusal").Str)
	for i, piece := range delta.Get("tool_calls").Array() {
		call := d.chatCall(piece, whole || i > 0 && !piece.Get("index").Exists())
		call.Name = cmp.Or(call.Name, piece.Get("function.name").Str)
		call.Opaque = cmp.Or(when(piece.Get("extra_content").IsObject(), piece.Get("extra_content").Raw), call.Opaque)
		call.addArguments(piece.Get("function.arguments"))
		// A read's arguments are short. Checking long ones at each piece would be quadratic.
		if call.Name != "" && call.arguments.Len() < 1<<10 {
			d.announce()
		}
	}
	d.end(choice.Get("finish_reason").String())
	if whole {
		d.stop = cmp.Or(d.stop, StopDone)
	}
}

// readChatContent also takes the list of chunks that Mistral's reasoning models send.
func readChatContent(d *draft, content gjson.Result) {
	d.addText(content.Str)
	if !content.IsArray() {
		return
	}
	for _, part := range content.Array() {
		d.addText(part.Get("text").Str)
		for _, thinking := range part.Get("thinking").Array() {
			d.addReasoning(thinking.Get("text").Str)
		}
	}
}

// chatCall finds the call that a piece continues, or starts one. Servers leave out
// or repeat ids, indexes and names in every way.
func (d *draft) chatCall(piece gjson.Result, isSeparate bool) *openCall {
	id, name, index := piece.Get("id").Str, piece.Get("function.name").Str, piece.Get("index")
	var call *openCall
	for _, open := range d.calls {
		if id != "" && open.given == id {
			call = open
		}
	}
	if id == "" && index.Exists() {
		call = d.callAt(index.Int())
	}
	if id == "" && call == nil && len(d.calls) > 0 && (name == "" || !index.Exists()) {
		call = d.calls[len(d.calls)-1]
	}
	arguments := strings.TrimSpace(piece.Get("function.arguments").String())
	startsAgain := call != nil && name != "" && (isSeparate || call.Name != "" && call.Name != name ||
		(strings.HasPrefix(arguments, "{") || call.index != index.Int()) && call.isComplete())
	if call == nil || startsAgain {
		return d.startCall(index.Int(), id, name)
	}
	return call
}

func readChatReasoning(d *draft, delta gjson.Result) {
	content := delta.Get("reasoning_content").Str
	d.returnsReasoning = d.returnsReasoning || content != ""
	d.addReasoning(cmp.Or(content, delta.Get("reasoning").Str))
	// OpenRouter streams one detail in many pieces, and wants it back as one.
	for _, piece := range delta.Get("reasoning_details").Array() {
		kind := piece.Get("type").Str
		last := len(d.thought) - 1
		if last < 0 || detailField(kind) == "" || d.thought[last].start.Get("type").Str != kind ||
			d.thought[last].start.Get("index").Int() != piece.Get("index").Int() || d.thought[last].signature.Len() > 0 {
			d.thought, last = append(d.thought, &thought{start: piece}), last+1
		}
		d.thought[last].text.WriteString(piece.Get(detailField(kind)).Str)
		d.thought[last].signature.WriteString(piece.Get("signature").Str)
	}
}

func detailField(kind string) string {
	return when(kind == "reasoning.text" || kind == "reasoning.summary", strings.TrimPrefix(kind, "reasoning."))
}

// finish keeps the reasoning that the server must see again, as members of the message.
func (chat) finish(d *draft) {
	details := each(d.thought, func(t *thought) string {
		field, format := detailField(t.start.Get("type").Str), t.start.Get("format")
		switch {
		case field == "":
			return t.start.Raw
		case t.signature.Len() == 0 && strings.HasPrefix(format.Str, "anthropic"):
			return ""
		}
		return object("type", t.start.Get("type").Raw, field, quote(t.text.String()), "signature", optional(t.signature.String()),
			"id", t.start.Get("id").Raw, "format", format.Raw, "index", t.start.Get("index").Raw)
	})
	if kept := object("reasoning_content", when(d.returnsReasoning, quote(d.reasoning.String())), "reasoning_details", array(details...)); kept != "{}" {
		d.opaque = []string{kept}
	}
}
