package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/selftest"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

func runSelfTest(user *profiles.Settings) (int, error) {
	fixture, err := selftest.NewFixture()
	if err != nil {
		return exitError, err
	}
	defer fixture.Close()
	fixtureHeld, err := testFixture(fixture, user)
	if err != nil {
		return exitError, err
	}
	plan, ownHeld, err := testOwnPolicy(fixture, user)
	switch {
	case err != nil:
		return exitError, err
	case !fixtureHeld || !ownHeld:
		fmt.Println("a promise that nullray claims on this host did not hold")
	case len(plan.Unsafe()) > 0:
		fmt.Println("this host cannot keep " + safetext.Line(sandbox.Describe(plan.Unsafe())))
	default:
		fmt.Println("every promise that is claimed held")
		return 0, nil
	}
	return exitRefused, nil
}

// testFixture takes from the user's settings only how cells are built.
func testFixture(fixture *selftest.Fixture, user *profiles.Settings) (held bool, err error) {
	environ := fixture.Environment()
	for _, e := range []*profiles.Entry{profiles.Sandbox.Entry, profiles.UseNamespaces.Entry, profiles.Debug.Entry} {
		environ = append(environ, e.Name+"="+user.Var(e.Name))
	}
	settings, err := profiles.Load(nil, environ)
	if err != nil {
		return false, err
	}
	l, err := newLaunch(settings)
	if err != nil {
		return false, err
	}
	defer l.close()
	plan, err := l.jail.Survey(context.Background(), cell.Spec{Kind: cell.Edit})
	if err != nil {
		return false, err
	}
	fmt.Printf("cells are built with: %s\n", plan.Method)
	return fixture.Run(context.Background(), l.jail, plan, os.Stdout)
}

func testOwnPolicy(fixture *selftest.Fixture, settings *profiles.Settings) (plan sandbox.Plan, held bool, err error) {
	l, err := newLaunch(settings)
	if err != nil {
		return plan, false, err
	}
	defer l.close()
	policyOf := func(spec cell.Spec) (sandbox.Policy, error) {
		return profiles.CellPolicy(settings, profiles.CellOptions{Workspace: l.workspace, Project: l.workspace, Writable: spec.Kind == cell.Edit, AsItIs: true})
	}
	l.jail.Policy = func(spec cell.Spec) (sandbox.Policy, error) {
		policy, err := policyOf(spec)
		policy.Layer, policy.Record = "", "" // so that nothing is left behind
		policy.Grants = append(policy.Grants, fixture.ProbeGrants()...)
		slices.SortStableFunc(policy.Grants, func(a, b sandbox.Grant) int { return strings.Compare(a.Path, b.Path) })
		return policy, err
	}
	widest := l.widestCell()
	l.readOnly = widest.Kind != cell.Edit
	if _, err := l.jail.Survey(context.Background(), widest); err != nil {
		return plan, false, err
	}
	reach := l.reach(settings)
	own := selftest.Own{
		Plan: l.jail.Judge(reach), Kind: widest.Kind, Landmarks: reach.Landmarks,
		Folders: []string{settings.Dirs.Config, settings.Dirs.State}, Keys: settings.KeyValues(),
	}
	if own.Policy, err = policyOf(widest); err != nil {
		return plan, false, err
	}
	fmt.Printf("under your own settings, in %s:\n", safetext.Line(l.workspace))
	for _, line := range describeGaps(sandbox.GivenAway, own.Plan.Given) {
		fmt.Println(line)
	}
	held, err = fixture.RunOwn(context.Background(), l.jail, own, os.Stdout)
	return own.Plan, held, err
}
