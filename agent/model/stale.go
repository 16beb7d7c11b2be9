package model

import (
	"errors"
	"net/http"
)

// Signed reasoning can stop being valid in ways that Message.Bound does not foresee: providers
// also bind it to the account. Every later request would then be refused, so such reasoning
// is left out from there on.

func refusesReasoning(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Status == http.StatusBadRequest &&
		(mentions(failed.Message, "signature") && mentions(failed.Message, "thinking", "thought") ||
			mentions(failed.Message, "encrypted content", "encrypted_content", "bound to a different conversation"))
}

// dropReasoning leaves the messages' reasoning out of every later request.
func (t *target) dropReasoning(messages []Message) {
	t.locked(func() {
		if t.stale == nil {
			t.stale = map[string]bool{}
		}
		for _, m := range messages {
			t.stale[reasoningOf(m)] = true
		}
		t.histories = nil
	})
}

func (t *target) isStale(reply Message) (stale bool) {
	t.locked(func() { stale = t.stale[reasoningOf(reply)] })
	return stale
}

// reasoningOf is a reply's first opaque piece, which stands for all of them.
func reasoningOf(m Message) string {
	if len(m.Opaque) > 0 {
		return m.Opaque[0]
	}
	for _, call := range m.ToolCalls {
		if call.Opaque != "" {
			return call.Opaque
		}
	}
	return ""
}
