package supervisor

import (
	"context"
	"os"
	"slices"

	"nullray/jail/supervisor/gateway"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// openGateway picks the provider and lets the agent reach it.
func (r *run) openGateway() {
	r.gateway, r.providers = gateway.New(), gateway.NewProviders(r.settings(), os.Environ())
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
