package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"syscall"

	"nullray/jail"
	"nullray/jail/cell"
	"nullray/jail/egress"
	"nullray/jail/gateway"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// launch is one run of the supervisor.
type launch struct {
	workspace string
	jail      *jail.Supervisor
	plan      sandbox.Plan
	gateway   *gateway.Gateway
	providers *gateway.Providers
	gate      *egress.Gate // of the cells that run the user's commands
	readGate  *egress.Gate // of the read-only one
	readOnly  bool         // no mode that writes can be reached
	notices   notices
	// start is what the agent will be told; a hook may add files to it.
	start jail.Start
	// policies has an entry for each kind of cell that the agent may ask for.
	policies map[cell.Kind]func(*profiles.Settings, cell.Spec) (sandbox.Policy, error)
	// afterAgent and onClose are run last first.
	afterAgent []func(syscall.WaitStatus)
	onClose    []func()

	mu      sync.Mutex
	current *profiles.Settings
}

// runSupervisor is the role that users start.
func runSupervisor(args, environ []string) (int, error) {
	if len(args) > 0 {
		if run := subcommand(args[0]); run != nil {
			return run(args[1:], environ)
		}
	}
	return runPrompt(args, environ)
}

func runPrompt(args, environ []string) (int, error) {
	settings, err := loadSettings(args, environ)
	if err != nil {
		return exitError, err
	}
	if run := action(settings); run != nil {
		return run(settings)
	}
	if err := settleReview(settings); err != nil {
		return exitError, err
	}
	l, err := newLaunch(settings)
	if err != nil {
		return exitError, err
	}
	defer l.close()
	defer l.recordPanic()
	return l.runAgent()
}

func loadSettings(args, environ []string) (*profiles.Settings, error) {
	settings, err := profiles.Load(args, environ)
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		notice(warning)
	}
	if err := profiles.ApplyImplied(settings); err != nil {
		return nil, err
	}
	return settings, profiles.ApplyCrew(settings)
}

func newLaunch(settings *profiles.Settings) (*launch, error) {
	workspace, err := profiles.FindWorkspace(settings)
	if err != nil {
		return nil, err
	}
	settings.KeepFromCells(profiles.SearchKeys(settings.Dirs)...)
	l := &launch{workspace: workspace, current: settings, readOnly: true}
	forWorkspace := func(s *profiles.Settings, spec cell.Spec) (sandbox.Policy, error) {
		return profiles.CellPolicy(s, profiles.CellOptions{Workspace: workspace, Project: workspace, Writable: spec.Kind == cell.Edit})
	}
	l.policies = map[cell.Kind]func(*profiles.Settings, cell.Spec) (sandbox.Policy, error){cell.ReadOnly: forWorkspace, cell.Edit: forWorkspace}
	l.jail, err = jail.New(jail.Options{
		Level: profiles.Sandbox.In(settings), Namespaces: profiles.UseNamespaces.In(settings), Limits: profiles.Limits(settings),
		Debug: profiles.Debug.In(settings), Policy: l.policy, Notice: l.notices.add,
		Reach:  func() sandbox.Reach { return profiles.WorkspaceReach(l.settings(), workspace, l.mayWrite()) },
		Layers: profiles.OpenLayers(settings, workspace),
	})
	return l, err
}

// settings are the ones in force. Only the hooks, before the agent runs, change them in place.
func (l *launch) settings() *profiles.Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// set changes a setting for the cells that start from now on.
func (l *launch) set(entry *profiles.Entry, text string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed, err := l.current.With(entry, text)
	if err == nil {
		l.current = changed
	}
	return err
}

func (l *launch) policy(spec cell.Spec) (sandbox.Policy, error) {
	build := l.policies[spec.Kind]
	if build == nil {
		return sandbox.Policy{}, fmt.Errorf("this run has no cell of kind %q", spec.Kind)
	}
	return build(l.settings(), spec)
}

func (l *launch) close() {
	l.jail.Close()
	for _, closer := range slices.Backward(l.onClose) {
		closer()
	}
}

// startAgent makes the plan while the agent starts.
func (l *launch) startAgent(first cell.Spec) (*jail.Agent, error) {
	plan := l.jail.PlanLazily
	// The REPL and the reports name the method.
	if !profiles.Print.In(l.settings()) || profiles.OutputFormat.In(l.settings()) != profiles.FormatText {
		l.jail.Probe()
		plan = l.jail.Plan
	}
	agent, err := l.jail.StartAgent()
	if err == nil {
		l.plan, err = plan(context.Background(), first)
	}
	return agent, err
}

func (l *launch) runAgent() (int, error) {
	first := firstCell(l.settings())
	l.readOnly = !agentWrites(l.settings())
	agent, err := l.startAgent(first)
	if err != nil {
		return exitError, err
	}
	// These are all the requests that the agent can make.
	requests := wire.Mux{}
	l.jail.Serve(requests)
	hooks := []func(wire.Mux) error{l.serveModels, l.openDoors, l.servePermits, l.servePlans, l.serveVCS, l.serveCrew, l.serveExtensions, l.serveTerminal}
	if profiles.Hunting(l.settings()) {
		hooks = []func(wire.Mux) error{l.serveModels, l.openDoors, l.servePermits, l.serveTerminal, l.confineHunt}
	}
	for _, serve := range append(hooks, l.serveReview) {
		if err := serve(requests); err != nil {
			return exitError, err
		}
	}
	if err := l.prepareStart(first); err != nil {
		return exitError, err
	}
	defer l.holdNotices()()
	status, err := agent.Run(l.start, requests)
	for _, hook := range slices.Backward(l.afterAgent) {
		hook(status)
	}
	return shellStatus(status), err
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

func (l *launch) prepareStart(first cell.Spec) (err error) {
	settings := l.settings()
	if err := profiles.CheckGrants(settings, l.workspace, first.Kind == cell.Edit); err != nil {
		return err
	}
	l.noteEnclosingRepository()
	if profiles.OutputFormat.In(settings) != profiles.FormatText {
		l.plan = l.promises(settings) // the report names those that are given away
	}
	l.start.Settings, l.start.Workspace, l.start.Sandbox = settings.Public(), l.workspace, l.plan
	if l.start.Policy, err = profiles.AgentPolicy(settings, l.workspace, agentWrites(settings)); err != nil {
		return err
	}
	return l.grantPlans()
}

func (l *launch) noteEnclosingRepository() {
	if root := profiles.EnclosingRepository(l.settings(), l.workspace); root != "" && l.plan.Method != sandbox.Unconfined {
		notice("the workspace is only a part of the repository " + root + ", so git does not work in the jail; --workspace " + root + " takes all of it")
	}
}
