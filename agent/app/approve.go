package app

import (
	"context"

	"nullray/agent"
)

func (a *App) runPermitted(ctx context.Context, call agent.Call) agent.Result {
	if call.Tool.Gate > a.Gate() || a.Mode().ReadOnly && call.Tool.Gate > agent.GateRead {
		return agent.Failure("denied: %s is over the gate", call.Tool.Name)
	}
	return call.Tool.Run(ctx, call)
}
