package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/agent/permit"
	"nullray/profiles"
)

// TurnFunc works on a prompt until the model stops. With an empty prompt it
// carries on from the end of the history.
type TurnFunc func(ctx context.Context, prompt string) agent.Outcome

// Turn runs one turn, with the features' wrappers. Cancel ctx to stop it.
func (a *App) Turn(ctx context.Context, prompt string) agent.Outcome {
	a.Emit(agent.TurnStarted{Prompt: prompt})
	outcome := wrap[TurnFunc](a.runLoop, a.AroundTurn)(ctx, prompt)
	a.ReportChanges(ctx)
	a.Emit(agent.TurnEnded{Outcome: outcome})
	return outcome
}

func wrap[F any](inner F, wrappers []func(F) F) F {
	for _, wrapper := range slices.Backward(wrappers) {
		inner = wrapper(inner)
	}
	return inner
}

func (a *App) runLoop(ctx context.Context, prompt string) agent.Outcome {
	if prompt != "" {
		a.History.Append(model.Message{Role: model.User, Content: prompt})
	}
	loop := agent.Loop{
		History:  a.History,
		MaxSteps: profiles.AgentSteps.In(a.Settings()) - a.stepsTaken(ctx),
		Frame:    a.Frame,
		Request:  wrap[agent.Requester](a.request, a.AroundRequest),
		Find:     a.FindTool,
		Call:     a.Call,
		Steering: a.admitSteering,
		Emit:     a.Emit,
	}
	if profiles.Speculate.In(a.Settings()) {
		loop.Speculation, loop.MayRunEarly = profiles.SpeculateParallel.In(a.Settings()), a.mayRunEarly
	}
	return loop.Run(ctx)
}

// Call runs a tool as the model would: through the wrappers and the permissions.
func (a *App) Call(ctx context.Context, call agent.Call) agent.Result {
	return wrap[agent.Runner](a.runPermitted, a.AroundCall)(ctx, call)
}

func (a *App) request(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
	// The cell is built while the model thinks, but the request goes out first.
	defer time.AfterFunc(5*time.Millisecond, a.Cell().Warm).Stop()
	reply, err := a.Model.Complete(ctx, request, onDelta)
	if err == nil {
		a.AddUsage(reply.Usage)
	}
	return reply, err
}

// Frame is the next request without its messages.
func (a *App) Frame() (request model.Request) {
	var sections []string
	for _, section := range a.Prompt {
		if text := section(); text != "" {
			sections = append(sections, text)
		}
	}
	if mode := a.Mode(); profiles.AgentTools.In(a.Settings()) || mode.Name != profiles.ModeEdit && mode.Name != profiles.ModeAsk {
		sections = append(sections, mode.Prompt)
	}
	request.System = strings.Join(sections, "\n\n")
	declared, _ := a.Catalog()
	lean := a.Lean()
	request.Tools = make([]model.ToolSpec, 0, len(declared))
	for _, tool := range declared {
		request.Tools = append(request.Tools, specOf(tool, lean))
	}
	return request
}

// mayRunEarly holds for a read of files that needs nobody's yes.
func (a *App) mayRunEarly(call agent.Call) bool {
	action, err := call.Action()
	reads := action.Family == agent.Read || action.Family == agent.Grep || action.Family == agent.Glob
	return err == nil && reads && call.Tool.Parallel && a.Policy().Judge(call.Tool, action).Effect == permit.Run
}

// Steer queues a message that the model gets before its next step. Any goroutine may call it.
func (a *App) Steer(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.steering = append(a.steering, text)
}

// admitSteering gives the queued messages that OnSteer lets through.
func (a *App) admitSteering(ctx context.Context) (admitted []string) {
	for _, typed := range a.TakeSteering() {
		text, refusal := typed, error(nil)
		for _, admit := range a.OnSteer {
			if refusal == nil {
				text, refusal = admit(ctx, text)
			}
		}
		if ctx.Err() != nil {
			break // the UI still has what was not reported
		}
		if a.Emit(agent.Steered{Text: typed, Refusal: refusal}); refusal == nil {
			admitted = append(admitted, text)
		}
	}
	return admitted
}

// TakeSteering empties the queue. After a turn it gives what came too late.
func (a *App) TakeSteering() (queued []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	queued, a.steering = a.steering, nil
	return queued
}
