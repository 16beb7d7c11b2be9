package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/relay"
	"nullray/profiles"
	"nullray/sandbox"
)

// runExec is "nullray exec [flags] -- CMD...": one command in a cell, with no agent.
func runExec(args, environ []string) (int, error) {
	// Without "--" there are no flags, so that the command's own are never taken for nullray's.
	flags, argv := []string(nil), args
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		at := slices.Index(args, "--")
		if at < 0 {
			at = len(args)
		}
		flags, argv = args[:at], args[min(at+1, len(args)):]
	}
	settings, err := loadSettings(flags, environ)
	if err != nil {
		return exitExecFailure, err
	}
	if run := describingAction(settings); run != nil {
		return run(settings)
	}
	if len(argv) == 0 || len(settings.Args) > 0 {
		return exitExecFailure, errors.New("give the command after --, as in: nullray exec -- make test")
	}
	l, err := newLaunch(settings)
	if err != nil {
		return exitExecFailure, err
	}
	defer l.close()
	result, err := l.exec(context.Background(), argv)
	if err != nil {
		return exitExecFailure, err
	}
	for _, note := range result.Notes {
		notice(note)
	}
	return result.Status, nil
}

func (l *launch) exec(ctx context.Context, argv []string) (result cell.Result, err error) {
	spec := firstCell(l.settings())
	l.readOnly = spec.Kind != cell.Edit
	// The policy is made while the cell's server starts.
	l.jail.Probe()
	policy, policyErr := l.policy(spec)
	l.policies[spec.Kind] = func(*profiles.Settings, cell.Spec) (sandbox.Policy, error) { return policy, policyErr }
	if l.plan, err = l.jail.Plan(ctx, spec); err != nil {
		return result, err
	}
	if l.plan.NeedsConsent() {
		if err := l.askToRunUnconfined(ctx); err != nil {
			return result, err
		}
	}
	if err := l.openDoorsForExec(argv); err != nil {
		return result, err
	}
	l.noteEnclosingRepository()
	client := l.jail.Client(spec)
	command := cell.Command{Argv: argv}
	if dir, err := os.Getwd(); err == nil {
		if dir, err = filepath.EvalSymlinks(dir); err == nil && sandbox.Within(dir, l.workspace) {
			command.Dir = dir
		}
	}
	if result, err = relay.Run(ctx, client, command); err != nil {
		return result, err
	}
	if changed, _ := client.Changes(ctx); len(changed) > 0 {
		result.Notes = append(result.Notes, "your own tools may run these changed files unasked, so read them first: "+strings.Join(changed, ", "))
	}
	return result, nil
}

func (l *launch) askToRunUnconfined(ctx context.Context) error {
	const why = "this host cannot keep a command from changing your files"
	if yes, _ := l.askYesNo(ctx, "nullray: "+why+". Run it all the same?"); !yes {
		return errors.New(why + "; answer yes on a terminal, or set NULLRAY_SANDBOX=off")
	}
	return nil
}
