package scripted

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// turn writes one Reply in the request's wire.
type turn struct {
	Reply
	w       http.ResponseWriter
	gone    <-chan struct{}
	request *Request
	prompt  int
	output  int
	bill    Bill
}

func newTurn(w http.ResponseWriter, r *http.Request, request *Request, reply Reply, bill Bill) turn {
	t := turn{reply, w, r.Context().Done(), request, cmp.Or(reply.PromptTokens, bill.Prompt), 1 + len(reply.Text)/4, bill}
	t.Calls = slices.Clone(t.Calls)
	for i := range t.Calls {
		t.Calls[i].ID = cmp.Or(t.Calls[i].ID, "call_"+rand.Text()[:12])
	}
	return t
}

func (t turn) write() {
	if t.request.Stream {
		t.w.Header().Set("Content-Type", "text/event-stream")
	}
	map[Wire]func(){Chat: t.chat, Messages: t.messages, Responses: t.responses}[t.request.Wire]()
}

// sign stands for a provider's signature or cipher: only the exact text verifies.
func sign(reasoning string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(reasoning))) }

// halves cuts text in two, so that clients must join deltas.
func halves(text string) []string {
	runes := []rune(text)
	return slices.DeleteFunc([]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}, func(s string) bool { return s == "" })
}

func (t turn) event(name string, data object) {
	if !t.request.Stream {
		return
	}
	if name != "" {
		data["type"] = name
		fmt.Fprintf(t.w, "event: %s\n", name)
	}
	fmt.Fprintf(t.w, "data: %s\n\n", encode(data))
}

// finishes honours Hold and Drop, and sends whole to a client that asked for no stream.
// It reports whether the stream's last frames should follow.
func (t turn) finishes(whole object) bool {
	if t.Hold != nil {
		_ = http.NewResponseController(t.w).Flush()
		select {
		case <-t.Hold:
		case <-t.gone:
		}
	}
	if !t.Drop && !t.request.Stream {
		writeJSON(t.w, whole)
	}
	return !t.Drop && t.request.Stream
}

func (t turn) stop(done, tools, capped string) string {
	switch {
	case t.Capped:
		return capped
	case len(t.Calls) > 0:
		return tools
	}
	return done
}

func with(base, more object) object {
	joined := maps.Clone(base)
	maps.Copy(joined, more)
	return joined
}

func (t turn) chat() {
	head := object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": t.request.Model}
	delta := func(d object) { t.event("", with(head, object{"choices": []object{{"index": 0, "delta": d}}})) }
	delta(object{"role": "assistant"})
	for _, piece := range halves(t.Reasoning) {
		delta(object{"reasoning_content": piece})
	}
	for _, piece := range halves(t.Text) {
		delta(object{"content": piece})
	}
	var calls []object
	for i, call := range t.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		delta(object{"tool_calls": []object{with(calls[i], object{"index": i, "function": object{"name": call.Name, "arguments": ""}})}})
		for _, piece := range halves(call.Arguments) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	stop := t.stop("stop", "tool_calls", "length")
	usage := object{"prompt_tokens": t.prompt, "completion_tokens": t.output, "total_tokens": t.prompt + t.output,
		"prompt_tokens_details": object{"cached_tokens": t.bill.Read, "cache_write_tokens": t.bill.Written}}
	message := object{"role": "assistant", "content": t.Text, "reasoning_content": t.Reasoning, "tool_calls": calls}
	if t.finishes(object{"choices": []object{{"message": message, "finish_reason": stop}}, "usage": usage}) {
		t.event("", with(head, object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": stop}}}))
		if t.request.Get("stream_options.include_usage").Bool() {
			t.event("", with(head, object{"choices": []object{}, "usage": usage}))
		}
		fmt.Fprint(t.w, "data: [DONE]\n\n")
	}
}

func (t turn) messages() {
	message := object{"id": "msg_" + rand.Text(), "type": "message", "role": "assistant", "model": t.request.Model, "content": []object{},
		"usage": object{"input_tokens": t.prompt - t.bill.Read - t.bill.Written, "output_tokens": t.output,
			"cache_read_input_tokens": t.bill.Read, "cache_creation_input_tokens": t.bill.Written}}
	t.event("message_start", object{"message": message})
	blocks := []object{}
	block := func(start, whole object, kind, field, text string, more ...object) {
		t.event("content_block_start", object{"index": len(blocks), "content_block": start})
		var deltas []object
		for _, piece := range halves(text) {
			deltas = append(deltas, object{"type": kind, field: piece})
		}
		for _, delta := range append(deltas, more...) {
			t.event("content_block_delta", object{"index": len(blocks), "delta": delta})
		}
		t.event("content_block_stop", object{"index": len(blocks)})
		blocks = append(blocks, with(start, whole))
	}
	if t.Reasoning != "" {
		signature := t.request.signThinking(t.Reasoning)
		block(object{"type": "thinking", "thinking": ""}, object{"thinking": t.Reasoning, "signature": signature},
			"thinking_delta", "thinking", t.Reasoning, object{"type": "signature_delta", "signature": signature})
	}
	if t.Text != "" {
		block(object{"type": "text", "text": ""}, object{"text": t.Text}, "text_delta", "text", t.Text)
	}
	for _, call := range t.Calls {
		whole := object{}
		if json.Valid([]byte(call.Arguments)) {
			whole["input"] = json.RawMessage(call.Arguments)
		}
		block(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}, whole, "input_json_delta", "partial_json", call.Arguments)
	}
	stop := object{"stop_reason": t.stop("end_turn", "tool_use", "max_tokens")}
	if t.finishes(with(with(message, stop), object{"content": blocks})) {
		t.event("message_delta", object{"delta": stop, "usage": object{"output_tokens": t.output}})
		t.event("message_stop", object{})
	}
}

func (t turn) responses() {
	response := object{"id": "resp_" + rand.Text(), "object": "response", "model": t.request.Model, "status": "in_progress"}
	t.event("response.created", object{"response": response})
	items := []object{}
	item := func(start, whole object, deltaEvent, text string) {
		start["id"] = "item_" + rand.Text()
		at := object{"output_index": len(items), "item_id": start["id"], "content_index": 0, "summary_index": 0}
		t.event("response.output_item.added", with(at, object{"item": start}))
		for _, piece := range halves(text) {
			t.event(deltaEvent, with(at, object{"delta": piece}))
		}
		items = append(items, with(start, whole))
		t.event("response.output_item.done", with(at, object{"item": items[len(items)-1]}))
	}
	if t.Reasoning != "" {
		item(object{"type": "reasoning", "summary": []object{}},
			object{"summary": []object{{"type": "summary_text", "text": t.Reasoning}}, "encrypted_content": sign(t.Reasoning)},
			"response.reasoning_summary_text.delta", t.Reasoning)
	}
	if t.Text != "" {
		item(object{"type": "message", "role": "assistant", "content": []object{}},
			object{"content": []object{{"type": "output_text", "text": t.Text}}}, "response.output_text.delta", t.Text)
	}
	for _, call := range t.Calls {
		item(object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": ""},
			object{"arguments": call.Arguments}, "response.function_call_arguments.delta", call.Arguments)
	}
	status := t.stop("completed", "completed", "incomplete")
	response = with(response, object{"status": status, "output": items,
		"usage": object{"input_tokens": t.prompt, "output_tokens": t.output, "total_tokens": t.prompt + t.output,
			"input_tokens_details": object{"cached_tokens": t.bill.Read}}})
	if t.Capped {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if t.finishes(response) {
		t.event("response."+status, object{"response": response})
	}
}
