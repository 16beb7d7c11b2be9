// Package errand is the jobs of the agent role in which no model is asked anything. They
// run in its jail, so that the supervisor need not read or format what they show.
package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/term"

	"nullray/agent/context/skills"
	"nullray/agent/model"
	"nullray/agent/store/checkpoint/rewind"
	"nullray/agent/store/session"
	"nullray/jail/protocol"
	"nullray/jail/selftest"
	"nullray/jail/wire"
	"nullray/profiles/manual"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

// Run does the errand that start names, and gives the exit status.
func Run(ctx context.Context, start protocol.Start, supervisor *wire.Conn) (int, error) {
	switch start.Errand {
	case protocol.Document:
		_, err := fmt.Print(document(start.Settings))
		return 0, err
	case protocol.Diagnose:
		report, err := Diagnose(ctx, supervisor)
		fmt.Print(report)
		return 0, err
	case protocol.ListModels:
		return 0, listModels(ctx, start.Settings, supervisor)
	case protocol.ListSkills:
		return 0, skills.List(skills.Places{Folders: start.Setup.Folders, Project: cmp.Or(start.Policy.Top, start.Workspace), Workspace: start.Workspace}, os.Stdout)
	case protocol.ManageSessions:
		return 0, session.Manage(start.Settings, os.Stdout)
	case protocol.ReadLog:
		return readLog(start.Args, start.Settings.Dirs.State)
	case protocol.TestFixture, protocol.TestOwn:
		return selftest.Run(ctx, start, supervisor)
	case protocol.Undo:
		return 0, undoLastTurn(ctx, start)
	}
	return 0, fmt.Errorf("there is no errand %q", start.Errand)
}

func document(settings *setting.Settings) string {
	switch {
	case setting.Help.In(settings):
		return manual.Help()
	case setting.Manual.In(settings):
		return manual.Page(protocol.Version)
	}
	return manual.Completions(setting.Completions.In(settings))
}

func listModels(ctx context.Context, settings *setting.Settings, supervisor *wire.Conn) error {
	names, err := model.NewClient(supervisor, func() *setting.Settings { return settings }).Models(ctx)
	for _, name := range names {
		fmt.Println(safetext.Line(name))
	}
	return err
}

const undoUsage = `usage: nullray undo [--yes] [--all] [--git] [--redo] [--workspace DIR]

Takes back the files of the workspace's last turn, after showing what that changes.
  --yes   do not ask
  --all   also go back in files that you have changed since; your versions are set aside
  --git   also take back branches, stash and index
  --redo  reverse the last undo`

func undoLastTurn(ctx context.Context, start protocol.Start) error {
	switch {
	case setting.Help.In(start.Settings):
		_, err := fmt.Println(undoUsage)
		return err
	case len(start.Settings.Args) > 0:
		return errors.New(undoUsage)
	}
	root, err := os.OpenRoot(start.Workspace)
	if err != nil {
		return err
	}
	given := func(flag string) bool { return slices.Contains(start.Args, flag) }
	undo := rewind.Command{
		Yes: given("--yes") || given("-y"), All: given("--all"), Git: given("--git"), Redo: given("--redo"),
		Root: root, RepositoryTop: start.Policy.Top, Settings: start.Settings, Sandbox: start.Sandbox, Out: os.Stdout,
	}
	if term.IsTerminal(syscall.Stdin) {
		undo.Answers = os.Stdin
	}
	return undo.Run(ctx)
}
