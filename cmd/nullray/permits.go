package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/term"

	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/trust"
	"nullray/jail/wire"
	"nullray/profiles"
)

// firstCell is the cell that the settings' mode and gate begin with.
func firstCell(settings *profiles.Settings) cell.Spec {
	if profiles.StartsReadOnly(settings) {
		return cell.Spec{Kind: cell.ReadOnly}
	}
	return cell.Spec{Kind: cell.Edit}
}

// agentWrites reports whether the run may ever write to the workspace. In the REPL
// the user can change the mode; under --print and in a hunt nobody can.
func agentWrites(settings *profiles.Settings) bool {
	return !profiles.Hunting(settings) && (!profiles.Print.In(settings) || !profiles.StartsReadOnly(settings))
}

func (l *launch) servePermits(mux wire.Mux) error {
	if len(l.settings().Args) > 0 && !term.IsTerminal(syscall.Stdin) {
		// What is piped to a prompt is more of that prompt, and must not be read as commands.
		l.settings().Offer(profiles.Print.Key(), "1", profiles.Flag)
	}
	if err := profiles.CheckPrintFlags(l.settings()); err != nil {
		return err
	}
	if !agentWrites(l.settings()) {
		l.readOnly = true
		delete(l.policies, cell.Edit)
	}
	trustStore(l.settings(), l.workspace).Serve(mux, l.confirmTrust)
	return l.openNamedFiles()
}

func trustStore(settings *profiles.Settings, workspace string) trust.Store {
	return trust.Store{Workspace: workspace, Dirs: settings.Dirs, Record: func(event audit.Event) {
		log := openAudit(settings, workspace)
		log.Record(event)
		_ = log.Flush() // it gives its own notice
	}}
}

func (l *launch) confirmTrust(ctx context.Context, files []trust.File) (bool, error) {
	if profiles.Print.In(l.settings()) {
		return false, errors.New("--print never gives trust; run nullray trust")
	}
	return l.askYesNo(ctx, trust.Listing(files)+"Trust these files, as they are now, to allow and run what they say?")
}

const trustUsage = "usage: nullray trust [--revoke] [--workspace DIR]"

// runTrust asks nothing: running it is the user's word, and no jail can write what it does.
func runTrust(args, environ []string) error {
	rest := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--revoke" })
	settings, err := loadSettings(rest, environ)
	switch {
	case err != nil:
		return err
	case profiles.Help.In(settings):
		fmt.Println(trustUsage)
		return nil
	case len(settings.Args) > 0, profiles.Print.In(settings):
		return errors.New(trustUsage)
	}
	workspace, err := profiles.FindWorkspace(settings)
	if err != nil {
		return err
	}
	store := trustStore(settings, workspace)
	if len(rest) == len(args) {
		return grantTrust(store)
	}
	if err = store.Revoke(); err == nil {
		fmt.Println(trust.Revoked)
	}
	return err
}

func grantTrust(store trust.Store) error {
	files, err := store.Present()
	if err != nil {
		return err
	}
	if len(files) == 0 {
		fmt.Println(trust.NothingToTrust)
		return nil
	}
	if err := store.Grant(files); err != nil {
		return err
	}
	for i := range files {
		files[i].State = trust.Trusted
	}
	fmt.Print(trust.Listing(files))
	return nil
}
