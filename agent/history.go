package agent

import (
	"slices"
	"sync"

	"nullray/agent/model"
)

// History is a conversation's messages. It is safe for concurrent use.
type History struct {
	emit func(Event)

	mu       sync.Mutex
	messages []model.Message
	// waiting are reminders for the next request, and said is what each topic has last said.
	waiting []model.Message
	said    map[string]string
	// system is the latest System message.
	system model.Message
}

// NewHistory is an empty history that reports its changes to emit.
func NewHistory(emit func(Event)) *History { return &History{emit: emit, said: map[string]string{}} }

// Messages is the conversation so far. Do not write into it.
func (h *History) Messages() []model.Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.messages)
}

// Append adds to the end.
func (h *History) Append(messages ...model.Message) {
	for _, message := range messages {
		h.mu.Lock()
		h.messages = append(h.messages, message)
		h.note(&message)
		h.mu.Unlock()
		h.emit(Appended{message})
	}
}

// Replace swaps the whole conversation. A call with no result gets an
// "interrupted" one, since providers refuse it otherwise, and is never run again.
func (h *History) Replace(messages []model.Message) { h.replace(messages, false) }

// Compact is Replace with a shorter form of the same conversation.
func (h *History) Compact(messages []model.Message) { h.replace(messages, true) }

func (h *History) replace(messages []model.Message, compacted bool) {
	paired := pairCalls(messages)
	h.mu.Lock()
	h.messages, h.system = paired, model.Message{}
	clear(h.said)
	for i := range paired {
		h.note(&paired[i])
	}
	if !compacted {
		h.waiting = nil
	}
	h.mu.Unlock()
	h.emit(Replaced{slices.Clip(paired), compacted})
}

// pairCalls gives each call exactly one result, straight after its message.
func pairCalls(messages []model.Message) []model.Message {
	paired := make([]model.Message, 0, len(messages))
	var open []model.ToolCall
	closeOpen := func() {
		for _, call := range open {
			paired = append(paired, call.Result(model.Interrupted, true))
		}
	}
	for _, message := range messages {
		if message.Role != model.Tool {
			closeOpen()
			open = append(open[:0], message.ToolCalls...)
			paired = append(paired, message)
		} else if at := slices.IndexFunc(open, func(c model.ToolCall) bool { return c.ID == message.ToolCallID }); at >= 0 {
			open = slices.Delete(open, at, at+1)
			paired = append(paired, message)
		}
	}
	closeOpen()
	return paired
}
