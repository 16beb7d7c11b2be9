package model

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

func (chat) read(d *draft, event gjson.Result) {
	if usage := event.Get("usage"); usage.IsObject() {
		d.usage = Usage{
			Prompt: intAt(usage, "prompt_tokens"), Completion: intAt(usage, "completion_tokens"),
			Reasoning:    intAt(usage, "completion_tokens_details.reasoning_tokens"),
			Cached:       max(intAt(usage, "prompt_tokens_details.cached_tokens"), intAt(usage, "prompt_cache_hit_tokens"), intAt(usage, "cached_tokens"), intAt(event, "timings.cache_n")),
			CacheWritten: intAt(usage, "prompt_tokens_details.cache_write_tokens"),
			CostUSD:      usage.Get("cost").Num, CostKnown: usage.Get("cost").Type == gjson.Number,
		}
		// With the user's own key at OpenRouter, cost is only its fee. The vendor bills the rest.
		if usage.Get("is_byok").Bool() {
			upstream := usage.Get("cost_details.upstream_inference_cost")
			d.usage.CostUSD, d.usage.CostKnown = d.usage.CostUSD+upstream.Num, upstream.Type == gjson.Number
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
	readChatContent(d, delta)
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

// readChatContent also takes Gemini's summaries, and the list of chunks that Mistral's reasoning models send.
func readChatContent(d *draft, delta gjson.Result) {
	content := delta.Get("content")
	switch {
	case delta.Get("extra_content.google.thought").Bool():
		summary, answer, closed := strings.Cut(strings.TrimPrefix(content.Str, "<thought>"), "</thought>")
		d.inThought = !closed
		d.addReasoning(summary)
		d.addText(answer)
	case d.inThought && content.Str != "":
		d.inThought = false
		d.addText(strings.TrimPrefix(content.Str, "</thought>"))
	default:
		d.addText(content.Str)
	}
	if !content.IsArray() {
		return
	}
	for _, part := range content.Array() {
		d.addText(part.Get("text").Str)
		for _, thinking := range part.Get("thinking").Array() {
			d.reasoningField = "content"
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
	for _, field := range [...]string{"reasoning_content", "reasoning"} {
		if text := delta.Get(field).Str; text != "" {
			d.reasoningField = cmp.Or(d.reasoningField, field)
			d.addReasoning(text)
			break
		}
	}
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
	text := quote(d.reasoning.String())
	kept := object("reasoning_content", when(d.reasoningField == "reasoning_content", text),
		"reasoning", when(d.reasoningField == "reasoning" && len(details) == 0, text), "reasoning_details", array(details...))
	if d.reasoningField == "content" {
		kept = object("type", `"thinking"`, "thinking", array(object("type", `"text"`, "text", text)))
	}
	if kept != "{}" {
		d.opaque = []string{kept}
	}
}
