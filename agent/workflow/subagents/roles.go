package subagents

import (
	"fmt"
	"strings"

	"nullray/profiles/setting"
)

// role is what a subagent is for.
type role struct {
	name   string // its key in models.json
	mode   string // edit gets a worktree; the others read the workspace
	merges bool   // its changes come back
	prompt string
}

const (
	subagentPrompt = "You are a subagent. Your last reply is your report, and all that the one who started you sees: make it complete and short. "
	worktreePrompt = "You work in a private copy of the project, and cannot reach the original: take every path as relative to your copy. " +
		"Others may be changing their own copies, so change only what your task needs. " +
		"Leave your changes in the files; there is no need to commit. "
)

var (
	editor    = role{"edit", setting.ModeEdit, true, subagentPrompt + worktreePrompt}
	architect = role{name: "architect", mode: setting.ModePlan}
	answerer  = role{name: "answer", mode: setting.ModeAsk}
	taskRoles = [...]role{
		{"explore", setting.ModeAsk, false, subagentPrompt + "Find what is asked for, and cite path:line."},
		editor,
		{"review", setting.ModeAsk, false, subagentPrompt + "Look for faults. Give each with path:line and what goes wrong, the worst first."},
		{"verify", setting.ModeEdit, false, subagentPrompt + "You work in a copy of the project that is thrown away. Run the checks, fix nothing, and report what passed and failed."},
		architect,
	}
)

func findRole(name string) (role, error) {
	var names []string
	for _, r := range taskRoles {
		if strings.EqualFold(r.name, strings.TrimSpace(name)) {
			return r, nil
		}
		names = append(names, r.name)
	}
	return role{}, fmt.Errorf("%q is no role; use %s", name, strings.Join(names, ", "))
}
