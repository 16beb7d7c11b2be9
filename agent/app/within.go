package app

import (
	"context"

	"nullray/agent"
)

// CallWithin runs a part of a call that needs a permission of its own. The wrappers have
// seen the whole call, so only the gate, the rules and the user judge this one.
func (a *App) CallWithin(ctx context.Context, call agent.Call) agent.Result {
	return a.runPermitted(ctx, call)
}
