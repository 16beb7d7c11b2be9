// Package model talks to language models. It has one message type, which is
// converted to a provider's own form only when a request is sent.
package model

import "slices"

// Role says who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
	// Reminder is nullray's own word to the model, on the topic in Name.
	Reminder Role = "reminder"
	// System is the part of the system prompt that can change, such as the mode. The first is
	// sent as the end of Request.System, and a later one where it stands.
	// Name lists the tools that are declared from there on.
	System Role = "system"
)

// Message is one entry of a conversation. Transcripts store it, so its tags are a format.
type Message struct {
	Role    Role    `json:"role" msgpack:"role"`
	Content string  `json:"content" msgpack:"content"`
	Media   []Media `json:"media,omitempty" msgpack:"media,omitempty"`

	// An assistant's message has these.
	Reasoning string     `json:"reasoning,omitempty" msgpack:"reasoning,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty" msgpack:"tool_calls,omitempty"`
	// Origin is "provider/model". Opaque fields go back to that model alone.
	Origin string `json:"origin,omitempty" msgpack:"origin,omitempty"`
	// Opaque is JSON that the provider wants back verbatim, such as signed reasoning.
	Opaque []string `json:"opaque,omitempty" msgpack:"opaque,omitempty"`
	// Bound is a digest of all that came before, if the reasoning in Opaque holds only after that.
	Bound string `json:"bound,omitempty" msgpack:"bound,omitempty"`

	// A tool's result has these.
	ToolCallID string `json:"tool_call_id,omitempty" msgpack:"tool_call_id,omitempty"`
	Name       string `json:"name,omitempty" msgpack:"name,omitempty"`
	IsError    bool   `json:"is_error,omitempty" msgpack:"is_error,omitempty"`
}

// IsAside tells what nullray has told the model from what was said and done.
func (m *Message) IsAside() bool { return m.Role == Reminder || m.Role == System }

// WithoutAsides is a copy with only what was said and done.
func WithoutAsides(messages []Message) []Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m Message) bool { return m.IsAside() })
}

// Count is the number of messages that are no asides.
func Count(messages []Message) (n int) {
	for i := range messages {
		if !messages[i].IsAside() {
			n++
		}
	}
	return n
}

// Last is the newest message that is no aside. It has no role if there is none.
func Last(messages []Message) Message {
	for _, message := range slices.Backward(messages) {
		if !message.IsAside() {
			return message
		}
	}
	return Message{}
}

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id" msgpack:"id"`
	Name string `json:"name" msgpack:"name"`
	// Arguments is JSON text as the model wrote it. It is never repaired.
	Arguments string `json:"arguments" msgpack:"arguments"`
	// Opaque is JSON that must come back with this call, such as Gemini's signature.
	Opaque string `json:"opaque,omitempty" msgpack:"opaque,omitempty"`
	// Fault, when set, says why the call must not run. Give it to the model as the call's error.
	Fault string `json:"fault,omitempty" msgpack:"fault,omitempty"`
}

// Media is an image, a sound or a video that goes with a user's message.
type Media struct {
	Name string `json:"name" msgpack:"name"`
	MIME string `json:"mime" msgpack:"mime"`
	Data []byte `json:"data" msgpack:"data"`
}

// Result is the message that answers the call.
func (c ToolCall) Result(content string, isError bool) Message {
	return Message{Role: Tool, ToolCallID: c.ID, Name: c.Name, Content: content, IsError: isError}
}

// Interrupted is the result of a call that was cut short, or never ran.
const Interrupted = "interrupted: this call has no result and may or may not have run"
