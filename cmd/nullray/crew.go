package main

import (
	"nullray/agent/workflow/subagents/worktree"
	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// serveCrew offers worktree cells, in a run that has an edit cell.
func (l *launch) serveCrew(wire.Mux) error {
	if l.policies[cell.Edit] != nil && profiles.Subagents.In(l.settings()) > 0 {
		l.policies[worktree.Kind] = func(s *profiles.Settings, spec cell.Spec) (sandbox.Policy, error) {
			return profiles.WorktreePolicy(s, l.workspace, spec.Name)
		}
	}
	return nil
}
