package app

import (
	"context"

	"nullray/profiles/setting"
	"nullray/sandbox/mask"
)

// Masks hide the values in the secret files that the user has opened, or had, in this run.
func (a *App) Masks(ctx context.Context) (mask.Set, error) {
	if len(setting.SecretsAllow.In(a.Settings())) == 0 {
		return a.exposed.Masks(), nil
	}
	err := a.exposed.Learn(context.WithoutCancel(ctx), a.Cell())
	return a.exposed.Masks(), err
}

// conceal is the last that happens to a request's body before it goes to the provider.
func (a *App) conceal(ctx context.Context, body []byte) ([]byte, error) {
	masks, err := a.Masks(ctx)
	return masks.Bytes(body), err
}
