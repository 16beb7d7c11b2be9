package scripted

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	_ "image/png" // for checkImage
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is a conversation as the server received it, in one form for all wires.
type Request struct {
	Number int // from 1
	Wire   Wire
	Path   string
	Header http.Header
	Body   []byte

	Model    string
	Stream   bool
	System   string
	Messages []Message
	Tools    []string
}

// Message is one turn. Its role is user, assistant or tool.
type Message struct {
	Role   string
	Text   string
	Calls  []Call
	CallID string
}

// Get reads a field of the body by gjson path.
func (r *Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Last is the newest message.
func (r *Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

// News is the text that follows the model's last turn: tool results and the user's words.
func (r *Request) News() string {
	start := len(r.Messages)
	for start > 0 && r.Messages[start-1].Role != "assistant" {
		start--
	}
	return joinText(r.Messages[start:])
}

// History is the text of every message.
func (r *Request) History() string { return joinText(r.Messages) }

// Steps counts the model's turns so far.
func (r *Request) Steps() (steps int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			steps++
		}
	}
	return steps
}

func joinText(messages []Message) string {
	texts := make([]string, len(messages))
	for i, m := range messages {
		texts[i] = m.Text
	}
	return strings.Join(texts, "\n")
}

func (r *Request) parse() error {
	if !gjson.ValidBytes(r.Body) {
		return errors.New("the body is not JSON")
	}
	if err := r.checkCloud(); err != nil {
		return err
	}
	if r.Model == "" {
		return errors.New("model is required")
	}
	for _, tool := range r.Get("tools").Array() {
		if err := checkSchema(tool); err != nil {
			return err
		}
		r.Tools = append(r.Tools, cmp.Or(tool.Get("function.name").Str, tool.Get("name").Str, tool.Get("type").Str))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(r.Tools)))) != len(r.Tools) {
		return errors.New("tool names must be unique")
	}
	parse := map[Wire]func() error{Chat: r.parseChat, Messages: r.parseMessages, Responses: r.parseResponses}[r.Wire]
	return cmp.Or(parse(), r.checkOrder())
}

// checkOrder holds the rules that all wires share.
func (r *Request) checkOrder() error {
	if len(r.Messages) == 0 || r.Messages[0].Role != "user" {
		return errors.New("the first message must be the user's")
	}
	if r.Last().Role == "assistant" {
		return errors.New("the last message must be the user's or a tool's")
	}
	open, seen := map[string]bool{}, map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case m.Role == "tool" && !open[m.CallID]:
			return fmt.Errorf("message %d answers %q, which is no open tool call", i, m.CallID)
		case m.Role == "tool":
			delete(open, m.CallID)
		case m.Role != "user" && m.Role != "assistant":
			return fmt.Errorf("message %d has the role %q", i, m.Role)
		case len(open) > 0:
			return fmt.Errorf("message %d follows tool calls that have no result", i)
		}
		for _, call := range m.Calls {
			if call.ID == "" || call.Name == "" || seen[call.ID] {
				return fmt.Errorf("message %d: a tool call needs a name and an id of its own", i)
			}
			if !gjson.Valid(call.Arguments) || !gjson.Parse(call.Arguments).IsObject() {
				return fmt.Errorf("message %d: a tool call's arguments must be a JSON object", i)
			}
			open[call.ID], seen[call.ID] = true, true
		}
	}
	if len(open) > 0 {
		return errors.New("the last tool calls have no result")
	}
	return nil
}

// textOf reads content that is a string or a list of parts. Other parts show as [type].
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var texts []string
	for _, part := range content.Array() {
		texts = append(texts, cmp.Or(part.Get("text").Str, "["+part.Get("type").Str+"]"))
	}
	return strings.Join(texts, "\n")
}

func (r *Request) parseChat() error {
	if r.Get("stream_options").Exists() && !r.Stream {
		return errors.New("stream_options is only allowed when stream is true")
	}
	if r.Get("tools").Exists() && len(r.Tools) == 0 {
		return errors.New("tools must not be empty")
	}
	for i, raw := range r.Get("messages").Array() {
		m := Message{Role: raw.Get("role").Str, Text: textOf(raw.Get("content")), CallID: raw.Get("tool_call_id").Str}
		for _, call := range raw.Get("tool_calls").Array() {
			m.Calls = append(m.Calls, Call{call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Str})
		}
		switch {
		case i == 0 && (m.Role == "system" || m.Role == "developer"):
			r.System = m.Text
		case m.Role == "assistant" && m.Text == "" && len(m.Calls) == 0:
			return fmt.Errorf("message %d needs content or tool_calls", i)
		default:
			r.Messages = append(r.Messages, m)
		}
	}
	return nil
}

