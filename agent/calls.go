package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"nullray/agent/model"
)

const maxParallel = 8

// answer runs the calls of one reply and appends their results, in order.
// Neighbours that only read run side by side; any other call runs alone.
func (l Loop) answer(ctx context.Context, wanted []model.ToolCall, early []*earlyCall) {
	calls := make([]Call, len(wanted))
	for i, want := range wanted {
		calls[i] = l.resolve(want)
		if i < len(early) {
			calls[i].early = early[i]
		}
	}
	for start, end := 0, 1; start < len(calls); start, end = end, end+1 {
		for calls[start].Tool.Parallel && end < len(calls) && calls[end].Tool.Parallel {
			end++
		}
		for i, result := range l.runTogether(ctx, calls[start:end]) {
			message := wanted[start+i].Result(result.Text, result.Failed)
			message.Media = result.Media
			l.History.Append(message)
		}
	}
}

func (l Loop) runTogether(ctx context.Context, calls []Call) []Result {
	if len(calls) == 1 {
		return []Result{l.run(ctx, calls[0])}
	}
	results := make([]Result, len(calls))
	var group errgroup.Group
	group.SetLimit(maxParallel)
	for i, call := range calls {
		group.Go(func() error {
			results[i] = l.run(ctx, call)
			return nil
		})
	}
	_ = group.Wait()
	return results
}

func (l Loop) run(ctx context.Context, call Call) Result {
	if ctx.Err() != nil && call.early == nil {
		return Failure("interrupted: this call did not run")
	}
	l.Emit(CallStarted{call})
	began := time.Now()
	var result Result
	switch {
	case call.early != nil:
		result = call.early.adopt(call, l.Emit)
	case call.fault != nil:
		result = Failure("%v", call.fault)
	default:
		result = l.Call(ctx, call)
	}
	if result.Failed && ctx.Err() != nil {
		result.Text = strings.TrimSpace(model.Interrupted + "\n" + result.Text)
	}
	l.Emit(CallEnded{call, result, time.Since(began)})
	return result
}

// resolve gives a call that only fails, where Resolve would give an error.
func (l Loop) resolve(want model.ToolCall) Call {
	call, err := Resolve(want, l.Find)
	if err != nil {
		return Call{ID: want.ID, Tool: &Tool{Name: want.Name}, Args: json.RawMessage("{}"), fault: err}
	}
	return call
}

// Resolve finds a call's tool. Broken arguments are never repaired: half of a
// write_file would be half of a file.
func Resolve(want model.ToolCall, find func(name string) (*Tool, error)) (call Call, err error) {
	call = Call{ID: want.ID, Args: json.RawMessage(cmp.Or(want.Arguments, "{}"))}
	switch {
	case want.Fault != "":
		return call, errors.New(want.Fault)
	case !json.Valid(call.Args):
		return call, errors.New("the arguments are not valid JSON, so the call did not run; send it again")
	}
	call.Tool, err = find(want.Name)
	if err != nil {
		return call, err
	}
	respelt, err := respell(gjson.ParseBytes(call.Args), gjson.Parse(call.Tool.Schema), call.Tool.IsMCP())
	if err != nil {
		return call, err
	}
	call.Args = json.RawMessage(respelt)
	if call.Tool.Forward == nil {
		return call, nil
	}
	inner := model.ToolCall{ID: want.ID}
	inner.Name, inner.Arguments, err = call.Tool.Forward(call.Args)
	if err != nil {
		return call, err
	}
	if inner.Name != want.Name {
		return Resolve(inner, find)
	}
	if json.Valid([]byte(inner.Arguments)) {
		call.Args = json.RawMessage(inner.Arguments)
	}
	return call, nil
}
