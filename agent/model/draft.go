package model

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const maxCalls = 1000

// draft collects a reply as it arrives.
type draft struct {
	emit            func(Delta)
	text, reasoning strings.Builder
	calls           []*openCall
	announced       int // calls that a DeltaCall has told of

	opaque []string
	// pending is opaque items that belong before whatever comes next.
	pending []string
	// thought is reasoning that is still arriving, in the wire's own form.
	thought []*thought
	// reasoningField is where a chat server has sent its reasoning, and so where that goes back.
	reasoningField string
	// inThought is set between the tags that Gemini puts round its summaries.
	inThought bool
	// settled is how much of a Responses reply came in finished items.
	settled struct{ items, text, reasoning int }
	phase   string

	usage Usage
	// stop is set by the finish frame, and closed when nothing more will come.
	stop   Stop
	closed bool
	// failure is the server's word for an ending that leaves the reply broken.
	failure string
	// overflowed is set by an ending for lack of room in the context.
	overflowed bool
	// refused is set by text that the model marked as a refusal.
	refused bool
}

type openCall struct {
	ToolCall
	// index and given are the position and id that the server used for it.
	index     int64
	given     string
	arguments strings.Builder
}

type thought struct {
	start           gjson.Result
	text, signature strings.Builder
}

func (d *draft) addText(text string) {
	if text == "" {
		return
	}
	d.opaque, d.pending = append(d.opaque, d.pending...), nil
	d.text.WriteString(text)
	d.emit(Delta{Kind: DeltaText, Text: text})
}

func (d *draft) addRefusal(text string) {
	d.refused = d.refused || text != ""
	d.addText(text)
}

func (d *draft) addReasoning(text string) {
	if text != "" {
		d.reasoning.WriteString(text)
		d.emit(Delta{Kind: DeltaReasoning, Text: text})
	}
}

func (d *draft) startCall(index int64, id, name string) *openCall {
	if len(d.calls) > maxCalls {
		return &openCall{} // the reply is refused once this event has been read
	}
	d.announce()
	call := &openCall{ToolCall: ToolCall{ID: id, Name: name, Opaque: join(d.pending...)}, index: index, given: id}
	if id == "" || slices.ContainsFunc(d.calls, func(other *openCall) bool { return other.ID == id }) {
		call.ID = newCallID()
	}
	d.calls, d.pending = append(d.calls, call), nil
	return call
}

func newCallID() string { return "call_" + rand.Text()[:16] }

// callAt is the newest call with the index, or nil.
func (d *draft) callAt(index int64) *openCall {
	for _, call := range slices.Backward(d.calls) {
		if call.index == index {
			return call
		}
	}
	return nil
}

// addArguments takes a piece of JSON text, or the object itself.
func (c *openCall) addArguments(piece gjson.Result) {
	if piece.Type == gjson.JSON {
		c.arguments.Reset()
	}
	c.arguments.WriteString(piece.String())
}

func (c *openCall) isComplete() bool { return isObject(c.arguments.String()) }

func isObject(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && json.Valid([]byte(text))
}

// announce tells of the calls that are complete, in order.
func (d *draft) announce() {
	for ; d.announced < len(d.calls) && d.calls[d.announced].Fault == "" && d.calls[d.announced].isComplete(); d.announced++ {
		call := d.calls[d.announced]
		call.Arguments = call.arguments.String()
		d.emit(Delta{Kind: DeltaCall, Call: call.ToolCall})
	}
}

// reply is kept for as long as the conversation, so it holds no builder's slack and no part of an event.
func (d *draft) reply() Reply {
	m := Message{Role: Assistant, Content: strings.Clone(d.text.String()), Reasoning: strings.Clone(d.reasoning.String())}
	if d.refused || d.stop == StopRefusal {
		// A filter may have cut a call anywhere, or stopped the reply because of it.
		d.stop, d.calls = StopRefusal, nil
	}
	for i, call := range d.calls {
		if given := strings.TrimSpace(call.arguments.String()); given == "" || given == "null" {
			call.arguments.Reset()
			call.arguments.WriteString("{}")
		}
		call.ID, call.Name, call.Arguments = strings.Clone(call.ID), strings.Clone(cmp.Or(call.Name, "unnamed")), strings.Clone(call.arguments.String())
		switch {
		// Valid JSON proves nothing here: some servers close what the cap has cut.
		case d.stop == StopLength && i == len(d.calls)-1:
			call.Fault = "the output cap cut this call's arguments short, so it did not run; make the call again with less in it, such as a file in several parts"
		case !call.isComplete():
			call.Fault = "the arguments are not a JSON object, so the call did not run; send them again as valid JSON"
		}
		m.ToolCalls = append(m.ToolCalls, call.ToolCall)
	}
	d.announce()
	m.Opaque = d.opaque
	return Reply{Message: m, Usage: d.usage, Stop: cmp.Or(d.stop, StopDone)}
}

func intAt(value gjson.Result, path string) int { return int(value.Get(path).Int()) }
