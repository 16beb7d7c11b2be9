// Package conversation puts the agent together. turn.go says what happens in a turn,
// parts.go what each kind of conversation is made of, and this file how a run begins.
package conversation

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
	"nullray/agent/context/skills"
	"nullray/agent/store/checkpoint/rewind"
	"nullray/agent/store/session"
	"nullray/agent/ui/printmode"
	"nullray/agent/ui/repl"
	"nullray/jail"
	"nullray/jail/audit"
	"nullray/jail/foreground"
	"nullray/jail/wire"
	"nullray/profiles"
)

// Agent is the agent role.
type Agent struct {
	checkpoints atomic.Pointer[rewind.Checkpoints]
}

// Calls are those that the supervisor makes.
func (ag *Agent) Calls() wire.Mux {
	calls := wire.Mux{}
	jail.Held.Handle(calls, func(_ context.Context, since time.Time) (wire.None, error) {
		if checkpoints := ag.checkpoints.Load(); checkpoints != nil {
			checkpoints.Held(since)
		}
		return wire.None{}, nil
	})
	return calls
}

// Run does what the supervisor has asked for, once the process is locked down, and gives the exit status.
func (ag *Agent) Run(start jail.Start, supervisor *wire.Conn) (int, error) {
	settings := start.Settings
	if !profiles.Print.In(settings) {
		runtime.SetDefaultGOMAXPROCS() // see StartAgent; keys must be read while a turn works
	}
	switch {
	case profiles.ManagesSessions(settings):
		return 0, session.Manage(settings, os.Stdout)
	case profiles.ListSkills.In(settings):
		return 0, skills.List(settings, start.Workspace, os.Stdout)
	case start.Undo != nil:
		return 0, undoLastTurn(start)
	}
	c, err := open(start, supervisor)
	if err != nil {
		return 0, err
	}
	ag.checkpoints.Store(c.checkpoints)
	if profiles.Print.In(settings) {
		return c.runPrint(), nil
	}
	return c.runREPL()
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

func isReview(settings *profiles.Settings) bool {
	return profiles.Review.In(settings) || profiles.Hunting(settings)
}

func open(start jail.Start, supervisor *wire.Conn) (c *conversation, err error) {
	root, err := os.OpenRoot(start.Workspace)
	if err != nil {
		return nil, err
	}
	host := app.Host{
		Workspace: start.Workspace, Root: root, Supervisor: supervisor, Sandbox: start.Sandbox,
		Audit: audit.NewReporter(supervisor), Files: map[string]*os.File{},
		Headless: profiles.Print.In(start.Settings) || !term.IsTerminal(syscall.Stdin),
	}
	for i, key := range start.FileKeys {
		host.Files[key] = start.Files[i]
	}
	a, err := app.New(host, start.Settings, nil)
	if err != nil {
		return nil, err
	}
	if isReview(start.Settings) {
		c = forReview(a)
	} else if c, err = forUser(a); err != nil {
		return nil, err
	}
	return c, c.attachments.AddNamed(start.Settings, start.FilesFor)
}

func (c *conversation) runREPL() (int, error) {
	talk := repl.Conversation{App: c.App, Session: c.session, Attachments: c.attachments}
	if c.subagents != nil {
		talk.Beside = c.subagents.LiveLines
	}
	status, err := repl.Run(context.Background(), talk)
	return status, errors.Join(err, c.Close())
}

func (c *conversation) runPrint() int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	foreground.Watch()
	talk := printmode.Conversation{App: c.App, Amend: c.amend}
	if isReview(c.Settings()) {
		talk.Job, talk.Amend = c.reviewer.Run, c.reviewer.Amend
	}
	return printmode.Run(ctx, talk, printmode.Streams{
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		Message: c.Files[profiles.MessageFile.Key()], Out: c.Files[profiles.Out.Key()],
	})
}
