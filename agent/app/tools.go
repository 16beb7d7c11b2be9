package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// The tools through which the model reaches those that are only listed.
const (
	SearchTools = "search_tools"
	CallTool    = "call_tool"
)

// AllTools lists the installed tools, then the late ones.
func (a *App) AllTools() (tools []*agent.Tool) {
	tools = make([]*agent.Tool, 0, len(a.Tools)+len(a.LateTools))
	add := func(set []agent.Tool) {
		for i := range set {
			tools = append(tools, &set[i])
		}
	}
	add(a.Tools)
	for _, late := range a.LateTools {
		add(late())
	}
	return tools
}

// Offered lists the tools that the model is told of. Those over the gate are among
// them where the user can be asked.
func (a *App) Offered() []*agent.Tool {
	limit := agent.GateDestroy
	switch {
	case !setting.AgentTools.In(a.Settings()):
		return nil
	case a.Mode().ReadOnly:
		limit = agent.GateRead
	case a.Headless:
		limit = a.Gate()
	}
	hasShell := a.RunsReadOnlyCommands()
	return slices.DeleteFunc(a.AllTools(), func(tool *agent.Tool) bool {
		return tool.Gate > limit && (!hasShell || !tool.FollowsMode) || tool.Suits != nil && !tool.Suits()
	})
}

// split divides tools into those to declare in full, and those to list by name.
func (a *App) split(offered []*agent.Tool) (declared, listed []*agent.Tool) {
	lean := a.Lean()
	catalogTools := 0
	declared, listed = make([]*agent.Tool, 0, len(offered)), make([]*agent.Tool, 0, len(offered))
	for _, tool := range offered {
		if servesCatalog(tool) {
			catalogTools++
		}
		if servesCatalog(tool) || !tool.Rare && (!lean || tool.Essential) {
			declared = append(declared, tool)
		} else {
			listed = append(listed, tool)
		}
	}
	if catalogTools < 2 || len(listed) == 0 {
		return slices.DeleteFunc(offered, servesCatalog), nil
	}
	return declared, listed
}

func specOf(tool *agent.Tool, lean bool) model.ToolSpec {
	if !lean || tool.Brief == nil {
		return model.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
	}
	names := tool.Brief.Arguments
	schema := fmt.Sprintf(`{"type":"object","properties":{"%s":{"type":"string"}},"required":["%s"]}`,
		strings.Join(names, `":{"type":"string"},"`), strings.Join(names, `","`))
	return model.ToolSpec{Name: tool.Name, Description: tool.Brief.Description, Schema: schema}
}

// Lean reports whether prompts should be as short as they can be.
func (a *App) Lean() bool {
	const smallWindow = 32_768
	if size := setting.PromptSize.In(a.Settings()); size != setting.PromptAuto {
		return size == setting.PromptLean
	}
	window := setting.ContextSize.In(a.Settings())
	return a.Client.Local() || window > 0 && window <= smallWindow
}

// FindTool finds any tool, offered or not: permissions refuse it with the reason.
func (a *App) FindTool(name string) (*agent.Tool, error) {
	if !setting.AgentTools.In(a.Settings()) {
		return nil, errors.New("tools are off (NULLRAY_AGENT_TOOLS=0); answer in words")
	}
	for _, tool := range a.AllTools() {
		if tool.Name == name {
			return tool, nil
		}
	}
	var names []string
	declared, _ := a.Catalog()
	for _, tool := range declared {
		names = append(names, tool.Name)
	}
	return nil, fmt.Errorf("there is no tool %q; use one of %s", name, strings.Join(names, ", "))
}
