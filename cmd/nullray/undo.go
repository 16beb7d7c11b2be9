package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/profiles"
	"nullray/sandbox"
)

const undoUsage = `usage: nullray undo [--yes] [--all] [--git] [--redo] [--workspace DIR]

Takes back the files of the workspace's last turn, after showing what that changes.
  --yes   do not ask
  --all   also go back in files that you have changed since; your versions are set aside
  --git   also take back branches, stash and index
  --redo  reverse the last undo`

// runUndo leaves the work to the agent role, in a jail that has the workspace and the checkpoints.
func runUndo(args, environ []string) (int, error) {
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return runPrompt(append([]string{"undo"}, args...), environ) // as in: nullray undo the renaming
	}
	take := func(names ...string) bool {
		given := len(args)
		args = slices.DeleteFunc(args, func(arg string) bool { return slices.Contains(names, arg) })
		return len(args) < given
	}
	request := profiles.UndoRequest{Yes: take("--yes", "-y"), All: take("--all"), Git: take("--git"), Redo: take("--redo")}
	settings, err := loadSettings(args, environ)
	switch {
	case err != nil:
		return exitError, err
	case profiles.Help.In(settings):
		fmt.Println(undoUsage)
		return 0, nil
	case len(settings.Args) > 0:
		return exitError, errors.New(undoUsage)
	}
	prepare := func(l *launch) error {
		l.start.Undo = &request
		return profiles.CheckWritable(settings, l.workspace)
	}
	return runErrand(settings, prepare, func(s *profiles.Settings, workspace string) (sandbox.Policy, error) {
		return profiles.AgentPolicy(s, workspace, true)
	})
}
