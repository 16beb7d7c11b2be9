package agent

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/model"
)

func calling(calls ...model.ToolCall) model.Reply {
	return model.Reply{Message: model.Message{Role: model.Assistant, ToolCalls: calls}}
}

func saying(text string) model.Reply {
	return model.Reply{Message: model.Message{Role: model.Assistant, Content: text}}
}

func newLoop(tools []Tool, replies ...model.Reply) Loop {
	ignore := func(Event) {}
	return Loop{
		History: NewHistory(ignore), MaxSteps: 10, Emit: ignore,
		Frame:    func() model.Request { return model.Request{} },
		Steering: func(context.Context) []string { return nil },
		Call:     func(ctx context.Context, call Call) Result { return call.Tool.Run(ctx, call) },
		Request: func(context.Context, model.Request, func(model.Delta)) (reply model.Reply, _ error) {
			reply, replies = replies[0], replies[1:]
			return reply, nil
		},
		Find: func(name string) (*Tool, error) {
			if at := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name }); at >= 0 {
				return &tools[at], nil
			}
			return nil, errors.New("no such tool")
		},
	}
}

func results(l Loop) (texts []string) {
	for _, message := range l.History.Messages() {
		if message.Role == model.Tool {
			texts = append(texts, message.ToolCallID+"="+message.Content)
		}
	}
	return texts
}

func TestReadsRunSideBySideButNeverBesideAWrite(t *testing.T) {
	var bothReading sync.WaitGroup
	bothReading.Add(2)
	state := "old"
	l := newLoop([]Tool{
		{Name: "meet", Parallel: true, Run: func(context.Context, Call) Result {
			bothReading.Done()
			bothReading.Wait()
			return Result{Text: state}
		}},
		{Name: "write", Run: func(context.Context, Call) Result { state = "new"; return Result{Text: "written"} }},
		{Name: "read", Parallel: true, Run: func(context.Context, Call) Result { return Result{Text: state} }},
	}, calling(model.ToolCall{ID: "1", Name: "meet"}, model.ToolCall{ID: "2", Name: "meet"},
		model.ToolCall{ID: "3", Name: "write"}, model.ToolCall{ID: "4", Name: "read"}), saying("done"))
	if got := l.Run(t.Context()); got != (Outcome{Stopped: Done, Text: "done", Steps: 2}) {
		t.Errorf("outcome %+v", got)
	}
	if got := results(l); !slices.Equal(got, []string{"1=old", "2=old", "3=written", "4=new"}) {
		t.Errorf("results %q", got)
	}
}

func TestAnInterruptLeavesNoCallWithoutAResult(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	runs := 0
	l := newLoop([]Tool{{Name: "slow", Run: func(context.Context, Call) Result {
		runs++
		interrupt()
		return Failure("killed")
	}}}, calling(model.ToolCall{ID: "1", Name: "slow"}, model.ToolCall{ID: "2", Name: "slow"}))
	outcome, got := l.Run(ctx), results(l)
	if outcome.Stopped != Interrupted || runs != 1 || len(got) != 2 || !strings.HasPrefix(got[0], "1=interrupted") || !strings.HasPrefix(got[1], "2=interrupted") {
		t.Errorf("%+v after %d runs, with %q", outcome, runs, got)
	}
}

func TestBrokenCallsAreAnsweredAndNeverRun(t *testing.T) {
	l := newLoop([]Tool{{Name: "write", Run: func(context.Context, Call) Result { t.Error("it ran"); return Result{} }}},
		calling(model.ToolCall{ID: "1", Name: "write", Arguments: `{"content":"hal`},
			model.ToolCall{ID: "2", Name: "write", Arguments: "{}", Fault: "cut by the output cap"},
			model.ToolCall{ID: "3", Name: "other"}), saying("sorry"))
	l.Run(t.Context())
	if got := results(l); len(got) != 3 || !strings.Contains(got[0], "not valid JSON") || got[1] != "2=cut by the output cap" || got[2] != "3=no such tool" {
		t.Errorf("results %q", got)
	}
}

func TestSteeringKeepsTheTurnGoing(t *testing.T) {
	l := newLoop(nil, saying("first"), saying("second"))
	queue := []string{"and also"}
	l.Steering = func(context.Context) (taken []string) { taken, queue = queue, nil; return taken }
	if got := l.Run(t.Context()); got.Text != "second" || l.History.Messages()[1].Content != "and also" {
		t.Errorf("%+v, with %+v", got, l.History.Messages())
	}
}

func TestStepLimit(t *testing.T) {
	l := newLoop(nil, slices.Repeat([]model.Reply{calling(model.ToolCall{ID: "1", Name: "x"})}, 10)...)
	if got := l.Run(t.Context()); got.Stopped != MaxSteps || len(results(l)) != 10 {
		t.Errorf("%+v, with %q", got, results(l))
	}
}

func TestAnEmptyOrCutReplyIsPartial(t *testing.T) {
	cut := saying("half")
	cut.Stop = model.StopLength
	for _, reply := range []model.Reply{saying(" "), cut} {
		if got := newLoop(nil, reply).Run(t.Context()); !got.Partial {
			t.Errorf("%+v gave %+v", reply, got)
		}
	}
}

func TestReplacePairsEveryCall(t *testing.T) {
	id := rapid.Map(rapid.IntRange(0, 3), func(n int) string { return fmt.Sprint(n) })
	message := rapid.Custom(func(t *rapid.T) (m model.Message) {
		switch m.Role = rapid.SampledFrom([]model.Role{model.User, model.Assistant, model.Tool}).Draw(t, "role"); m.Role {
		case model.Assistant:
			for _, id := range rapid.SliceOfNDistinct(id, 0, 3, rapid.ID).Draw(t, "calls") {
				m.ToolCalls = append(m.ToolCalls, model.ToolCall{ID: id})
			}
		case model.Tool:
			m.ToolCallID = id.Draw(t, "answers")
		}
		return m
	})
	rapid.Check(t, func(t *rapid.T) {
		paired := pairCalls(rapid.SliceOf(message).Draw(t, "history"))
		open := map[string]bool{}
		for _, m := range append(paired, model.Message{Role: model.User}) {
			if m.Role == model.Tool && !open[m.ToolCallID] || m.Role != model.Tool && len(open) > 0 {
				t.Fatalf("unpaired: %+v", paired)
			}
			delete(open, m.ToolCallID)
			for _, call := range m.ToolCalls {
				open[call.ID] = true
			}
		}
		if !reflect.DeepEqual(pairCalls(paired), paired) {
			t.Fatal("pairing changed a history that was whole")
		}
	})
}
