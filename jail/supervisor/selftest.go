package supervisor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/selftest"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

func runSelfTest(user *setting.Settings) (int, error) {
	fixture, err := selftest.NewFixture()
	if err != nil {
		return 0, err
	}
	defer fixture.Close()
	fixtureHeld, err := testFixture(fixture, user)
	if err != nil {
		return 0, err
	}
	plan, ownHeld, err := testOwnPolicy(fixture, user)
	switch {
	case err != nil:
		return 0, err
	case !fixtureHeld || !ownHeld:
		fmt.Println("a promise that nullray claims on this host did not hold")
	case len(plan.Unsafe()) > 0:
		fmt.Println("this host cannot keep " + safetext.Line(sandbox.Describe(plan.Unsafe())))
	default:
		fmt.Println("every promise that is claimed held")
		return 0, nil
	}
	return protocol.ExitRefused, nil
}

// testFixture takes from the user's settings only how cells are built.
func testFixture(fixture *selftest.Fixture, user *setting.Settings) (held bool, err error) {
	environ := fixture.Environment()
	for _, e := range []*setting.Entry{setting.Sandbox.Entry, setting.UseNamespaces.Entry, setting.Debug.Entry} {
		environ = append(environ, e.Name+"="+user.Var(e.Name))
	}
	settings, err := setting.Load(nil, environ)
	if err != nil {
		return false, err
	}
	r, err := newRun(settings, errand|writing)
	if err != nil {
		return false, err
	}
	defer r.close()
	r.jails.probe()
	if err := r.survey(context.Background(), cell.Spec{Kind: cell.Edit}); err != nil {
		return false, err
	}
	fmt.Printf("cells are built with: %s\n", r.jails.plan.Method)
	return fixture.Run(context.Background(), r.testCells(r.policy), r.jails.plan, os.Stdout)
}

func testOwnPolicy(fixture *selftest.Fixture, settings *setting.Settings) (plan sandbox.Plan, held bool, err error) {
	r, err := newRun(settings, errand|writingIf(firstCell(settings)))
	if err != nil {
		return plan, false, err
	}
	defer r.close()
	policyOf := func(spec cell.Spec) (sandbox.Policy, error) {
		return profiles.CellPolicy(settings, profiles.CellOptions{Workspace: r.workspace, Project: r.workspace, Writable: spec.Kind == cell.Edit, AsItIs: true})
	}
	probing := func(spec cell.Spec) (sandbox.Policy, error) {
		policy, err := policyOf(spec)
		policy.Layer, policy.Record = "", "" // so that nothing is left behind
		policy.Grants = append(policy.Grants, fixture.ProbeGrants()...)
		slices.SortStableFunc(policy.Grants, func(a, b sandbox.Grant) int { return strings.Compare(a.Path, b.Path) })
		return policy, err
	}
	widest := r.widestCell()
	r.jails.probe()
	if err := r.survey(context.Background(), widest); err != nil {
		return plan, false, err
	}
	reach := r.reach(settings)
	own := selftest.Own{
		Plan: r.jails.plan.Under(reach), Kind: widest.Kind, Landmarks: reach.Landmarks,
		Folders: []string{settings.Dirs.Config, settings.Dirs.State}, Keys: settings.KeyValues(),
	}
	if own.Policy, err = policyOf(widest); err != nil {
		return plan, false, err
	}
	fmt.Printf("under your own settings, in %s:\n", safetext.Line(r.workspace))
	for _, line := range describeGaps(sandbox.GivenAway, own.Plan.Given) {
		fmt.Println(line)
	}
	held, err = fixture.RunOwn(context.Background(), r.testCells(probing), own, os.Stdout)
	return own.Plan, held, err
}

// testCells have no proxy, and leave no record.
func (r *run) testCells(policyOf func(cell.Spec) (sandbox.Policy, error)) selftest.Cells {
	cells := selftest.Cells{}
	for _, spec := range [...]cell.Spec{{Kind: cell.Edit}, {Kind: cell.ReadOnly}} {
		cells[spec.Kind] = cell.NewClient(cell.Source{PostMortem: r.jails.postMortem, Start: func(ctx context.Context) (cell.Handle, wire.Files, error) {
			policy, err := policyOf(spec)
			if err != nil {
				return cell.Handle{}, nil, err
			}
			c, socket, err := r.jails.startCell(ctx, spec, policy)
			if err != nil {
				return cell.Handle{}, nil, err
			}
			return cell.Handle{ID: c.id}, wire.Files{socket}, nil
		}})
	}
	return cells
}
