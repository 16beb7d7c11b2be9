package supervisor

import (
	"context"
	"os"
	"slices"

	"nullray/elevate"
	"nullray/jail/supervisor/egress"
	"nullray/jail/supervisor/gateway"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
)

// openGateway picks the provider and lets the agent reach it.
func (r *run) openGateway() {
	r.gateway, r.providers = gateway.New(egress.UserProxy(r.settings().Var)), gateway.NewProviders(r.settings(), os.Environ())
	if setting.Inspect.In(r.settings()) {
		return // no model is asked, so none is chosen or looked for
	}
	r.providers.RunKeyCommand = r.runKeyCommand
	// Go looks for a company's CA in the environment alone, and the env file may name it.
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} {
		if value := r.settings().Values[name]; value.Source == setting.EnvFile {
			_ = os.Setenv(name, r.settings().ExpandHome(value.Text))
		}
	}
	if line := r.providers.Unplaced(); line != "" {
		notice(line)
	}
	settings, note := r.providers.Choose()
	r.noteProvider(note)
	r.start.FindLocal = setting.ProviderID.In(settings) == "" && setting.LocalProbe.In(settings)
	if r.is(diagnosing) {
		return // the doctor lists the settings as the user gave them
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = settings
}

func (r *run) runKeyCommand(ctx context.Context, command string) (string, error) {
	writable, err := r.writable()
	if err != nil {
		return "", err
	}
	return elevate.AskKey(ctx, command, profiles.KeyCommandFiles(r.settings()), writable)
}

func (r *run) foundProvider(_ context.Context, ref setting.ModelRef) (wire.None, error) {
	r.providers.Found(ref)
	r.noteProvider("found a local " + ref.Provider + " server; NULLRAY_LOCAL_PROBE=0 turns this off")
	return wire.None{}, nil
}

// noteProvider says where the provider came from. The doctor says it in its report.
func (r *run) noteProvider(line string) {
	switch {
	case line == "":
	case r.is(diagnosing):
		r.providerNote.Store(&line)
	default:
		notice(line)
	}
}

func (r *run) diagnoseModel() []string {
	if note := r.providerNote.Load(); note != nil {
		return slices.Insert(r.providers.Report(), 1, *note)
	}
	return r.providers.Report()
}

func (r *run) setup() gateway.Setup {
	return gateway.Setup{Providers: r.providers, Prompt: func(ctx context.Context, talk func(context.Context, gateway.User) error) error {
		return r.prompt(ctx, func(ctx context.Context, user *dialog) error { return talk(ctx, user) })
	}}
}
