// Package plan is plan mode: the model writes a contract, the user refines and approves
// it, and it is built within its budget.
package plan

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/tools/todo"
	"nullray/agent/workflow/verify"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// Prompt asks a model for a contract.
const Prompt = `You are in plan mode: you can change nothing. Study the code first. Then reply with the whole plan in Markdown, and nothing else; it is saved for you. When the user comments, reply with the whole revised plan.

# A short title
## Steps
Numbered, each naming the files that it changes.
## Verify
The shell command that proves the work, in backticks.
## Success
What is true when the work is done.
## Budget
Hard limits with room to spare, as in "40 steps, 30 minutes". A step is one reply of yours.
## To-dos
- [ ] one line for each task`

// sendBacks is how often an incomplete plan goes back to the model.
const sendBacks = 2

// Planner is an App's plan.
type Planner struct {
	app      *app.App
	todo     *todo.List
	verifier *verify.Verifier
	approved atomic.Pointer[Contract]
	meter    atomic.Pointer[meter]

	out   outFile
	saved saved
	// revisions are those that the file of saved has held.
	revisions []saved
	fault     error // why the last turn is incomplete
}

// Mode is plan mode.
func Mode() app.Mode {
	return app.Mode{Name: setting.ModePlan, Help: "writes a plan for you to approve; changes nothing", ReadOnly: true, Commands: true, Prompt: Prompt}
}

// New takes the list that gets a plan's to-dos, and the verifier that gets its check.
func New(a *app.App, list *todo.List, verifier *verify.Verifier) *Planner {
	return &Planner{app: a, todo: list, verifier: verifier, out: outFile{File: a.Files[setting.PlanOut.Key()]}}
}

// Commands are /plan and /approve.
func (p *Planner) Commands() []app.Command {
	return []app.Command{
		{Name: "plan", Usage: "[TASK]", Help: "switch to plan mode", Run: p.planCommand},
		{Name: "approve", Usage: approveUsage, Help: "build the plan, and choose how", Complete: p.approveWords, Run: p.approveCommand},
	}
}

// Amend names the plan in a print run's report.
func (p *Planner) Amend(report *app.Report) {
	report.PlanPath = p.saved.path
	if p.fault != nil {
		report.Err = p.fault.Error()
	}
}

// Observe follows the user to another conversation, as with /new or /rewind. That ends a build.
func (p *Planner) Observe(event agent.Event) {
	replaced, ok := event.(agent.Replaced)
	if !ok || replaced.Compacted {
		return
	}
	if p.Approved() != nil && !inBuild(replaced.Messages) {
		p.retire()
	}
	if err := p.restoreRevision(replaced.Messages); err != nil {
		p.app.Notice("%s still holds a later plan: %v", p.saved.path, err)
	}
}

// Start approves the plan of --plan-in.
func (p *Planner) Start(context.Context) error {
	file := p.app.Files[setting.PlanIn.Key()]
	if file == nil {
		return nil
	}
	path := setting.PlanIn.In(p.app.Settings())
	text, err := userfile.DecodeText(path, file)
	if err != nil {
		return fmt.Errorf("--plan-in %w", err)
	}
	contract, err := Parse(text)
	if err != nil {
		return fmt.Errorf("--plan-in %s: %w", path, err)
	}
	p.saved.path = path
	p.Approve(contract)
	p.app.Notice("building %s; %s", path, p.terms(contract, "; "))
	return nil
}

func (p *Planner) planCommand(ctx context.Context, task string) error {
	if err := p.app.Submit(ctx, "/mode "+setting.ModePlan); err != nil || task == "" {
		return err
	}
	p.app.Turn(ctx, task)
	return nil
}

// AroundTurn saves the plan that a turn writes, or holds a build to its budget.
func (p *Planner) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) (outcome agent.Outcome) {
	p.fault = nil
	switch contract := p.Approved(); {
	case p.app.Mode().Name == setting.ModePlan:
		outcome = p.draft(ctx, next, prompt)
	case contract != nil && p.building():
		outcome = p.build(ctx, next, prompt, contract)
	default:
		outcome = next(ctx, prompt)
	}
	if p.fault != nil && !setting.Print.In(p.app.Settings()) {
		p.app.Notice("%v", p.fault)
	}
	return outcome
}

// draft runs a turn of plan mode, sends an incomplete plan back and saves a complete one.
// The outcome's Text is the contract's, unless the outcome is Partial.
func (p *Planner) draft(ctx context.Context, next app.TurnFunc, prompt string) agent.Outcome {
	outcome := next(ctx, prompt)
	for attempt := 0; outcome.Stopped == agent.Done; attempt++ {
		contract, err := Parse(outcome.Text)
		incomplete, _ := errors.AsType[*IncompleteError](err)
		switch {
		case outcome.Partial:
			p.fault = errors.New("the reply is not whole, so no plan was saved")
		case err == nil:
			return p.keep(ctx, outcome, contract)
		case attempt == 0 && !p.app.Headless && p.app.Parent == nil && len(incomplete.Missing) == requiredSections && asksUser(outcome.Text):
		case attempt == sendBacks:
			outcome.Partial, p.fault = true, fmt.Errorf("%w; it was not saved", err)
		default:
			p.app.Notice("%v; sending it back", err)
			outcome = p.app.FollowUp(ctx, next, outcome, fmt.Sprintf("Not accepted: %v. Reply with the whole plan again, ending in ## To-dos.", err))
			continue
		}
		break
	}
	return outcome
}

func (p *Planner) keep(ctx context.Context, outcome agent.Outcome, contract Contract) agent.Outcome {
	reply := outcome.Text
	outcome.Text = contract.Text
	if p.app.Parent != nil {
		return outcome
	}
	p.retire()
	if err := p.save(reply, contract); err != nil {
		return outcome.Stop(ctx, fmt.Errorf("the plan was not saved: %w", err))
	}
	if setting.Print.In(p.app.Settings()) {
		p.app.Notice("the plan is in %[1]s; --plan-in %[1]s builds it", p.saved.path)
	} else {
		p.app.Notice("the plan is in %s; comment to refine it, or /approve to build it", p.saved.path)
	}
	return outcome
}
