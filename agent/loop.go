package agent

import (
	"context"
	"errors"
	"strings"

	"nullray/agent/model"
)

// Requester puts one request to the model.
type Requester func(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error)

// ErrLooping is how a Requester ends a turn in which the model goes round in circles.
var ErrLooping = errors.New("the model keeps repeating itself")

// Loop drives a history forward until the model has nothing more to do.
type Loop struct {
	History  *History
	MaxSteps int
	// Frame gives the next request without its messages.
	Frame   func() model.Request
	Request Requester
	Find    func(name string) (*Tool, error)
	Call    Runner
	// Speculation is how many calls may run while their reply still streams, of
	// those that MayRunEarly allows.
	Speculation int
	MayRunEarly func(Call) bool
	// Steering takes the user's messages that have queued up since it was last called.
	Steering func(context.Context) []string
	// Emit is called from several goroutines.
	Emit func(Event)
}

// Run carries on from the end of the history. However it ends, every call in the
// history has its result.
func (l Loop) Run(ctx context.Context) (outcome Outcome) {
	for outcome.Steps < l.MaxSteps {
		outcome.Steps++
		ahead := &speculation{loop: l, ctx: ctx}
		reply, err := l.ask(ctx, outcome.Steps, ahead)
		ahead.confirm(reply.Message.ToolCalls)
		if errors.Is(err, model.ErrOverBudget) {
			outcome.Steps-- // nothing was asked, and the last reply stands
			return outcome.Stop(ctx, err)
		}
		outcome.Text = reply.Message.Content
		if err != nil {
			return outcome.Stop(ctx, err)
		}
		l.answer(ctx, reply.Message.ToolCalls, ahead.early)
		steered := ctx.Err() == nil && l.steer(ctx)
		if ctx.Err() != nil {
			return outcome.Stop(ctx, nil)
		}
		if !steered && len(reply.Message.ToolCalls) == 0 {
			outcome.Stopped, outcome.Partial = Done, l.reportPartial(reply)
			return outcome
		}
	}
	outcome.Stopped = MaxSteps
	return outcome
}

func (l Loop) ask(ctx context.Context, step int, ahead *speculation) (model.Reply, error) {
	l.Emit(Requesting{step})
	request := l.Frame()
	request.Messages = l.History.Messages()
	streamed := false
	reply, err := l.Request(ctx, request, func(delta model.Delta) {
		switch delta.Kind {
		case model.DeltaText:
			streamed = true
			l.Emit(Text{delta.Text})
		case model.DeltaReasoning:
			l.Emit(Reasoning{delta.Text})
		case model.DeltaCall:
			ahead.offer(delta.Call)
		case model.DeltaRetry:
			ahead.confirm(nil)
			streamed = false
			l.Emit(Retrying{delta.Text})
		case model.DeltaNotice:
			l.Emit(Notice{delta.Text})
		}
	})
	if err != nil {
		// What the user saw before stopping the turn is what their next prompt refers to.
		if ctx.Err() != nil && hasText(reply.Message) {
			l.History.Append(model.Message{Role: model.Assistant, Content: reply.Message.Content})
		}
		return reply, err
	}
	if !streamed && reply.Message.Content != "" {
		l.Emit(Text{reply.Message.Content})
	}
	l.Emit(Replied{reply})
	if hasText(reply.Message) || len(reply.Message.ToolCalls) > 0 {
		l.History.Append(reply.Message)
	}
	return reply, nil
}

func hasText(message model.Message) bool { return strings.TrimSpace(message.Content) != "" }

func (l Loop) steer(ctx context.Context) bool {
	queued := l.Steering(ctx)
	for _, text := range queued {
		l.History.Append(model.Message{Role: model.User, Content: text})
	}
	return len(queued) > 0
}

func (l Loop) reportPartial(reply model.Reply) bool {
	switch {
	case reply.Stop == model.StopLength:
		l.Emit(Notice{"the reply was cut short by the output cap; raise NULLRAY_MAX_TOKENS"})
	case reply.Stop == model.StopRefusal:
		l.Emit(Notice{"the provider refused to finish this reply"})
	case !hasText(reply.Message):
		l.Emit(Notice{"the model's reply was empty"})
	default:
		return false
	}
	return true
}

// Stop is the outcome when err, or the end of ctx, cuts the work short.
func (o Outcome) Stop(ctx context.Context, err error) Outcome {
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		o.Stopped = TimedOut
	case ctx.Err() != nil:
		o.Stopped = Interrupted
	case errors.Is(err, ErrLooping):
		o.Stopped = Looping
	case errors.Is(err, model.ErrOverBudget):
		o.Stopped, o.Err = OverBudget, err
	default:
		o.Stopped, o.Err = Failed, err
	}
	return o
}
