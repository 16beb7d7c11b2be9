package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"nullray/agent/app"
	"nullray/agent/checkpoint/rewind"
	"nullray/agent/oneshot"
	"nullray/agent/repl"
	"nullray/agent/session"
	"nullray/agent/skills"
	"nullray/jail"
	"nullray/jail/audit"
	"nullray/jail/foreground"
	"nullray/jail/wire"
	"nullray/profiles"
)

// runAgent is the agent role.
func runAgent() (int, error) {
	var running atomic.Pointer[app.App]
	calls := wire.Mux{}
	jail.Held.Handle(calls, func(_ context.Context, since time.Time) (wire.None, error) {
		if a := running.Load(); a != nil && a.Checkpoints != nil {
			a.Checkpoints.Held(since)
		}
		return wire.None{}, nil
	})
	start, supervisor, err := jail.EnterAgent(calls)
	if err != nil {
		return exitError, err
	}
	watchCrashes(start)
	if !profiles.Print.In(start.Settings) {
		runtime.SetDefaultGOMAXPROCS() // see StartAgent; keys must be read while a turn works
	}
	if profiles.ManagesSessions(start.Settings) {
		return 0, session.Manage(start.Settings, os.Stdout)
	}
	if profiles.ListSkills.In(start.Settings) {
		return 0, skills.List(start.Settings, start.Workspace, os.Stdout)
	}
	if start.Undo != nil {
		return 0, undoLastTurn(start)
	}
	a, err := newApp(start, supervisor)
	if err != nil {
		return exitError, err
	}
	running.Store(a)
	if !profiles.Print.In(start.Settings) {
		status, err := repl.Run(context.Background(), a)
		return status, errors.Join(err, a.Close())
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	foreground.Watch()
	return oneshot.Run(ctx, a, oneshot.Streams{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Message: a.Files[profiles.MessageFile.Key()], Out: a.Files[profiles.Out.Key()],
	}), nil
}

func undoLastTurn(start jail.Start) error {
	root, err := os.OpenRoot(start.Workspace)
	if err != nil {
		return err
	}
	undo := rewind.Command{UndoRequest: *start.Undo, Root: root, Settings: start.Settings, Sandbox: start.Sandbox, Out: os.Stdout}
	if term.IsTerminal(syscall.Stdin) {
		undo.Answers = os.Stdin
	}
	return undo.Run(context.Background())
}

func newApp(start jail.Start, supervisor *wire.Conn) (*app.App, error) {
	root, err := os.OpenRoot(start.Workspace)
	if err != nil {
		return nil, err
	}
	host := app.Host{
		Workspace: start.Workspace, Root: root, Supervisor: supervisor, Sandbox: start.Sandbox,
		Audit: audit.NewReporter(supervisor), Files: map[string]*os.File{}, Features: features(start),
		Headless: profiles.Print.In(start.Settings) || !term.IsTerminal(syscall.Stdin),
	}
	for i, key := range start.FileKeys {
		host.Files[key] = start.Files[i]
	}
	return app.New(host, start.Settings, nil)
}
