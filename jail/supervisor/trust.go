package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/supervisor/auditlog"
	"nullray/jail/supervisor/trust"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
)

func trustStore(settings *setting.Settings, workspace string) trust.Store {
	return trust.Store{Workspace: workspace, Dirs: settings.Dirs, Record: func(event audit.Event) {
		log := openAudit(settings, workspace)
		log.Record(event)
		_ = log.Flush() // it gives its own notice
	}}
}

func (r *run) readProjectFile(_ context.Context, name string) (protocol.ProjectFile, error) {
	return trustStore(r.settings(), r.workspace).Read(name)
}

// reviewTrust puts the files before the user: the agent can ask for trust, but not give it.
func (r *run) reviewTrust(ctx context.Context, _ wire.None) ([]protocol.ProjectFile, error) {
	store := trustStore(r.settings(), r.workspace)
	files, err := store.Present()
	if err != nil || !slices.ContainsFunc(files, func(f protocol.ProjectFile) bool { return f.State != protocol.Trusted }) {
		return files, err
	}
	if !r.is(repl) {
		return nil, errors.New("--print never gives trust; run nullray trust")
	}
	yes, err := r.askYesNo(ctx, trust.Listing(files)+"Trust these files, as they are now, to allow and run what they say?")
	if !yes {
		return files, err
	}
	if err := store.Grant(files); err != nil {
		return nil, err
	}
	return store.Present()
}

func (r *run) revokeTrust(context.Context, wire.None) (wire.None, error) {
	return wire.None{}, trustStore(r.settings(), r.workspace).Revoke()
}

// readNoProjectFile answers as if the project had none. Not even its deny rules count: in a hunt they would hide code.
func readNoProjectFile(_ context.Context, name string) (protocol.ProjectFile, error) {
	return protocol.ProjectFile{Name: name}, nil
}

func refuseTrust(context.Context, wire.None) ([]protocol.ProjectFile, error) {
	return nil, errors.New("a hunt trusts nothing in the repository")
}

func openAudit(settings *setting.Settings, workspace string) *auditlog.Log {
	return auditlog.Open(settings, workspace, func(err error) { notice(err.Error()) })
}

const trustUsage = "usage: nullray trust [--revoke] [--workspace DIR]"

// runTrust asks nothing: running it is the user's word, and no jail can write what it does.
func runTrust(args, environ []string) error {
	rest := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--revoke" })
	settings, err := loadSettings(rest, environ)
	switch {
	case err != nil:
		return err
	case setting.Help.In(settings):
		fmt.Println(trustUsage)
		return nil
	case len(settings.Args) > 0, setting.Print.In(settings):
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
	err = store.Revoke()
	if err == nil {
		fmt.Println(protocol.TrustRevoked)
	}
	return err
}

func grantTrust(store trust.Store) error {
	files, err := store.Present()
	if err != nil {
		return err
	}
	if len(files) == 0 {
		fmt.Println(protocol.NothingToTrust)
		return nil
	}
	if err := store.Grant(files); err != nil {
		return err
	}
	for i := range files {
		files[i].State = protocol.Trusted
	}
	fmt.Print(trust.Listing(files))
	return nil
}
