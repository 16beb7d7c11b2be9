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
	"time"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/agent/permit"
	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// Host is what the process was given. Every App in it has the same one.
type Host struct {
	Workspace  string
	Root       *os.Root // the workspace
	Supervisor *wire.Conn
	Sandbox    sandbox.Plan
	Audit      *audit.Reporter
	// Files were named by flags and opened by the supervisor. The key is the setting's.
	Files map[string]*os.File
	// Headless is set when nobody can answer a prompt.
	Headless bool
	Features []Feature
}

// Feature adds one ability to an App. It runs before the first request, so it must be quick.
type Feature func(*App) error

// Tables are what features add to, while they are installed. Of the wrappers, the
// first is the outermost.
type Tables struct {
	Tools []agent.Tool
	// LateTools give tools that come and go. Any goroutine calls them.
	LateTools []func() []agent.Tool
	Commands  []Command
	Modes     []Mode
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

	// OnSteer may add to a message that was typed during a turn, or refuse it.
	OnSteer []func(ctx context.Context, text string) (string, error)
	// OnPermission may settle a call that the user would be asked about.
	OnPermission []func(context.Context, agent.Call, permit.Verdict) permit.Verdict

	// OnStart runs once the UI is set, and OnClose, last first, at the end.
	OnStart []func(context.Context) error
	OnClose []func() error
	// OnTrust runs when the user has given or revoked trust in the project's files.
	OnTrust []func(context.Context) error
	// OnReport amends the result of a print run.
	OnReport []func(*Report)
}

// Checkpoints make a turn's changes undoable.
type Checkpoints interface {
	// Prepare takes the turn's checkpoint before the user is asked about a change, so that
	// they hear in time what it cannot cover.
	Prepare(context.Context)
	// Mark comes right before each change.
	Mark(context.Context) error
	// Held is told that every command has been stopped since a time, and still is.
	Held(since time.Time)
}

// App is one conversation and what it works with.
type App struct {
	Host
	Tables
	Parent  *App // of a subagent
	UI      UI   // set by whoever drives the App, before Start
	Model   model.Completer
	History *agent.History
	// Client is the provider behind Model, for side models and embeddings.
	Client *model.Client
	// ReadCell and EditCell start on first use. Cell picks between them.
	ReadCell, EditCell *cell.Client
	// Checkpoints is nil in a subagent, and in a run that never writes.
	Checkpoints Checkpoints

	settings  atomic.Pointer[profiles.Settings]
	provided  []any
	approvals *approvals
	overGate  atomic.Int32 // calls that are running on the user's yes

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
	a.Observers = append(a.Observers, a.noteContext)
	a.Client = model.NewClient(host.Supervisor, a.Settings)
	a.Model = a.Client
	a.ReadCell = cell.NewClient(host.Supervisor, cell.Spec{Kind: cell.ReadOnly})
	a.EditCell = cell.NewClient(host.Supervisor, cell.Spec{Kind: cell.Edit})
	if parent != nil {
		a.approvals = parent.approvals
	} else {
		a.OnClose = append(a.OnClose, host.Audit.Flush)
		a.approvals = &approvals{asking: make(chan struct{}, 1)}
		if err := a.loadRules(context.Background()); err != nil {
			return nil, err
		}
	}
	for _, install := range host.Features {
		if err := install(a); err != nil {
			return nil, errors.Join(err, a.Close())
		}
	}
	return a, nil
}

// Start readies the features.
func (a *App) Start(ctx context.Context) error {
	if a.Parent == nil {
		a.reportRules()
	}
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

// Provide lets other features Find a value. Call it while installing.
func Provide[T any](a *App, value T) { a.provided = append(a.provided, value) }

// Find gives the value of that type that a feature provided, or else zero.
func Find[T any](a *App) (none T) {
	for _, provided := range a.provided {
		if value, ok := provided.(T); ok {
			return value
		}
	}
	return none
}
