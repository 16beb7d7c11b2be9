// Package repetition notices a model that goes round in circles. It warns it, then steers
// it or hands over to a stronger one, and in the end stops the turn.
package repetition

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/profiles/setting"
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

// Watch looks for repetition in one conversation.
type Watch struct {
	app *app.App

	mu      sync.Mutex
	ended   []agent.CallEnded // since the last request
	reset   bool
	replied []model.ToolCall

	detector  detector
	escalated int // requests in this turn
	excused   int // of them, in this streak
}

// New starts a Watch.
func New(a *app.App) *Watch {
	w := &Watch{app: a}
	w.detector.embed = w.embed
	return w
}

// Observe collects what a step did.
func (w *Watch) Observe(event agent.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch event := event.(type) {
	case agent.TurnStarted:
		w.ended, w.reset, w.escalated = nil, true, 0
	case agent.Appended:
		w.reset = w.reset || event.Message.Role == model.User
	case agent.Replied:
		w.replied = event.Reply.Message.ToolCalls
	case agent.CallEnded:
		// A feature's own calls, such as a verifier's, are not the model's doing.
		if slices.ContainsFunc(w.replied, func(call model.ToolCall) bool { return call.ID == event.Call.ID }) {
			w.ended = append(w.ended, event)
		}
	}
}

// judge takes in the last step.
func (w *Watch) judge(ctx context.Context) (found verdict, isNew bool) {
	w.mu.Lock()
	ended, reset := w.ended, w.reset
	w.ended, w.reset = nil, false
	w.mu.Unlock()
	if reset {
		w.detector.forget()
	}
	before := w.detector.last
	found = w.detector.step(ctx, limitsIn(w.app.Settings()), ended)
	return found, found.streak > before.streak
}

// AroundRequest warns a model that repeats itself, hands the step to a stronger one, or ends the turn.
func (w *Watch) AroundRequest(ctx context.Context, request model.Request, onDelta func(model.Delta), next agent.Requester) (model.Reply, error) {
	found, isNew := w.judge(ctx)
	if found.streak < steerAt {
		w.excused = 0
	}
	switch {
	case !isNew || found.streak < warnAt:
		return next(ctx, request, onDelta)
	case found.streak < steerAt:
		w.app.Notice("this may be a loop: %s; the model is warned", found.why)
		request.Messages = w.warn(warning, found.why)
		return next(ctx, request, onDelta)
	}
	request.Messages = w.warn(steering, found.why)
	if reply, tried, err := w.escalate(ctx, request, onDelta); tried {
		return reply, err
	}
	if found.streak-w.excused >= stopAt && !found.doubtful {
		return model.Reply{}, agent.ErrLooping
	}
	if found.streak-w.excused == steerAt {
		w.app.Notice("a loop: %s; the model is told to change course", found.why)
	}
	return next(ctx, request, onDelta)
}

// warn gives the conversation with a warning, also if the last one was the same.
func (w *Watch) warn(format, why string) []model.Message {
	w.app.History.Append(model.Message{Role: model.Reminder, Name: "loop", Content: fmt.Sprintf(format, why)})
	return w.app.History.Messages()
}

// escalate puts the request to the stronger model, while the turn's allowance lasts.
func (w *Watch) escalate(ctx context.Context, request model.Request, onDelta func(model.Delta)) (reply model.Reply, answered bool, err error) {
	settings := w.app.Settings()
	name, most := setting.EscalateModel.In(settings), setting.EscalateMax.In(settings)
	if name == "" || w.escalated >= most {
		return reply, false, nil
	}
	w.escalated++
	w.excused++
	stronger := w.app.Client.For(name)
	w.app.Notice("a loop: this step goes to %s (%d of %d)", stronger.Name(), w.escalated, most)
	reply, err = stronger.Complete(ctx, request, onDelta)
	if err != nil && ctx.Err() == nil {
		w.escalated = most
		onDelta(model.Delta{Kind: model.DeltaRetry, Text: fmt.Sprintf("%v; going on without NULLRAY_ESCALATE_MODEL", err)})
		return reply, false, nil
	}
	w.app.AddUsage(reply.Usage)
	return reply, true, err
}

// embed gives nil once the embedder has failed, and the detector goes by words.
func (w *Watch) embed(ctx context.Context, texts []string) [][]float32 {
	vectors, err := w.app.Client.Embed(ctx, texts)
	if err != nil && ctx.Err() == nil {
		w.app.Notice("loop detection goes by words, since the embedder failed: %v", err)
		w.detector.embed = nil
	}
	return vectors
}
