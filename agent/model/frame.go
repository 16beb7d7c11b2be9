package model

import (
	"slices"
	"strings"

	"nullray/agent/model/catalog"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// frame is all of a request but the conversation.
type frame struct {
	path string
	// fixed and tuning are names and pieces in turn. A model may turn down any of tuning.
	fixed, tuning []string
	// extras name wishes inside those fields, or inside the conversation, that it may turn down too.
	extras []string
	// list names the conversation, and first is an item that goes before it.
	list, first string

	// head is the body up to the conversation, as made from basis and tools.
	head  string
	basis frameBasis
	tools []ToolSpec
	// marks is set if the conversation gets cache marks.
	marks bool
	// session names the conversation to the provider's cache, and root is that of historyForm.
	session, root string
}

// frameBasis is what a frame depends on, besides its target and its tools.
type frameBasis struct {
	settings                           *setting.Settings
	system, opening, temperature, topP string
	effort                             Effort
	maxTokens, refusals                int
	facts                              *catalog.Model
}

// frame keeps the tuning that is set, and that the model has not turned down. From one
// step to the next it is nearly always the same, and is then not encoded again.
func (q query) frame() *frame {
	basis := frameBasis{q.settings, q.System, q.opening(), number(q.Temperature), number(q.TopP), q.Effort, q.MaxTokens, 0, q.facts}
	var last *frame
	q.locked(func() { last, basis.refusals = q.lastFrame, len(q.refused) })
	if last != nil && last.basis == basis && slices.Equal(last.tools, q.Tools) {
		return last
	}
	q.session = digestOf(q.System, q.opening())
	f := q.dialect.frame(q)
	if q.provider.Has(providers.ModelInPath) && q.provider.Protocol == providers.AnthropicMessages {
		f.moveModelToPath(q)
	}
	f.session, f.marks = q.session, q.wantsMarks() && !q.refuses("cache_control")
	f.extras = slices.DeleteFunc(append(f.extras, when(f.marks, "cache_control")), func(name string) bool { return name == "" })
	f.root = when(q.facts.Binds, digestOf(append(each(q.Tools, functionTool), q.System)...))
	var tuning []string
	for pair := range slices.Chunk(f.tuning, 2) {
		if pair[1] != "" && !q.refuses(pair[0]) {
			tuning = append(tuning, pair...)
		}
	}
	f.tuning, f.basis, f.tools = tuning, basis, slices.Clone(q.Tools)
	f.head = strings.TrimSuffix(object(slices.Concat(f.fixed, f.tuning)...), "}") + `,"` + f.list + `":[` + when(f.first != "", f.first+",")
	q.locked(func() { q.lastFrame = &f })
	return &f
}

// moveModelToPath gives a Messages request the form that Vertex AI takes.
func (f *frame) moveModelToPath(q query) {
	f.path = "/" + q.ref.Model + ":rawPredict"
	if q.stream {
		f.path = "/" + q.ref.Model + ":streamRawPredict"
	}
	at := slices.Index(f.fixed, "model")
	f.fixed[at], f.fixed[at+1] = "anthropic_version", `"vertex-2023-10-16"`
}
