package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"nullray/agent/model/catalog"
	"nullray/profiles/providers"
)

// A local model whose chat template knows no tools gets them in words. llama.cpp
// would drop them, and the calls in the history, without saying so.

// readProps learns what a llama.cpp server can do. An old one may tell nothing.
func (t *target) readProps(ctx context.Context) error {
	if !t.provider.Has(providers.CachePrompt) {
		return nil
	}
	props, err := t.get(ctx, "/props")
	t.toolsInWords = props.Get("chat_template_caps.supports_tools").Raw == "false"
	return cmp.Or(unlessAnswered(err), t.learn(catalog.Model{Context: intAt(props, "default_generation_settings.n_ctx")}))
}

// unlessAnswered drops the error of a server that is there, but lacks an optional path.
func unlessAnswered(err error) error {
	if failed, ok := errors.AsType[*Error](err); ok && failed.Status != 0 && failed.Status != http.StatusServiceUnavailable {
		return nil
	}
	return err
}

// lacksTools tells Ollama's, and vLLM's, refusal of a request that has tools.
func lacksTools(err error) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && mentions(failed.Message, "does not support tools", "--enable-auto-tool-choice", "requires --jinja")
}

func (q query) withToolsInWords() query {
	q.inWords = true
	if len(q.Tools) == 0 {
		return q
	}
	tools := each(q.Tools, func(t ToolSpec) string {
		return object("name", quote(t.Name), "description", optional(t.Description), "parameters", t.schema())
	})
	q.System = paragraphs(q.System, "You have access to the following tools:\n<tools>"+array(tools...)+"</tools>\n\n"+
		"To use a tool, reply in exactly this format and wait for its result:\n"+
		`<tool_call>[{"name": "tool_name", "arguments": {"argument": "value"}}]</tool_call>`)
	q.Tools = nil
	return q
}

func (x exchange) inWords(offered []ToolSpec) exchange {
	if len(x.results) == 0 {
		return x
	}
	// The spaces are the ones that models write, so that the server's cache still matches.
	calls := each(x.reply.ToolCalls, func(call ToolCall) string {
		return `{"name": ` + quote(call.Name) + `, "arguments": ` + call.Arguments + "}"
	})
	results := each(x.results, func(m Message) string {
		fence := fenceFor(m.Content)
		return "The tool " + m.Name + " returned:\n" + fence + "\n" + strings.TrimSuffix(m.Content, "\n") + "\n" + fence
	})
	x.reply.Content = paragraphs(x.reply.Content, "<tool_call>["+strings.Join(calls, ", ")+"]</tool_call>")
	x.user.Content = paragraphs(strings.Join(results, "\n"), cmp.Or(x.user.Content, nextStep(x.results[len(x.results)-1], offered)))
	x.reply.ToolCalls, x.results = nil, nil
	return x
}

// withoutGuesses drops what follows a reply's reads. A model too small to know tools
// writes the edit in the same breath, from what it imagines the file to hold.
func withoutGuesses(calls []ToolCall) []ToolCall {
	for i := 1; i < len(calls); i++ {
		if calls[i-1].Name == "read_file" && calls[i].Name != "read_file" {
			return calls[:i]
		}
	}
	return calls
}

// nextStep keeps a small model from taking a result for a new request and making
// the same call again, and from describing an edit in place of making it.
func nextStep(result Message, offered []ToolSpec) string {
	switch {
	case result.IsError:
		return "That call failed. Correct it and try again."
	case result.Name == "read_file" && slices.ContainsFunc(offered, func(tool ToolSpec) bool { return tool.Name == "edit_file" }):
		return "If I asked for a fix or a change, make it now: reply with a <tool_call> to edit_file, with the faulty line as old_string and the corrected line as new_string. If I asked a question, answer it in plain words."
	}
	return "Use another tool if my request needs one. Otherwise answer it in plain words."
}

// fenceFor is a fence that the text cannot close. Tags would do too, but small models echo them.
func fenceFor(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence
}
