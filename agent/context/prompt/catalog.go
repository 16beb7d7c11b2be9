package prompt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"nullray/agent"
	"nullray/agent/app"
)

// A tool that the model looks up is described in a result and called through
// call_tool. Adding it to the request's tools would spoil the whole prompt cache.

// CatalogTools are search_tools and call_tool.
func CatalogTools(a *app.App) []agent.Tool {
	return []agent.Tool{{
		Name: app.SearchTools, Description: "Look up more tools, or all the options of one.", Parallel: true, Whole: true,
		Schema: `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`,
		Run: agent.Typed(func(_ context.Context, args struct{ Query string }, _ agent.Call) (string, error) {
			return search(a.Offered(), args.Query), nil
		}),
	}, {
		Name: app.CallTool, Description: "Run a tool from search_tools.",
		Schema:  `{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`,
		Forward: forward,
		Run:     func(context.Context, agent.Call) agent.Result { return agent.Failure("call_tool cannot call itself") },
	}}
}

func forward(raw json.RawMessage) (name, arguments string, err error) {
	args, err := agent.Decode[struct {
		Name      string
		Arguments json.RawMessage
	}](raw)
	if err == nil && args.Name == "" {
		err = errors.New("the argument name is missing")
	}
	// Some models write the object as a string.
	if json.Unmarshal(args.Arguments, &arguments) != nil {
		arguments = string(args.Arguments)
	}
	return args.Name, arguments, err
}

// listing names the tools that are not declared. A family, such as an MCP server's
// tools, becomes one entry when it is large.
func listing(a *app.App) string {
	_, listed := a.Catalog()
	if len(listed) == 0 {
		return ""
	}
	largest := 12
	if a.Lean() {
		largest = 2
	}
	sizes := map[string]int{}
	for _, tool := range listed {
		sizes[family(tool.Name)]++
	}
	var names []string
	for _, tool := range listed {
		name := tool.Name
		if sizes[family(name)] > largest {
			name = family(name) + "*"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return "More tools, through search_tools: " + strings.Join(names, ", ") + "."
}

func family(name string) string {
	if at := strings.LastIndex(name, "__"); at >= 0 {
		return name[:at+2]
	}
	if at := strings.Index(name, "_"); at >= 0 {
		return name[:at+1]
	}
	return name
}

// search describes the tools that the query names, or else those nearest to its words.
func search(tools []*agent.Tool, query string) string {
	const described, named = 5, 100
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
	found := slices.DeleteFunc(slices.Clone(tools), func(tool *agent.Tool) bool { return !slices.Contains(words, strings.ToLower(tool.Name)) })
	if len(found) == 0 {
		found = rank(tools, words)
	}
	var out strings.Builder
	if len(found) == 0 {
		out.WriteString("No tool matches.\n")
	} else {
		out.WriteString("Run these with call_tool(name, arguments).\n")
		shown := min(described, len(found))
		for _, tool := range found[:shown] {
			fmt.Fprintf(&out, "\n%s: %s\n%s\n", tool.Name, tool.Description, tool.Schema)
		}
		tools = found[shown:]
	}
	if len(tools) > 0 {
		out.WriteString("\nOthers:")
	}
	for _, tool := range tools[:min(named, len(tools))] {
		out.WriteString(" " + tool.Name)
	}
	if len(tools) > named {
		fmt.Fprintf(&out, " and %d more; narrow the query", len(tools)-named)
	}
	return out.String()
}

func rank(tools []*agent.Tool, words []string) (found []*agent.Tool) {
	scores := map[*agent.Tool]int{}
	for _, tool := range tools {
		name, about := strings.ToLower(tool.Name), strings.ToLower(tool.Description)
		for _, word := range words {
			word = cmp.Or(strings.TrimSuffix(word, "s"), word)
			if len(word) > 1 && strings.Contains(name, word) {
				scores[tool] += 3
			} else if len(word) > 3 && strings.Contains(about, word) {
				scores[tool]++
			}
		}
		if scores[tool] > 0 {
			found = append(found, tool)
		}
	}
	slices.SortStableFunc(found, func(a, b *agent.Tool) int { return scores[b] - scores[a] })
	return found
}
