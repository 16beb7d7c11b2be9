package model

import (
	"cmp"
	"strconv"
	"strings"

	"nullray/agent/model/catalog"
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
	sampled := !q.facts.FixedSampling || q.Effort == "none"
	system := quote(q.System)
	if q.wantsMarks() {
		system = cmp.Or(q.systemBlocks(), system)
	}
	return frame{
		path:  "/chat/completions",
		fixed: []string{"model", quote(q.ref.Model), "stream", strconv.FormatBool(q.stream), "tools", array(each(q.Tools, functionTool)...)},
		tuning: append(chatEffort(q),
			"stream_options", when(q.stream && !p.Has(providers.NoStreamOptions), `{"include_usage":true}`),
			capField, count(q.MaxTokens),
			"temperature", when(sampled, number(q.Temperature)),
			"top_p", when(sampled, number(q.TopP)),
			"cache_prompt", when(p.Has(providers.CachePrompt), "true"),
			"prompt_cache_key", when(p.Has(providers.CacheKey), quote(q.session)),
			"keep_alive", when(p.Has(providers.KeepAlive), optional(setting.OllamaKeepAlive.In(q.settings))),
			"options", when(p.Has(providers.KeepAlive), object("num_ctx", ollamaContext(q)))),
		list:  "messages",
		first: when(q.System != "", object("role", `"system"`, "content", system)),
	}
}

func chatEffort(q query) []string {
	p := q.provider
	bySwitch := q.facts.Reasoning == catalog.BySwitch || q.facts.Reasoning == "" && p.Has(providers.ThinkingSwitch)
	takesLevel := len(q.facts.Efforts) > 0 || q.facts.Reasoning == ""
	switch {
	case p.Has(providers.SignedCalls) && q.facts.Thinks && q.stream && !q.refuses("extra_body"):
		// Gemini gives summaries only through its own field, which excludes reasoning_effort.
		config := object("thinking_level", optional(q.Effort), "include_thoughts", "true")
		return []string{"extra_body", object("google", object("thinking_config", config))}
	case q.Effort == "" && !q.facts.Clears:
		return nil
	case p.Has(providers.Router):
		return []string{"reasoning", object("effort", optional(q.Effort))}
	case p.Has(providers.ThinkingFlag):
		return []string{"enable_thinking", strconv.FormatBool(q.Effort != "none")}
	case bySwitch && q.Effort == "none":
		return []string{"thinking", `{"type":"disabled"}`}
	case bySwitch:
		return []string{"thinking", object("type", `"enabled"`, "clear_thinking", when(q.facts.Clears, "false")),
			"reasoning_effort", when(takesLevel, optional(q.Effort))}
	}
	return []string{"reasoning_effort", optional(q.Effort)}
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

func (chat) exchange(q query, x exchange) string {
	x = x.withRemindersInline()
	content := func(m Message) string {
		if len(m.Media) == 0 && !q.wantsMarks() {
			return quote(m.Content)
		}
		parts := each(m.Media, func(m Media) string { return chatMedia(q.target, m) })
		return array(append(parts, when(m.Content != "", object("type", `"text"`, "text", quote(m.Content))))...)
	}
	var items []string
	if x.reply.Role != "" {
		items = append(items, chatReply(q, x.reply))
	}
	for _, result := range x.results {
		items = append(items, object("role", `"tool"`, "tool_call_id", quote(result.ToolCallID), "content", content(result)))
	}
	if !x.hasUser() {
		return join(items...)
	}
	if len(x.results) > 0 && q.provider.Has(providers.StrictTurns) {
		items = append(items, textMessage(Assistant, "Noted."))
	}
	return join(append(items, object("role", `"user"`, "content", content(x.user)))...)
}

// thinkingPrefix starts the opaque piece that is the first chunk of Mistral's content, not a member of the message.
const thinkingPrefix = `{"type":"thinking",`

func chatReply(q query, m Message) string {
	calls := make([]string, len(m.ToolCalls))
	for i, call := range m.ToolCalls {
		if i == 0 && call.Opaque == "" && q.provider.Has(providers.SignedCalls) {
			// Google's documented stand-in for a call that another model made.
			call.Opaque = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`
		}
		calls[i] = object("id", quote(call.ID), "type", `"function"`,
			"function", object("name", quote(call.Name), "arguments", quote(call.Arguments)), "extra_content", call.Opaque)
	}
	content := cmp.Or(optional(m.Content), "null")
	switch {
	case len(m.Opaque) == 0 && (q.facts.Echoes || len(calls) > 0 && q.provider.Has(providers.ThinkingSwitch)):
		m.Opaque = []string{`{"reasoning_content":""}`}
	case len(m.Opaque) > 0 && strings.HasPrefix(m.Opaque[0], thinkingPrefix):
		content, m.Opaque = array(m.Opaque[0], textBlock(m.Content)), nil
	}
	return extend(object("role", `"assistant"`, "content", content, "tool_calls", array(calls...)), m.Opaque...)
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
