package conversation

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

func TestHowManyReadsStartEarly(t *testing.T) {
	for variable, want := range map[string]int32{"NULLRAY_SPECULATE=1": 2, "NULLRAY_SPECULATE=0": 0, "NULLRAY_SPECULATE_PARALLEL=3": 3} {
		settings, err := setting.Load(nil, []string{variable})
		if err != nil {
			t.Fatal(err)
		}
		root, err := os.OpenRoot(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		a, err := app.New(app.Host{Workspace: root.Name(), Root: root}, settings, nil)
		if err != nil {
			t.Fatal(err)
		}
		var early atomic.Int32
		streamed := make(chan struct{})
		a.Tools = append(a.Tools, agent.Tool{Name: "read", Parallel: true, Schema: `{"type":"object"}`,
			Touches: func(json.RawMessage) (agent.Action, error) { return agent.Action{Family: agent.Read}, nil },
			Run: func(_ context.Context, call agent.Call) agent.Result {
				if <-streamed; call.Hold != nil {
					early.Add(1)
				}
				return agent.Result{}
			}})
		c := newConversation(a, nil)
		c.request, a.Call = fourReads(streamed), a.RunPermitted
		if outcome := c.loop(t.Context(), "go"); outcome.Stopped != agent.Done || early.Load() != want {
			t.Errorf("%s: %d reads started early, want %d; %+v", variable, early.Load(), want, outcome)
		}
	}
}

// fourReads is a model that streams four calls and closes streamed, and then has no more to do.
func fourReads(streamed chan struct{}) agent.Requester {
	return func(_ context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
		reply := model.Reply{Stop: model.StopDone, Message: model.Message{Role: model.Assistant, Content: "done"}}
		if len(request.Messages) > 1 {
			return reply, nil
		}
		defer close(streamed)
		for i := range 4 {
			call := model.ToolCall{ID: strconv.Itoa(i), Name: "read", Arguments: "{}"}
			reply.Message.ToolCalls = append(reply.Message.ToolCalls, call)
			onDelta(model.Delta{Kind: model.DeltaCall, Call: call})
		}
		return reply, nil
	}
}
