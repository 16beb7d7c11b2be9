package model

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"nullray/profiles/setting"
)

// ollama is Ollama's own chat API. Its compatible one ignores the context size,
// and cuts a longer prompt without a word.
type ollama struct{}

func ollamaContext(q query) string {
	return count(cmp.Or(setting.ContextSize.In(q.settings), q.facts.Context, localWindow))
}

func (ollama) frame(q query) frame {
	think := optional(q.Effort)
	switch q.Effort {
	case "none":
		think = "false"
	case "minimal":
		think = `"low"`
	case "xhigh", "max":
		think = `"high"`
	}
	return frame{
		path: "/api/chat",
		fixed: []string{"model", quote(q.ref.Model), "stream", strconv.FormatBool(q.stream),
			"keep_alive", optional(setting.OllamaKeepAlive.In(q.settings)),
			"options", object("num_ctx", ollamaContext(q), "num_predict", count(q.MaxTokens), "temperature", number(q.Temperature), "top_p", number(q.TopP)),
			"tools", array(each(q.Tools, functionTool)...)},
		tuning: []string{"think", think},
		list:   "messages",
		first:  when(q.System != "", textMessage("system", q.System)),
	}
}

func (ollama) exchange(_ query, x exchange) string {
	x = x.withRemindersInline()
	calls := each(x.reply.ToolCalls, func(call ToolCall) string {
		return object("id", quote(call.ID), "function", object("name", quote(call.Name), "arguments", call.Arguments))
	})
	reply := extend(textMessage(Assistant, x.reply.Content), append([]string{object("tool_calls", array(calls...))}, x.reply.Opaque...)...)
	results := each(x.results, func(m Message) string {
		return extend(textMessage(Tool, m.Content), object("tool_name", quote(m.Name), "tool_call_id", quote(m.ToolCallID)))
	})
	user := extend(textMessage(User, x.user.Content), object("images", array(each(x.user.Media, Media.base64)...)))
	return join(when(x.reply.Role != "", reply), join(results...), when(x.hasUser(), user))
}

func (ollama) read(d *draft, event gjson.Result) {
	d.addReasoning(event.Get("message.thinking").Str)
	d.addText(event.Get("message.content").Str)
	for _, call := range event.Get("message.tool_calls").Array() {
		d.startCall(0, call.Get("id").Str, call.Get("function.name").Str).addArguments(call.Get("function.arguments"))
		d.announce()
	}
	if event.Get("done").Bool() {
		d.usage = Usage{Prompt: intAt(event, "prompt_eval_count"), Completion: intAt(event, "eval_count")}
		d.end(event.Get("done_reason").String())
		d.closed = true
	}
}

func (ollama) finish(d *draft) {
	if d.reasoning.Len() > 0 {
		d.opaque = []string{object("thinking", quote(d.reasoning.String()))}
	}
}
