package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/agent/model/catalog"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) frame(q query) frame {
	// Prompt and reply share the context, of which compaction keeps a fifth free.
	const usualLimit, largestLimit = 32_000, 128_000
	limit := cmp.Or(q.MaxTokens, min(cmp.Or(q.facts.Output, usualLimit), cmp.Or(q.facts.Context/5, usualLimit), largestLimit))
	thinking, output := claudeThinking(q, limit)
	sampled := !q.facts.FixedSampling && (q.Effort == "" || q.Effort == "none")
	if q.Temperature != nil {
		// The scale ends at 1, and a request may not have both.
		q.Temperature, q.TopP = new(min(*q.Temperature, 1)), nil
	}
	tools := each(q.Tools, func(t ToolSpec) string {
		return object("name", quote(t.Name), "description", optional(t.Description), "input_schema", t.schema())
	})
	return frame{
		path: "/messages",
		fixed: []string{"model", quote(q.ref.Model), "max_tokens", count(limit), "stream", strconv.FormatBool(q.stream),
			"tools", array(tools...), "system", q.systemBlocks()},
		tuning: []string{"temperature", when(sampled, number(q.Temperature)), "top_p", when(sampled, number(q.TopP)),
			"thinking", thinking, "output_config", output},
		extras: []string{when(strings.Contains(thinking, "display"), "display")},
		list:   "messages",
	}
}

// claudeThinking gives the fields thinking and output_config. A model that the catalogue
// does not know is another maker's, and those take a budget.
func claudeThinking(q query, limit int) (thinking, output string) {
	const leastBudget = 1024
	adaptive := q.facts.Reasoning == catalog.Adaptive
	switch {
	case q.Effort == "none":
		return when(adaptive, `{"type":"disabled"}`), ""
	case adaptive && (q.Effort != "" || q.facts.Thinks):
		summarised := strings.Contains(q.ref.Model, "claude") && !q.refuses("display")
		return object("type", `"adaptive"`, "display", when(summarised, `"summarized"`)), when(q.Effort != "", object("effort", optional(q.Effort)))
	case q.Effort == "":
		return "", ""
	}
	budget := max(leastBudget, min(thinkingBudget(q.Effort), limit*3/4))
	return when(budget < limit, object("type", `"enabled"`, "budget_tokens", count(budget))), ""
}

func thinkingBudget(effort Effort) int {
	return 1024 << max(0, slices.Index([]Effort{"minimal", "low", "", "medium", "high", "xhigh", "max"}, effort))
}

func textBlock(text string) string {
	return when(strings.TrimSpace(text) != "", object("type", `"text"`, "text", quote(text)))
}

func (anthropic) exchange(_ query, x exchange) string {
	reply := append(slices.Clone(x.reply.Opaque), textBlock(x.reply.Content))
	if x.reply.Content != "" && len(x.reply.Opaque) == 0 && len(x.reply.ToolCalls) > 0 {
		// A turn that has thinking must start with it.
		reply = []string{x.reply.ToolCalls[0].Opaque, reply[0]}
		x.reply.ToolCalls[0].Opaque = ""
	}
	for _, call := range x.reply.ToolCalls {
		reply = append(reply, call.Opaque, object("type", `"tool_use"`, "id", quote(call.ID), "name", quote(call.Name), "input", call.Arguments))
	}
	answer := each(x.results, func(m Message) string {
		return object("type", `"tool_result"`, "tool_use_id", quote(m.ToolCallID), "content", quote(m.Content), "is_error", when(m.IsError, "true"))
	})
	for _, m := range x.user.Media {
		answer = append(answer, object("type", `"image"`, "source", object("type", `"base64"`, "media_type", quote(m.MIME), "data", m.base64())))
	}
	if x.user.Content != "" {
		answer = append(answer, textBlock(x.user.Content))
	}
	answer = append(answer, each(x.reminders, textBlock)...)
	return join(when(x.reply.Role != "", object("role", `"assistant"`, "content", array(reply...))), object("role", `"user"`, "content", array(answer...)))
}

func (anthropic) read(d *draft, event gjson.Result) {
	index := event.Get("index").Int()
	switch event.Get("type").Str {
	case "message_start":
		readAnthropicUsage(d, event.Get("message.usage"))
	case "content_block_start":
		startBlock(d, index, event.Get("content_block"))
	case "content_block_delta":
		continueBlock(d, index, event.Get("delta"))
	case "content_block_stop":
		endBlock(d)
	case "message_delta":
		readAnthropicUsage(d, event.Get("usage"))
		d.end(event.Get("delta.stop_reason").String())
	case "message_stop":
		d.closed = true
	default:
		if !event.Get("content").IsArray() {
			return
		}
		for i, block := range event.Get("content").Array() {
			startBlock(d, int64(i), block)
			endBlock(d)
		}
		readAnthropicUsage(d, event.Get("usage"))
		d.end(event.Get("stop_reason").String())
		d.closed = true
	}
}

func startBlock(d *draft, index int64, block gjson.Result) {
	switch block.Get("type").Str {
	case "text":
		d.addText(block.Get("text").Str)
	case "thinking":
		d.thought = []*thought{{}}
		continueBlock(d, index, block)
	case "redacted_thinking":
		d.pending = append(d.pending, block.Raw)
	case "tool_use":
		call := d.startCall(index, block.Get("id").Str, block.Get("name").Str)
		if input := block.Get("input"); len(input.Map()) > 0 {
			call.addArguments(input)
		}
	}
}

func continueBlock(d *draft, index int64, delta gjson.Result) {
	d.addText(delta.Get("text").Str)
	d.addReasoning(delta.Get("thinking").Str)
	for _, t := range d.thought {
		t.text.WriteString(delta.Get("thinking").Str)
		t.signature.WriteString(delta.Get("signature").Str)
	}
	if call := d.callAt(index); call != nil {
		call.addArguments(delta.Get("partial_json"))
	}
}

// endBlock keeps thinking only if it was signed: the API rejects any other.
func endBlock(d *draft) {
	for _, t := range d.thought {
		if t.signature.Len() > 0 {
			d.pending = append(d.pending, object("type", `"thinking"`, "thinking", quote(t.text.String()), "signature", quote(t.signature.String())))
		}
	}
	d.thought = nil
	d.announce()
}

func readAnthropicUsage(d *draft, usage gjson.Result) {
	cached, written := intAt(usage, "cache_read_input_tokens"), intAt(usage, "cache_creation_input_tokens")
	d.usage.CacheWritten = max(d.usage.CacheWritten, written)
	d.usage.Prompt = max(d.usage.Prompt, intAt(usage, "input_tokens")+written+cached)
	d.usage.Cached = max(d.usage.Cached, cached)
	d.usage.Completion = max(d.usage.Completion, intAt(usage, "output_tokens"))
}

func (anthropic) finish(*draft) {}
