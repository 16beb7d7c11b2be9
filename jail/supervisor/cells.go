package supervisor

import (
	"context"
	"fmt"
	"sync"

	"nullray/jail/cell"
	"nullray/jail/supervisor/egress"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// cellKind is a row of the table: what makes the cell's policy, and the runs that may have one.
// A Spec comes from the agent, so a policy that goes by its Name checks it.
type cellKind struct {
	kind   cell.Kind
	policy func(*run, cell.Spec) (sandbox.Policy, error)
	runs   runKinds
}

// cellKinds are all the cells that the agent can ask for. cell.VCS holds credentials, and so is not among them.
func cellKinds() []cellKind {
	return []cellKind{
		{cell.ReadOnly, (*run).workspacePolicy, ownProject | execution | errand},
		{cell.ReadOnly, (*run).reviewPolicy, hunt},
		{cell.Edit, (*run).workspacePolicy, writing},
		{cell.Worktree, (*run).worktreePolicy, delegating},
		{cell.Review, (*run).reviewPolicy, conversation},
		{cell.Fossil, (*run).fossilPolicy, conversation},
		{cell.MCP, (*run).serverPolicy, ownProject},
		{cell.ReadOnlyMCP, (*run).serverPolicy, ownProject},
		{cell.Probe, (*run).probePolicy, selfTest},
	}
}

// earlyPolicy is made before its cell is asked for, and serves one.
type earlyPolicy struct {
	spec     cell.Spec
	settings *setting.Settings
	await    func() (sandbox.Policy, error)
}

// beginPolicy makes the first cell's policy while the other processes start.
func (r *run) beginPolicy(spec cell.Spec) {
	await := sync.OnceValues(func() (sandbox.Policy, error) { return r.makePolicy(spec) })
	r.early.Store(&earlyPolicy{spec, r.settings(), await})
	r.jails.running.Go(func() { _, _ = await() })
}

func (r *run) policy(spec cell.Spec) (sandbox.Policy, error) {
	early := r.early.Swap(nil)
	if early != nil && early.spec == spec && early.settings == r.settings() {
		return early.await()
	}
	return r.makePolicy(spec)
}

func (r *run) makePolicy(spec cell.Spec) (sandbox.Policy, error) {
	for _, row := range cellKinds() {
		if row.kind == spec.Kind && r.is(row.runs) {
			return row.policy(r, spec)
		}
	}
	return sandbox.Policy{}, fmt.Errorf("this run has no cell of kind %q", spec.Kind)
}

func (r *run) workspacePolicy(spec cell.Spec) (sandbox.Policy, error) {
	return profiles.CellPolicy(r.settings(), profiles.CellOptions{Workspace: r.workspace, Project: r.workspace, Writable: spec.Kind == cell.Edit, AsItIs: r.is(diagnosing)})
}

func (r *run) worktreePolicy(spec cell.Spec) (sandbox.Policy, error) {
	return profiles.WorktreePolicy(r.settings(), r.workspace, spec.Name)
}

// reviewPolicy keeps no home or cache, so nothing that a command writes outlasts the cell.
func (r *run) reviewPolicy(cell.Spec) (sandbox.Policy, error) {
	policy, err := profiles.CellPolicy(r.settings(), profiles.CellOptions{Workspace: r.workspace, Bare: true})
	policy.Hosts = nil
	return policy, err
}

func (r *run) serverPolicy(spec cell.Spec) (sandbox.Policy, error) {
	server, err := r.server(spec.Name, false)
	if err != nil {
		return sandbox.Policy{}, err
	}
	return profiles.MCPPolicy(server, r.stdioSettings(), r.workspace, spec.Kind == cell.MCP && r.is(writing))
}

// startCell gives the socket that drives a new cell. The cell ends when that is closed.
func (r *run) startCell(ctx context.Context, spec cell.Spec, given wire.Files) (cell.Handle, wire.Files, error) {
	given.Close()
	policy, err := r.policy(spec)
	if err != nil {
		return cell.Handle{}, nil, err
	}
	return r.startUnder(ctx, spec, policy)
}

func (r *run) startUnder(ctx context.Context, spec cell.Spec, policy sandbox.Policy) (_ cell.Handle, _ wire.Files, err error) {
	var proxy *egress.Proxy
	if !r.is(selfTest) { // its cells have no proxy, and leave no record
		proxy, err = r.proxyFor(spec.Kind, &policy)
		if err != nil {
			return cell.Handle{}, nil, err
		}
	}
	c, socket, err := r.jails.startCell(ctx, spec, policy)
	if err != nil {
		return cell.Handle{}, nil, err
	}
	if proxy != nil {
		r.recordWritable(c)
		r.connect(c, proxy)
	}
	return cell.Handle{ID: c.id}, wire.Files{socket}, nil
}

// tryCell builds a cell and ends it, for what only building one shows.
func (r *run) tryCell(ctx context.Context, spec cell.Spec) (*liveCell, error) {
	policy, err := r.policy(spec)
	if err != nil {
		return nil, err
	}
	c, socket, err := r.jails.startCell(ctx, spec, policy)
	if err != nil {
		return nil, err
	}
	_ = socket.Close()
	c.Close()
	return c, nil
}
