package app

import (
	"cmp"
	"context"

	"nullray/agent"
	"nullray/agent/model"
)

// stepsKey finds, in a context, the steps that an App's turn has taken before a follow-up.
type stepsKey struct{ app *App }

// StepsTaken counts the steps of the turn before its present follow-up.
func (a *App) StepsTaken(ctx context.Context) int {
	taken, _ := ctx.Value(stepsKey{a}).(int)
	return taken
}

// FollowUp is for a turn's wrapper: it tells the model why the work is not done and
// lets it go on, with the steps that are left. The outcome is that of the whole.
func (a *App) FollowUp(ctx context.Context, next TurnFunc, sofar agent.Outcome, message string) agent.Outcome {
	a.History.Append(model.Message{Role: model.User, Content: message})
	outcome := next(context.WithValue(ctx, stepsKey{a}, a.StepsTaken(ctx)+sofar.Steps), "")
	outcome.Steps, outcome.Text = outcome.Steps+sofar.Steps, cmp.Or(outcome.Text, sofar.Text)
	return outcome
}
