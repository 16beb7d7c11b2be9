package supervisor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/selftest/fixture"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// runSelfTest has the agent role try to break the promises: first on a fixture, then under the user's own settings.
func runSelfTest(user *setting.Settings) (int, error) {
	f, err := fixture.New()
	if err != nil {
		return 0, err
	}
	defer f.Close()
	// The fixture takes from the user's settings only how cells are built.
	environ := f.Environment()
	for _, e := range []*setting.Entry{setting.Sandbox.Entry, setting.UseNamespaces.Entry, setting.Debug.Entry} {
		environ = append(environ, e.Name+"="+user.Var(e.Name))
	}
	settings, err := setting.Load(nil, environ)
	if err != nil {
		return 0, err
	}
	status, err := runTest(settings, f, protocol.TestFixture, 0)
	if err != nil || status > protocol.ExitRefused {
		return status, err
	}
	return runTest(user, f, protocol.TestOwn, status)
}

func runTest(settings *setting.Settings, f *fixture.Fixture, half protocol.Errand, statusSoFar int) (int, error) {
	r, err := newRun(settings, errand|selfTest|writingIf(!setting.StartsReadOnly(settings)))
	if err != nil {
		return 0, err
	}
	defer r.close()
	r.test = protocol.Test{Fixture: f, Failed: statusSoFar != 0}
	// The errand chooses its targets by their names, and reads none but the fixture's.
	dir := sandbox.RealPath(f.Dir)
	r.start.Policy.Grants = []sandbox.Grant{{Path: "/", Access: sandbox.List}, {Path: dir, Access: sandbox.Read}}
	r.jails.probe()
	if err := r.survey(context.Background(), cell.Spec{Kind: cell.Probe, Name: string(r.widestCell().Kind)}); err != nil {
		return 0, err
	}
	return r.runErrand(half)
}

func (r *run) describeTest(context.Context, wire.None) (_ protocol.Test, err error) {
	test, reach := r.test, r.reach(r.settings())
	test.Plan, test.Kind, test.Landmarks = r.jails.plan.Under(reach), r.widestCell().Kind, reach.Landmarks
	test.Policy, err = r.untouchedPolicy(test.Kind)
	return test, err
}

func (r *run) findKey(_ context.Context, text string) (bool, error) {
	return slices.ContainsFunc(r.settings().KeyValues(), func(key string) bool { return strings.Contains(text, key) }), nil
}

// untouchedPolicy makes nothing in the workspace.
func (r *run) untouchedPolicy(kind cell.Kind) (sandbox.Policy, error) {
	return profiles.CellPolicy(r.settings(), profiles.CellOptions{Workspace: r.workspace, Project: r.workspace, Writable: kind == cell.Edit && r.is(writing), AsItIs: true})
}

// probePolicy is that of the kind which the Spec names, but can run the probe and leaves nothing behind.
func (r *run) probePolicy(spec cell.Spec) (sandbox.Policy, error) {
	policy, err := r.untouchedPolicy(cell.Kind(spec.Name))
	policy.Layer, policy.Record = "", ""
	dir := sandbox.RealPath(filepath.Dir(r.test.Fixture.Path(fixture.OwnProbe)))
	for _, path := range []string{dir, r.test.Fixture.Binary} {
		policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: sandbox.Read, Origin: "self-test"})
	}
	slices.SortStableFunc(policy.Grants, func(a, b sandbox.Grant) int { return strings.Compare(a.Path, b.Path) })
	return policy, err
}
