// Package app wires the loop to a model, tools, permissions and a user. The REPL
// and print mode drive an App; everything else is a Feature that adds to its tables.
package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/jail/wire"
	"nullray/profiles"
)

// Host is what the process was given. Every App in it has the same one.
type Host struct {
	Workspace  string
	Root       *os.Root // the workspace
	Supervisor *wire.Conn
	// Headless is set when nobody can answer a prompt.
	Headless bool
	Features []Feature
}

// Feature adds one ability to an App. It runs before the first request, so it must be quick.
type Feature func(*App) error

// Tables are what features add to, while they are installed. Of the wrappers, the
// first is the outermost.
type Tables struct {
	Tools    []agent.Tool
	Commands []Command
	Modes    []Mode
	// Prompt has the sections of the system prompt. A section that changes spoils
	// the provider's cache: put such text in the request's Tail instead.
	Prompt []func() string
	// Observers see every event but Notice, one at a time. Of the App they may
	// call only Notice and what reads.
	Observers []func(agent.Event)

	// AroundTurn wraps the work on a prompt. A wrapper may call next again.
	AroundTurn []func(next TurnFunc) TurnFunc
	// AroundRequest wraps each request, and may show the model another history.
	AroundRequest []func(next agent.Requester) agent.Requester
	// AroundCall wraps each call. Permissions are innermost, so they judge what really runs.
	AroundCall []func(next agent.Runner) agent.Runner

	// OnStart runs once the UI is set, and OnClose, last first, at the end.
	OnStart []func(context.Context) error
	OnClose []func() error
}

// App is one conversation and what it works with.
type App struct {
	Host
	Tables
	Parent  *App // of a subagent
	UI      UI   // set by whoever drives the App, before Start
	Model   model.Completer
	History *agent.History

	settings atomic.Pointer[profiles.Settings]

	observing, showing sync.Mutex

	mu       sync.Mutex // guards what follows
	steering []string
	usage    Usage
}

// New installs the host's features in a fresh conversation. parent may be nil.
func New(host Host, settings *profiles.Settings, parent *App) (*App, error) {
	a := &App{Host: host, Parent: parent}
	a.settings.Store(settings)
	a.History = agent.NewHistory(a.Emit)
	a.Modes = builtinModes()
	for _, install := range host.Features {
		if err := install(a); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// Start readies the features.
func (a *App) Start(ctx context.Context) error {
	for _, start := range a.OnStart {
		if err := start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close winds the features up.
func (a *App) Close() (err error) {
	for _, end := range slices.Backward(a.OnClose) {
		err = errors.Join(err, end())
	}
	return err
}

// Settings are the ones in force now.
func (a *App) Settings() *profiles.Settings { return a.settings.Load() }

// Set changes a setting for the rest of the run, in this App alone.
func (a *App) Set(entry *profiles.Entry, text string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	changed, err := a.Settings().With(entry, text)
	if err == nil {
		a.settings.Store(changed)
	}
	return err
}

// Emit tells the observers, then the UI.
func (a *App) Emit(event agent.Event) {
	if _, isNotice := event.(agent.Notice); !isNotice {
		a.observing.Lock()
		defer a.observing.Unlock()
		for _, observe := range a.Observers {
			observe(event)
		}
	}
	a.showing.Lock()
	defer a.showing.Unlock()
	if a.UI != nil {
		a.UI.Show(event)
	}
}

// Notice gives the user one line. Before Start there is no UI to show it.
func (a *App) Notice(format string, args ...any) {
	a.Emit(agent.Notice{Text: fmt.Sprintf(format, args...)})
}

// Usage is what the conversation has cost.
type Usage struct {
	Total    model.Usage // side models and subagents too
	Last     model.Usage // of the loop's latest request: how full the context is
	Requests int
}

// Usage gives the counts so far.
func (a *App) Usage() Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.usage
}

// AddUsage counts a request, here and in the parents. The loop's own are counted already.
func (a *App) AddUsage(usage model.Usage) {
	for ; a != nil; a = a.Parent {
		a.mu.Lock()
		a.usage.Total.Add(usage)
		a.usage.Requests++
		a.mu.Unlock()
	}
}
