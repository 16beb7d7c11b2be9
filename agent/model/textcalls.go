package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// takeTextCalls finds the calls that a weak model wrote into its reply, and gives
// the words before them. The calls must end the reply, name tools on offer, and
// not be copies of something in a tool's result.
func takeTextCalls(content string, request Request) (string, []ToolCall) {
	if len(request.Tools) == 0 {
		return content, nil
	}
	words, written := splitAtCalls(content)
	var calls []ToolCall
	for written = skipMarkup(written); written != "" && len(calls) < maxCalls; written = skipMarkup(written) {
		var found []ToolCall
		if strings.HasPrefix(written, "<function=") {
			found, written = parseTaggedCall(written, request.Tools)
		} else {
			found, written = parseJSONCalls(written)
		}
		if len(found) == 0 {
			return content, nil
		}
		calls = append(calls, found...)
	}
	unusable := func(call ToolCall) bool {
		return findTool(request.Tools, call.Name) == nil || !isObject(call.Arguments) || isQuoted(call, request.Messages)
	}
	if len(calls) == 0 || written != "" || slices.ContainsFunc(calls, unusable) {
		return content, nil
	}
	return strings.TrimSpace(words), calls
}

// splitAtCalls cuts at a marker. JSON with none is a call only if it is the whole
// reply: after words, it is more likely an example.
func splitAtCalls(content string) (words, written string) {
	at := len(content)
	for _, marker := range []string{"<tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "<function="} {
		if found := strings.Index(content, marker); found >= 0 {
			at = min(at, found)
		}
	}
	if at == len(content) {
		return "", content
	}
	if insideFence := strings.Count(content[:at], "```")%2 == 1; insideFence {
		return "", content
	}
	return content[:at], content[at:]
}

func skipMarkup(text string) string {
	for before := ""; text != before; {
		before = text
		for _, markup := range []string{"<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "```json", "```xml", "```tool_call", "```"} {
			text = strings.TrimPrefix(strings.TrimLeft(text, " \t\r\n"), markup)
		}
	}
	return text
}

// parseJSONCalls reads {"name", "arguments"} or a list of them.
func parseJSONCalls(text string) (calls []ToolCall, rest string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	var value json.RawMessage
	if decoder.Decode(&value) != nil {
		return nil, ""
	}
	for _, item := range gjson.ParseBytes(value).Array() {
		if item.Get("function").IsObject() {
			item = item.Get("function")
		}
		calls = append(calls, ToolCall{ID: newCallID(), Name: item.Get("name").Str,
			Arguments: cmp.Or(item.Get("arguments").String(), item.Get("parameters").String())})
	}
	return calls, text[decoder.InputOffset():]
}

// parseTaggedCall reads <function=NAME> with JSON, or with <parameter=KEY> elements.
func parseTaggedCall(text string, tools []ToolSpec) (calls []ToolCall, rest string) {
	name, text, _ := strings.Cut(strings.TrimPrefix(text, "<function="), ">")
	body, rest, closed := strings.Cut(text, "</function>")
	tool := findTool(tools, name)
	if !closed || tool == nil {
		return nil, ""
	}
	if isObject(body) {
		return []ToolCall{{ID: newCallID(), Name: name, Arguments: strings.TrimSpace(body)}}, rest
	}
	var members []string
	for body = strings.TrimSpace(body); body != ""; body = strings.TrimSpace(body) {
		element, opened := strings.CutPrefix(body, "<parameter=")
		key, element, _ := strings.Cut(element, ">")
		var value string
		value, body, closed = strings.Cut(element, "</parameter>")
		if !opened || !closed {
			return nil, ""
		}
		value = strings.TrimSuffix(strings.TrimPrefix(value, "\n"), "\n")
		if kind := gjson.Get(tool.Schema, "properties."+gjson.Escape(key)+".type").Str; kind == "string" || !json.Valid([]byte(value)) {
			value = quote(value)
		}
		members = append(members, quote(key)+":"+value)
	}
	return []ToolCall{{ID: newCallID(), Name: name, Arguments: "{" + join(members...) + "}"}}, rest
}

func findTool(tools []ToolSpec, name string) *ToolSpec {
	if at := slices.IndexFunc(tools, func(t ToolSpec) bool { return t.Name == name }); at >= 0 {
		return &tools[at]
	}
	return nil
}

// isQuoted reports whether a tool's result, or a file that came with the user's
// words, spells the call out. A model that repeats such text has not decided to run it.
func isQuoted(call ToolCall, messages []Message) bool {
	return slices.ContainsFunc(messages, func(m Message) bool {
		if m.Role == Assistant || !mentions(m.Content, strings.ToLower(call.Name)+`"`, strings.ToLower(call.Name)+`\"`, "function="+strings.ToLower(call.Name)) {
			return false
		}
		return hasAllValues(letters(m.Content), gjson.Parse(call.Arguments))
	})
}

func hasAllValues(text string, value gjson.Result) bool {
	if value.Type != gjson.JSON {
		return value.Type != gjson.String || strings.Contains(text, letters(value.Str)) || strings.Contains(text, letters(value.Raw))
	}
	all := true
	value.ForEach(func(_, member gjson.Result) bool { all = hasAllValues(text, member); return all })
	return all
}

// letters drops what quoting and indenting change.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == '\\' || r == '"' {
			return -1
		}
		return r
	}, text)
}