func (r *Request) parseMessages() error {
	thinking := r.Get("thinking.type").Str
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("the anthropic-version header is required")
	case r.Get("max_tokens").Int() < 1:
		return errors.New("max_tokens is required")
	case thinking == "enabled" && (r.Get("thinking.budget_tokens").Int() < 1024 || r.Get("thinking.budget_tokens").Int() >= r.Get("max_tokens").Int()):
		return errors.New("thinking.budget_tokens must be at least 1024 and less than max_tokens")
	case thinking != "" && thinking != "disabled" && r.Get("temperature").Exists() && r.Get("temperature").Num != 1:
		return errors.New("temperature may only be 1 when thinking is enabled")
	case r.bindsThinking() && (thinking == "enabled" || r.Get("temperature").Exists()):
		return errors.New("this model takes neither a thinking budget nor a temperature")
	case r.Get("temperature").Exists() && r.Get("top_p").Exists():
		return errors.New("temperature and top_p cannot both be specified")
	case strings.Count(string(r.Body), `"cache_control":`) > 4:
		return errors.New("at most 4 blocks may have cache_control")
	}
	r.System = textOf(r.Get("system"))
	for i, raw := range r.Get("messages").Array() {
		if err := r.parseBlocks(raw.Get("role").Str, raw.Get("content")); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return r.checkBinding()
}

func (r *Request) parseBlocks(role string, content gjson.Result) error {
	if content.Str == "" && content.Get("#").Int() == 0 {
		return errors.New("content must not be empty")
	}
	if !content.IsArray() {
		r.add(Message{Role: role, Text: content.Str})
		return nil
	}
	for _, block := range content.Array() {
		switch kind := block.Get("type").Str; kind {
		case "text":
			if strings.TrimSpace(block.Get("text").Str) == "" {
				return errors.New("text blocks must not be blank")
			}
			r.add(Message{Role: role, Text: block.Get("text").Str})
		case "thinking":
			if own, _, _ := strings.Cut(block.Get("signature").Str, "."); own != sign(block.Get("thinking").Str) {
				return errors.New("invalid signature in thinking block")
			}
		case "redacted_thinking":
		case "image":
			if err := checkImage(block.Get("source.data").Str); err != nil {
				return err
			}
			r.add(Message{Role: role, Text: "[image]"})
		case "tool_use":
			if strings.Trim(strings.ToLower(block.Get("id").Str), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
				return errors.New("tool_use.id must match ^[a-zA-Z0-9_-]+$")
			}
			r.add(Message{Role: role, Calls: []Call{{block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw}}})
		case "tool_result":
			r.add(Message{Role: "tool", CallID: block.Get("tool_use_id").Str, Text: textOf(block.Get("content"))})
		default:
			r.add(Message{Role: role, Text: "[" + kind + "]"})
		}
	}
	return nil
}

// checkImage holds Anthropic's limits. Tests may send a few bytes in place of a picture.
func checkImage(data string) error {
	size, _, _ := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if len(data) > 5<<20 || max(size.Width, size.Height) > 8000 {
		return errors.New("the image exceeds 5 MB, or 8000 pixels on a side")
	}
	return nil
}

func (r *Request) parseResponses() error {
	if r.Get("max_tokens").Exists() || r.Get("messages").Exists() {
		return errors.New("unknown parameter: use max_output_tokens and input")
	}
	r.System = r.Get("instructions").Str
	items := r.Get("input").Array()
	for i, item := range items {
		switch role := item.Get("role").Str; item.Get("type").Str {
		case "reasoning":
			if item.Get("encrypted_content").Str != sign(textOf(item.Get("summary"))) {
				return fmt.Errorf("input.%d: the encrypted content could not be verified", i)
			}
			if i+1 == len(items) || items[i+1].Get("role").Str == "user" {
				return fmt.Errorf("input.%d: reasoning was provided without its following item", i)
			}
		case "function_call":
			r.add(Message{Role: "assistant", Calls: []Call{{item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str}}})
		case "function_call_output":
			r.add(Message{Role: "tool", CallID: item.Get("call_id").Str, Text: textOf(item.Get("output"))})
		default:
			if role == "system" || role == "developer" {
				r.System += textOf(item.Get("content"))
			} else {
				r.add(Message{Role: role, Text: textOf(item.Get("content"))})
			}
		}
	}
	return nil
}

// add joins pieces of one turn, as the wires that send pieces do.
func (r *Request) add(m Message) {
	if m.Role == "tool" || len(r.Messages) == 0 || r.Last().Role != m.Role {
		r.Messages = append(r.Messages, m)
		return
	}
	last := &r.Messages[len(r.Messages)-1]
	if last.Text != "" && m.Text != "" {
		last.Text += "\n"
	}
	last.Text += m.Text
	last.Calls = append(last.Calls, m.Calls...)
}
