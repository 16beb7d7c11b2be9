package agent

import (
	"slices"

	"nullray/agent/model"
)

// A request only ever adds to the one before: providers cache by prefix, and some models
// bind their reasoning to it. So what nullray tells the model stays in the history.

// Remind has the model told text before its next request, unless that is what the topic has
// last said. Empty text says nothing, and lets the topic say the same again. Any goroutine may
// call it, also while a tool runs.
func (h *History) Remind(topic, text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.waiting = slices.DeleteFunc(h.waiting, func(m model.Message) bool { return m.Name == topic })
	switch text {
	case "":
		delete(h.said, topic)
	case h.said[topic]:
	default:
		h.waiting = append(h.waiting, model.Message{Role: model.Reminder, Name: topic, Content: text})
	}
}

// Deliver appends the waiting reminders, and gives the conversation for a request.
func (h *History) Deliver() []model.Message {
	h.mu.Lock()
	waiting := h.waiting
	h.waiting = nil
	h.mu.Unlock()
	h.Append(waiting...)
	return h.Messages()
}

// System is the latest message of that role. It is empty if there is none.
func (h *History) System() model.Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.system
}

func (h *History) note(m *model.Message) {
	switch m.Role {
	case model.Reminder:
		h.said[m.Name] = m.Content
	case model.System:
		h.system = *m
	}
}
