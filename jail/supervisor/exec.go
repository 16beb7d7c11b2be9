package supervisor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/elevate"
	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/relay"
	"nullray/jail/wire"
	"nullray/profiles/setting"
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
	resolved, err := resolve(flags, environ, true)
	settings := resolved.Settings
	switch {
	case err != nil:
		return protocol.ExitExecFailure, err
	case resolved.Kind == setting.KindDocument:
		return printDocument(settings)
	case len(argv) == 0 || len(settings.Args) > 0:
		return protocol.ExitExecFailure, errors.New("give the command after --, as in: nullray exec -- make test")
	}
	spec := firstCell(settings)
	r, err := newRun(settings, execution|writingIf(resolved.Writable))
	if err != nil {
		return protocol.ExitExecFailure, err
	}
	defer r.close()
	status, err := r.exec(context.Background(), spec, argv)
	if err != nil {
		return protocol.ExitExecFailure, err
	}
	return status, nil
}

// writingIf is for a run that stays in its first cell.
func writingIf(writable bool) runKinds {
	if writable {
		return writing
	}
	return 0
}

func (r *run) exec(ctx context.Context, spec cell.Spec, argv []string) (int, error) {
	r.beginPolicy(spec)
	r.jails.probe()
	if err := r.admitCommand(ctx, spec); err != nil {
		return 0, err
	}
	policy, err := r.policy(spec)
	if err != nil {
		return 0, err
	}
	if err := r.openAccess(); err != nil {
		return 0, err
	}
	r.log.Record(audit.Event{Kind: audit.Command, Outcome: audit.Allowed, Subject: elevate.ShellLine(argv), By: "nullray exec"})

	start := func(ctx context.Context) (cell.Handle, wire.Files, error) { return r.startUnder(ctx, spec, policy) }
	client := cell.NewClient(cell.Source{Start: start, PostMortem: r.jails.postMortem})
	editors := r.variables("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR") // which the model's commands have no use for
	result, err := relay.Run(ctx, client, cell.Command{Argv: argv, Dir: r.workingDir(), Env: editors, NoUndo: true})
	if err != nil {
		return 0, err
	}
	for _, note := range result.Notes {
		notice(note)
	}
	changed, _ := client.Changes(ctx)
	if len(changed) > 0 {
		notice("your own tools may run these changed files unasked, so read them first: " + strings.Join(changed, ", "))
	}
	_, err = r.offerGitChanges(ctx, wire.None{})
	return result.Status, err
}

// admitCommand asks the user where not even writes can be confined.
func (r *run) admitCommand(ctx context.Context, spec cell.Spec) error {
	plan, err := r.plan(ctx, spec)
	if err != nil || !plan.NeedsConsent() {
		return err
	}
	const why = "this host cannot keep a command from changing your files"
	yes, _ := r.askYesNo(ctx, "nullray: "+why+". Run it all the same?")
	if !yes {
		return errors.New(why + "; answer yes on a terminal, or set NULLRAY_SANDBOX=off")
	}
	return nil
}

// workingDir is the current folder if that lies in the workspace, and otherwise "".
func (r *run) workingDir() string {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil || !sandbox.Within(dir, r.workspace) {
		return ""
	}
	return dir
}
