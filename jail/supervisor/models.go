package supervisor

import (
	"context"
	"os"

	"nullray/jail/gateway"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// openGateway picks the provider and lets the agent reach it.
func (r *run) openGateway() {
	r.gateway = gateway.New()
	r.providers = gateway.NewProviders(r.gateway, r.settings(), os.Environ())
	note := r.providers.Choose(context.Background())
	if note != "" {
		notice(note)
	}
	r.gateway.AddModels(r.providers.Find)
}

func (r *run) setUpProvider(ctx context.Context, _ wire.None) (setting.ModelRef, error) {
	return r.providers.SetUp(ctx, r.lendTerminal)
}

// diagnoseModel is the doctor's word on the model, within a run or without one.
func (r *run) diagnoseModel(ctx context.Context) []string {
	if r.providers != nil {
		return r.providers.Report()
	}
	return gateway.Diagnose(ctx, r.settings(), os.Environ())
}
