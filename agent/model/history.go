package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nullray/profiles/providers"
)

// exchange is a turn of the model and what answers it, in the shape that every
// provider accepts: each call has one result, and the user speaks at most once.
type exchange struct {
	reply     Message // has no role in the first exchange
	results   []Message
	user      Message
	reminders []string
}

func (x exchange) hasUser() bool { return x.user.Content != "" || len(x.user.Media) > 0 }

// withRemindersInline adds the reminders to the last message. A message of their own
// would count as a new turn, and make chat templates drop the reasoning so far.
func (x exchange) withRemindersInline() exchange {
	last := &x.user
	if !x.hasUser() {
		x.results = slices.Clone(x.results)
		last = &x.results[len(x.results)-1]
	}
	last.Content = paragraphs(last.Content, strings.Join(x.reminders, "\n\n"))
	return x
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

// history is a conversation already encoded, so that a step costs what it adds.
type history struct {
	messages []Message // the caller's own, not a copy
	done     []encoded
	text     []byte
	// firstUse maps a call's id to the exchange that has it.
	firstUse map[string]int
	form     historyForm
}

// historyForm is what, besides the messages, decides how they are encoded.
type historyForm struct {
	inWords bool
	// root stands for the system prompt and the tools, if reasoning is bound to them.
	root string
}

// encoded says where an exchange ends in messages and in text.
type encoded struct {
	messageEnd, textEnd int
	// Attachments are sent while an exchange is recent, and again after a rewind.
	hasMedia, recent bool
	// digest stands for the request up to here, if reasoning is bound to that.
	digest string
}

// encode gives a request's body, and the digest to which its reply's reasoning is bound.
// The conversation goes last, so that each request starts with the bytes of the one before.
func (q query) encode(f *frame) (body []byte, digest string) {
	h := q.takeHistory(historyForm{q.inWords, f.root})
	defer q.keepHistory(h)
	mediaFrom := q.mediaStart()
	h.keepCommon(q.Messages, mediaFrom)

	for start := len(h.messages); ; {
		end := exchangeEnd(q.Messages, start, len(h.done) == 0)
		x := q.newExchange(h, q.Messages[start:end], end > mediaFrom)
		text := q.dialect.exchange(q, x)
		digest = when(q.facts.Binds, digestOf(h.digest(), text))
		if end == len(q.Messages) {
			return assemble(f, h.text, text), digest
		}
		h.text = append(append(h.text, text...), ',')
		for _, call := range x.reply.ToolCalls {
			h.firstUse[call.ID] = len(h.done)
		}
		h.messages = q.Messages[:end]
		h.done = append(h.done, encoded{end, len(h.text), hasMedia(q.Messages[start:end]), end > mediaFrom, digest})
		start = end
	}
}

func (h *history) digest() string {
	if len(h.done) == 0 {
		return h.form.root
	}
	return h.done[len(h.done)-1].digest
}

func startsExchange(m *Message) bool {
	return m.Role == Assistant && (len(m.ToolCalls) > 0 || strings.TrimSpace(m.Content) != "")
}

func exchangeEnd(messages []Message, start int, isFirst bool) int {
	end := start
	if !isFirst {
		end++
	}
	for end < len(messages) && !startsExchange(&messages[end]) {
		end++
	}
	return end
}

// keepCommon drops the exchanges from the first one that is no longer as it was.
func (h *history) keepCommon(messages []Message, mediaFrom int) {
	same := 0
	if len(messages) > 0 && len(h.messages) > 0 && &messages[0] == &h.messages[0] {
		same = min(len(messages), len(h.messages))
	}
	for same < min(len(messages), len(h.messages)) && isSame(&messages[same], &h.messages[same]) {
		same++
	}
	kept := slices.IndexFunc(h.done, func(e encoded) bool {
		return e.messageEnd > same || e.messageEnd >= len(messages) || !startsExchange(&messages[e.messageEnd]) ||
			e.hasMedia && e.recent != (e.messageEnd > mediaFrom)
	})
	if kept < 0 {
		return
	}
	var end encoded
	if kept > 0 {
		end = h.done[kept-1]
	}
	h.done, h.messages, h.text = h.done[:kept], h.messages[:end.messageEnd], h.text[:end.textEnd]
	maps.DeleteFunc(h.firstUse, func(_ string, exchange int) bool { return exchange >= kept })
}

// isSame is quick for a message that has not changed: its strings compare by address.
func isSame(a, b *Message) bool {
	return a.Content == b.Content && a.Role == b.Role && a.ToolCallID == b.ToolCallID && a.IsError == b.IsError && a.Origin == b.Origin &&
		isSameSlice(a.ToolCalls, b.ToolCalls) && isSameSlice(a.Opaque, b.Opaque) && isSameSlice(a.Media, b.Media)
}

func isSameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// takeHistory lends out the remembered conversation that starts as this one does.
func (q query) takeHistory(form historyForm) *history {
	q.state.Lock()
	defer q.state.Unlock()
	for i, h := range q.histories {
		if len(q.Messages) > 0 && h.form == form && isSame(&h.messages[0], &q.Messages[0]) {
			q.histories = slices.Delete(q.histories, i, i+1)
			return h
		}
	}
	return &history{firstUse: map[string]int{}, form: form}
}

func (t *target) keepHistory(h *history) {
	const most = 4
	if len(h.messages) > 0 {
		t.locked(func() { t.histories = append([]*history{h}, t.histories[:min(len(t.histories), most-1)]...) })
	}
}

const situationChanged = "[From nullray] Your situation has changed. This replaces what you were told before about the mode, the jail, further tools and the plan:\n\n"

// firstSystem is the System message that goes into the system prompt, or nil.
func firstSystem(messages []Message) *Message {
	for i := range messages {
		if messages[i].Role == System {
			return &messages[i]
		}
	}
	return nil
}

func (q query) newExchange(h *history, messages []Message, withMedia bool) (x exchange) {
	if len(h.done) > 0 {
		x.reply, messages = messages[0], messages[1:]
	}
	isOwn := x.reply.Origin == q.ref.String() && !q.isStale(x.reply) && hasSoundOpaque(x.reply) &&
		(x.reply.Bound == "" || x.reply.Bound == h.digest())
	if !isOwn {
		x.reply.Opaque = nil
	}
	x.reply.ToolCalls = slices.Clone(x.reply.ToolCalls)
	for i := range x.reply.ToolCalls {
		call := &x.reply.ToolCalls[i]
		result := call.Result(Interrupted, true)
		if at := slices.IndexFunc(messages, func(m Message) bool { return m.Role == Tool && m.ToolCallID == call.ID }); at >= 0 {
			result = messages[at]
		}
		call.ID = q.wireID(h, x.reply.ToolCalls[:i], call.ID)
		call.Arguments, call.Opaque = cmp.Or(when(isObject(call.Arguments), call.Arguments), "{}"), when(isOwn, call.Opaque)
		x.results = append(x.results, call.Result(cmp.Or(result.Content, "(no output)"), result.IsError))
	}
	for i, m := range messages {
		switch {
		case strings.TrimSpace(m.Content) == "":
		case m.Role == User:
			x.user.Content = paragraphs(x.user.Content, m.Content)
		case m.Role == Reminder:
			x.reminders = append(x.reminders, m.Content)
		case m.Role == System && &messages[i] != firstSystem(q.Messages):
			x.user.Content = paragraphs(situationChanged+m.Content, x.user.Content)
		}
		q.addMedia(&x.user, m.Media, withMedia)
	}
	if !x.hasUser() && len(x.results) == 0 {
		x.user.Content = "Continue."
	}
	if q.inWords {
		return x.inWords(q.offered)
	}
	return x
}

// hasSoundOpaque is for imported transcripts. The pieces go into a request as they are,
// where one that closes its brackets early could add fields of its own.
func hasSoundOpaque(m Message) bool {
	return !slices.ContainsFunc(m.Opaque, func(piece string) bool { return !isObject(piece) || piece != strings.TrimSpace(piece) }) &&
		!slices.ContainsFunc(m.ToolCalls, func(call ToolCall) bool { return call.Opaque != "" && !json.Valid([]byte("["+call.Opaque+"]")) })
}

// wireID keeps a call's id if the provider takes it and no other call has it.
// Otherwise it derives one, the same at every step.
func (q query) wireID(h *history, earlier []ToolCall, id string) string {
	const strictLength, longest = 9, 40
	_, used := h.firstUse[id]
	fits := id != "" && !used && !slices.ContainsFunc(earlier, func(c ToolCall) bool { return c.ID == id })
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	switch {
	case q.provider.Has(providers.StrictTurns):
		fits = fits && len(id) == strictLength && strings.Trim(id, alphanumeric) == ""
	case q.provider.Protocol == providers.AnthropicMessages:
		fits = fits && strings.Trim(id, alphanumeric+"_-") == ""
	case !q.provider.KeyOptional:
		fits = fits && len(id) <= longest
	}
	if fits {
		return id
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", len(h.done), len(earlier), id))
	return hex.EncodeToString(sum[:])[:strictLength]
}
