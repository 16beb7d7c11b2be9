// Package loops notices a model that goes round in circles. It warns it, then steers
// it or hands over to a stronger one, and in the end stops the turn.
package loops

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/profiles"
)

// How many steps in a row must have brought nothing new.
const (
	warnAt  = 2
	steerAt = 3
	stopAt  = 5
)

const (
	warning  = "Warning: %s. If you are waiting for something, put a sleep in the command."
	steering = "You are in a loop: %s. Do not try that again. Say what you have learnt and take a different approach, or stop and tell the user what blocks you. This turn ends if you go on."
)

type guard struct {
	app *app.App

	mu      sync.Mutex
	ended   []agent.CallEnded // since the last request
	reset   bool
	replied []model.ToolCall

	detector  detector
	escalated int // requests in this turn
	excused   int // of them, in this streak
}

// Install watches each turn. It answers escalated requests itself, so it must come
// after every feature that wraps requests.
func Install(a *app.App) error {
	g := &guard{app: a}
	g.detector.embed = g.embed
	a.Observers = append(a.Observers, g.observe)
	a.AroundRequest = append(a.AroundRequest, g.aroundRequest)
	return nil
}

func (g *guard) observe(event agent.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch event := event.(type) {
	case agent.TurnStarted:
		g.ended, g.reset, g.escalated = nil, true, 0
	case agent.Appended:
		g.reset = g.reset || event.Message.Role == model.User
	case agent.Replied:
		g.replied = event.Reply.Message.ToolCalls
	case agent.CallEnded:
		// A feature's own calls, such as a verifier's, are not the model's doing.
		if slices.ContainsFunc(g.replied, func(call model.ToolCall) bool { return call.ID == event.Call.ID }) {
			g.ended = append(g.ended, event)
		}
	}
}

// judge takes in the last step.
func (g *guard) judge(ctx context.Context) (found verdict, isNew bool) {
	g.mu.Lock()
	ended, reset := g.ended, g.reset
	g.ended, g.reset = nil, false
	g.mu.Unlock()
	if reset {
		g.detector.forget()
	}
	before := g.detector.last
	found = g.detector.step(ctx, limitsIn(g.app.Settings()), ended)
	return found, found.streak > before.streak
}

func (g *guard) aroundRequest(next agent.Requester) agent.Requester {
	return func(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
		found, isNew := g.judge(ctx)
		if found.streak < steerAt {
			g.excused = 0
		}
		switch {
		case !isNew || found.streak < warnAt:
			return next(ctx, request, onDelta)
		case found.streak < steerAt:
			g.app.Notice("this may be a loop: %s; the model is warned", found.why)
			request.Tail += "\n\n" + fmt.Sprintf(warning, found.why)
			return next(ctx, request, onDelta)
		}
		request.Tail += "\n\n" + fmt.Sprintf(steering, found.why)
		if reply, tried, err := g.escalate(ctx, request, onDelta); tried {
			return reply, err
		}
		if found.streak-g.excused >= stopAt && !found.doubtful {
			return model.Reply{}, agent.ErrLooping
		}
		if found.streak-g.excused == steerAt {
			g.app.Notice("a loop: %s; the model is told to change course", found.why)
		}
		return next(ctx, request, onDelta)
	}
}

// escalate puts the request to the stronger model, while the turn's allowance lasts.
func (g *guard) escalate(ctx context.Context, request model.Request, onDelta func(model.Delta)) (reply model.Reply, answered bool, err error) {
	settings := g.app.Settings()
	name, most := profiles.EscalateModel.In(settings), profiles.EscalateMax.In(settings)
	if name == "" || g.escalated >= most {
		return reply, false, nil
	}
	g.escalated++
	g.excused++
	stronger := g.app.Client.For(name)
	g.app.Notice("a loop: this step goes to %s (%d of %d)", stronger.Name(), g.escalated, most)
	if reply, err = stronger.Complete(ctx, request, onDelta); err != nil && ctx.Err() == nil {
		g.escalated = most
		onDelta(model.Delta{Kind: model.DeltaRetry, Text: fmt.Sprintf("%v; going on without NULLRAY_ESCALATE_MODEL", err)})
		return reply, false, nil
	}
	g.app.AddUsage(reply.Usage)
	return reply, true, err
}

// embed gives nil once the embedder has failed, and the detector goes by words.
func (g *guard) embed(ctx context.Context, texts []string) [][]float32 {
	vectors, err := g.app.Client.Embed(ctx, texts)
	if err != nil && ctx.Err() == nil {
		g.app.Notice("loop detection goes by words, since the embedder failed: %v", err)
		g.detector.embed = nil
	}
	return vectors
}
