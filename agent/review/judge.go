package review

import (
	"context"
	"fmt"
	"slices"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/loops"
	"nullray/agent/model"
	"nullray/agent/review/verdict"
	"nullray/agent/tools"
	"nullray/profiles"
)

// brief is what a fresh conversation is set up with.
type brief struct {
	system   string
	sampling model.Sampling
	shell    *agent.Tool // without one it only reads
	// listsAll is set when a finding that is counted but not listed is of no use.
	listsAll bool
}

// judge has one question answered in a conversation of its own. That has the reading
// tools and the user's rules, and none of the features that load a project's files.
func (j *job) judge(ctx context.Context, b brief, question string) (verdict.Verdict, error) {
	child, err := j.conversation(b)
	if err != nil {
		return verdict.Verdict{}, err
	}
	defer child.Close()
	if j.focus != "" {
		question = "The user adds: " + j.focus + "\n\n" + question
	}
	outcome := child.Turn(ctx, question)
	j.steps.Add(int64(outcome.Steps))
	v := verdictOf(outcome)
	if (!v.Given || b.listsAll && v.Count > len(v.Items)) && outcome.Err == nil && ctx.Err() == nil {
		_ = child.Set(profiles.AgentSteps.Entry, "1")
		if again := verdictOf(child.Turn(ctx, reminder)); again.Given {
			// Being asked again must not make findings go away.
			if again.Count < max(len(v.Items), min(v.Count, 1)) {
				again.Items, again.Count = v.Items, v.Count
			}
			v = again
		}
		j.steps.Add(1)
	}
	return v, outcome.Err
}

// verdictOf trusts no trailer in a reply that was cut short or was not the last.
func verdictOf(outcome agent.Outcome) verdict.Verdict {
	v := verdict.Parse(outcome.Text)
	v.Given = v.Given && outcome.Stopped == agent.Done && !outcome.Partial
	return v
}

func (j *job) conversation(b brief) (*app.App, error) {
	host := j.parent.Host
	// Without compaction, which could shorten the very text that must be judged whole.
	host.Features = []app.Feature{tools.Install, loops.Install}
	settings, err := j.parent.Settings().With(profiles.Mode.Entry, profiles.ModeReview)
	if err != nil {
		return nil, err
	}
	child, err := app.New(host, settings, j.parent)
	if err != nil {
		return nil, err
	}
	child.Client, child.Model, child.ReadCell = j.client, j.client, j.Cell
	child.UI = relay{j.parent, j.judges.Add(1)}
	child.Modes = []app.Mode{{Name: profiles.ModeReview, ReadOnly: b.shell == nil, Prompt: b.system}}
	child.Tools = slices.DeleteFunc(child.Tools, func(tool agent.Tool) bool { return tool.Gate > agent.GateRead })
	if b.shell != nil {
		child.Tools, child.EditCell = append(child.Tools, *b.shell), j.Cell
	}
	child.AroundRequest = append(child.AroundRequest, sampleAs(b.sampling))
	return child, nil
}

func sampleAs(sampling model.Sampling) func(agent.Requester) agent.Requester {
	return func(next agent.Requester) agent.Requester {
		return func(ctx context.Context, request model.Request, onDelta func(model.Delta)) (model.Reply, error) {
			request.Sampling = sampling
			return next(ctx, request, onDelta)
		}
	}
}

// relay shows the user a conversation's calls and questions, but not its text.
type relay struct {
	parent *app.App
	number int64
}

func (r relay) Print(text string) { r.parent.UI.Print(text) }

func (r relay) Ask(ctx context.Context, question app.Question) (app.Answer, error) {
	return r.parent.UI.Ask(ctx, question)
}

func (r relay) Show(event agent.Event) {
	switch event := event.(type) {
	case agent.Notice:
		r.parent.Emit(event)
	case agent.Retrying:
		r.parent.Notice("%s", event.Why)
	case agent.CallStarted:
		event.Call.ID = fmt.Sprint(r.number, "-", event.Call.ID)
		r.parent.Emit(event)
	case agent.CallEnded:
		event.Call.ID = fmt.Sprint(r.number, "-", event.Call.ID)
		r.parent.Emit(event)
	}
}
