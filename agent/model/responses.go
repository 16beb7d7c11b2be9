package model

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/agent/model/catalog"
)

// responses is OpenAI's Responses API, used with nothing stored at the provider.
type responses struct{}

func (responses) frame(q query) frame {
	reasons := q.Effort != "none" && (q.Effort != "" || q.facts.Reasoning == catalog.ByEffort)
	summary := when(reasons && !q.refuses("summary"), `"auto"`)
	tools := each(q.Tools, func(t ToolSpec) string {
		// Strict is the default here, and would make every optional argument required.
		return object("type", `"function"`, "name", quote(t.Name), "description", optional(t.Description), "parameters", t.schema(), "strict", "false")
	})
	const leastCap = 16
	return frame{
		path: "/responses",
		fixed: []string{"model", quote(q.ref.Model), "stream", strconv.FormatBool(q.stream), "store", "false",
			"tools", array(tools...), "instructions", optional(q.System)},
		tuning: []string{
			"reasoning", when(q.Effort != "" || summary != "", object("effort", optional(q.Effort), "summary", summary)),
			"include", when(reasons, `["reasoning.encrypted_content"]`),
			"max_output_tokens", when(q.MaxTokens > 0, count(max(q.MaxTokens, leastCap))),
			"temperature", when(!reasons, number(q.Temperature)),
			"top_p", when(!reasons, number(q.TopP)),
			"prompt_cache_key", quote(q.session)},
		extras: []string{when(summary != "", "summary")},
		list:   "input",
	}
}

// phasePrefix starts the opaque piece that is a member of the message, not an item before it.
const phasePrefix = `{"phase":`

func (responses) exchange(_ query, x exchange) string {
	x = x.withRemindersInline()
	var items []string
	text := textMessage(Assistant, x.reply.Content)
	for _, piece := range x.reply.Opaque {
		if strings.HasPrefix(piece, phasePrefix) {
			text = extend(text, piece)
		} else {
			items = append(items, piece)
		}
	}
	items = append(items, when(x.reply.Content != "", text))
	for _, call := range x.reply.ToolCalls {
		items = append(items, call.Opaque, object("type", `"function_call"`, "call_id", quote(call.ID), "name", quote(call.Name), "arguments", quote(call.Arguments)))
	}
	for _, result := range x.results {
		items = append(items, object("type", `"function_call_output"`, "call_id", quote(result.ToolCallID), "output", quote(result.Content)))
	}
	parts := each(x.user.Media, func(m Media) string {
		return object("type", `"input_image"`, "image_url", m.dataURL(), "detail", `"auto"`)
	})
	parts = append(parts, when(x.user.Content != "", object("type", `"input_text"`, "text", quote(x.user.Content))))
	return join(append(items, when(x.hasUser(), object("role", `"user"`, "content", array(parts...))))...)
}

func (responses) read(d *draft, event gjson.Result) {
	kind := event.Get("type").Str
	switch kind {
	case "response.output_text.delta":
		d.addText(event.Get("delta").Str)
	case "response.refusal.delta":
		d.addRefusal(event.Get("delta").Str)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.addReasoning(event.Get("delta").Str)
	case "response.reasoning_summary_part.added":
		d.addReasoning(when(d.reasoning.Len() > 0, "\n\n"))
	case "response.output_item.done":
		readItem(d, event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		readResponse(d, event.Get("response"), strings.TrimPrefix(kind, "response."))
	case "":
		if event.Get("output").IsArray() {
			readResponse(d, event, "completed")
		}
	}
}

// readItem takes a finished item. Its text counts only if no delta has brought it.
func readItem(d *draft, item gjson.Result) {
	switch item.Get("type").Str {
	case "reasoning":
		if d.reasoning.Len() == d.settled.reasoning {
			for _, part := range item.Get("summary").Array() {
				d.addReasoning(part.Get("text").Str)
			}
		}
		if item.Get("encrypted_content").Str != "" {
			d.pending = append(d.pending, item.Raw)
		}
	case "message":
		if d.text.Len() == d.settled.text {
			for _, part := range item.Get("content").Array() {
				d.addText(part.Get("text").Str)
				d.addRefusal(part.Get("refusal").Str)
			}
		}
		d.phase = item.Get("phase").Str
	case "function_call":
		d.startCall(0, item.Get("call_id").Str, item.Get("name").Str).addArguments(item.Get("arguments"))
		d.announce()
	}
	d.settled.items, d.settled.text, d.settled.reasoning = d.settled.items+1, d.text.Len(), d.reasoning.Len()
}

// readResponse takes the last event. implied is the status that its type stands for.
func readResponse(d *draft, response gjson.Result, implied string) {
	output := response.Get("output").Array()
	for _, item := range output[min(d.settled.items, len(output)):] {
		readItem(d, item)
	}
	usage := response.Get("usage")
	d.usage = Usage{
		Prompt: intAt(usage, "input_tokens"), Completion: intAt(usage, "output_tokens"),
		Reasoning: intAt(usage, "output_tokens_details.reasoning_tokens"), Cached: intAt(usage, "input_tokens_details.cached_tokens"),
		CacheWritten: intAt(usage, "input_tokens_details.cache_write_tokens"),
	}
	d.end(cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str, implied))
	d.closed = true
}

func (responses) finish(d *draft) {
	if d.phase != "" {
		d.opaque = append(d.opaque, object("phase", quote(d.phase)))
	}
}
