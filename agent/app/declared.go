package app

import (
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// The tools are the first thing in a request, so a change to them spoils all of the
// provider's cache. A conversation therefore keeps the tools that it began with. One that the
// mode rules out is refused when called, and one that comes later is reached through call_tool.
// A lean prompt has only what the mode allows, since a small model calls whatever it sees.

// Catalog splits the tools into those that a request declares in full, and those that it lists by name.
func (a *App) Catalog() (declared, listed []*agent.Tool) {
	offered := a.Offered()
	if a.Lean() || !setting.AgentTools.In(a.Settings()) {
		return a.split(offered)
	}
	all := a.AllTools()
	declared = named(all, strings.Fields(a.History.System().Name))
	switch {
	case serves(declared, offered):
	case a.Headless || a.Parent != nil:
		declared, _ = a.split(slices.Clone(offered))
	default: // the user may change the mode at any time
		declared, _ = a.split(all)
	}
	return declared, slices.DeleteFunc(offered, func(tool *agent.Tool) bool { return servesCatalog(tool) || has(declared, tool.Name) })
}

// recordOf names a request's tools, for the history to remember.
func (a *App) recordOf(tools []model.ToolSpec) string {
	if a.Lean() {
		return ""
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return strings.Join(names, " ")
}

// named leaves out the names that no tool has any more.
func named(all []*agent.Tool, names []string) []*agent.Tool {
	return slices.DeleteFunc(slices.Clone(all), func(tool *agent.Tool) bool { return !slices.Contains(names, tool.Name) })
}

// serves reports whether the declared tools will do: the essential ones are there, and the rest within reach.
func serves(declared, offered []*agent.Tool) bool {
	return has(declared, SearchTools) && has(declared, CallTool) &&
		!slices.ContainsFunc(offered, func(tool *agent.Tool) bool { return tool.Essential && !has(declared, tool.Name) })
}

func has(tools []*agent.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(tool *agent.Tool) bool { return tool.Name == name })
}

func servesCatalog(tool *agent.Tool) bool { return tool.Name == SearchTools || tool.Name == CallTool }
