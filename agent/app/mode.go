package app

import (
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/permit"
	"nullray/profiles/setting"
)

// Mode is a row of the mode table. Its name is one of setting.Mode's values.
type Mode struct {
	Name string
	Help string
	// ReadOnly modes get a read-only cell and the tools of gate 0.
	ReadOnly bool
	// Commands gives a read-only mode run_shell as well.
	Commands bool
	Prompt   string // its section of the system prompt
}

// BuiltinModes are those that need no feature.
func BuiltinModes() []Mode {
	return []Mode{
		{Name: setting.ModeEdit, Help: "reads, edits and runs commands", Prompt: editPrompt},
		{Name: setting.ModeAsk, Help: "answers questions; never edits or runs anything", ReadOnly: true, Prompt: askPrompt},
	}
}

const editPrompt = `A question wants an answer, not an edit. Finish the whole task: read the code first, make the smallest change that does it properly, in the project's own ways, then run the checks that cover it. Fix causes; never weaken a test to pass it. Never undo or tidy changes that are the user's, and commit only when asked.`

const askPrompt = `You are in ask mode: you can read and search, but not edit files or run commands. Answer from the code and cite path:line. If a change is wanted, describe it; the user can switch to edit mode.`

// Mode is the one in force.
func (a *App) Mode() Mode { return a.Modes[a.modeIndex()] }

func (a *App) modeIndex() int {
	if at := a.findMode(setting.ModeIn(a.Settings())); at >= 0 {
		return at
	}
	return a.findMode(setting.ModeAsk)
}

func (a *App) findMode(name string) int {
	return slices.IndexFunc(a.Modes, func(mode Mode) bool { return mode.Name == name })
}

// CycleMode moves to the next mode.
func (a *App) CycleMode() Mode {
	if err := a.Set(setting.Mode.Entry, a.Modes[(a.modeIndex()+1)%len(a.Modes)].Name); err != nil {
		a.Notice("%v", err)
	}
	return a.Mode()
}

// Perms is the position of the permission dial.
func (a *App) Perms() setting.Permission { return a.Rules().perms(a.Settings()) }

// Gate is the user's gate, or the one that Perms implies.
func (a *App) Gate() agent.Gate {
	switch {
	case a.Settings().Has(setting.Gate.Entry):
		return agent.Gate(setting.Gate.In(a.Settings()))
	case a.Perms() == setting.PermsYolo:
		return agent.GateDestroy
	}
	return agent.GateShell
}

// ReadOnly reports whether the mode or the gate rules out every change.
func (a *App) ReadOnly() bool { return a.Mode().ReadOnly || a.Gate() == agent.GateRead }

// RunsReadOnlyCommands reports whether a read-only mode has run_shell. The kernel must
// keep it from writing, and somebody must be able to allow a command.
func (a *App) RunsReadOnlyCommands() bool {
	return a.Mode().Commands && setting.AgentTools.In(a.Settings()) && a.Sandbox.Keeps("S15") && a.Gate() >= agent.GateShell && a.CanAllowCommands()
}

// CanAllowCommands is false if every command would be denied, with nobody to ask.
func (a *App) CanAllowCommands() bool {
	switch perms := a.Perms(); {
	case perms == setting.PermsAllow, perms == setting.PermsYolo, perms == setting.PermsAdaptive, !a.Headless && perms != setting.PermsSilentDeny:
		return true
	}
	return slices.ContainsFunc(a.Rules().allow(), func(rule permit.Rule) bool {
		return strings.HasPrefix(rule.String(), string(agent.Bash)) || rule.Tool() == "run_shell"
	})
}
