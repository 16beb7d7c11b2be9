// Package auto is autonomous mode: the model goes on until the work is done or blocked.
package auto

import (
	"context"
	"errors"
	"fmt"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/tools/todo"
	"nullray/agent/tools/vcs"
	"nullray/profiles/setting"
)

const (
	blocked = agent.BlockedMark
	prompt  = "You are working autonomously: nobody will answer questions. Decide for yourself, and go on until the task is done and tested. " +
		"If only the user can remove an obstacle, stop, and say what you need on a line that starts with " + blocked
	// maxReminders is how often a model that stops with tasks open is sent on, while it finishes none.
	maxReminders = 2
)

// Pilot keeps an autonomous turn going.
type Pilot struct {
	*app.App
	todo  *todo.List
	pulls *vcs.Pulls
	// undo holds what /auto off puts back, for each setting that is still as /auto on left it.
	undo  []change
	fault error // why the last turn is incomplete
}

type change struct {
	setting.Assignment
	before string
}

// New takes the task list that must be done, and the pull requests to watch, which may be nil.
func New(a *app.App, list *todo.List, pulls *vcs.Pulls) *Pilot {
	p := &Pilot{App: a, todo: list, pulls: pulls}
	if settings := a.Settings(); setting.Auto.In(settings) {
		for _, implied := range setting.AutoImplies(&setting.Settings{}) {
			if implied.Entry != setting.Mode.Entry {
				p.undo = append(p.undo, change{Assignment: implied})
			}
		}
	}
	return p
}

// Section is for the system prompt.
func (p *Pilot) Section() string {
	if p.active() {
		return prompt
	}
	return ""
}

// Command is /auto.
func (p *Pilot) Command() app.Command {
	return app.Command{Name: "auto", Usage: "[on | off]", Help: "work until done or blocked: edit mode, yolo, 80 steps and verify",
		Complete: app.Choices("on", "off"), Run: p.command}
}

// Amend says in a print run's report why the work is incomplete.
func (p *Pilot) Amend(report *app.Report) {
	if p.fault != nil && report.Err == "" {
		report.Err = p.fault.Error()
	}
}

func (p *Pilot) active() bool {
	return setting.Auto.In(p.Settings()) && !setting.IsReadOnlyMode(p.Mode().Name)
}

func (p *Pilot) command(_ context.Context, args string) error {
	if args != "" {
		on, err := setting.ParseBool(args)
		if err != nil {
			return errors.New("usage: /auto [on | off]")
		}
		if err := p.turn(on); err != nil {
			return err
		}
	}
	settings, words := p.Settings(), map[bool]string{true: "on", false: "off"}
	p.UI.Print(fmt.Sprintf("auto is %s: %s mode, perms %s, %d steps, verify %s", words[setting.Auto.In(settings)],
		p.Mode().Name, p.Perms(), setting.AgentSteps.In(settings), words[setting.Verify.In(settings).On]))
	return nil
}

func (p *Pilot) turn(on bool) (err error) {
	for _, made := range p.undo {
		if p.Settings().Var(made.Entry.Key()) == made.Value {
			err = errors.Join(err, p.Set(made.Entry, made.before))
		}
	}
	p.undo = nil
	if on {
		for _, implied := range setting.AutoImplies(p.Settings()) {
			p.undo = append(p.undo, change{implied, p.Settings().Var(implied.Entry.Key())})
			err = errors.Join(err, p.Set(implied.Entry, implied.Value))
		}
	}
	return errors.Join(err, p.Set(setting.Auto.Entry, fmt.Sprint(on)))
}

// AroundTurn sends the model on while tasks are open, or its pull request needs work.
func (p *Pilot) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	p.fault = nil
	outcome := next(ctx, prompt)
	if !p.active() {
		return outcome
	}
	outcome = p.followPull(ctx, next, p.finishTasks(ctx, next, outcome))
	if outcome.Stopped == agent.Done && outcome.Blocked() {
		p.fault = errors.New("the model is blocked; its reply says what it needs")
	}
	if p.fault != nil {
		outcome.Partial = true
		if !setting.Print.In(p.Settings()) {
			p.Notice("%v", p.fault)
		}
	}
	return outcome
}

func (p *Pilot) canGoOn(outcome agent.Outcome) bool {
	return outcome.Stopped == agent.Done && !outcome.Blocked() && p.fault == nil
}

// finishTasks sends on a model that stops with tasks open.
func (p *Pilot) finishTasks(ctx context.Context, next app.TurnFunc, outcome agent.Outcome) agent.Outcome {
	list := p.todo
	for reminders := 0; p.canGoOn(outcome) && list.Open() > 0; {
		open := list.Open()
		reminders++
		if reminders > maxReminders {
			p.fault = fmt.Errorf("the model stopped with %d of its tasks open", open)
			break
		}
		outcome = p.FollowUp(ctx, next, outcome, "Your task list has open tasks. Do them, or mark them with todo_write, or say "+blocked+" and why.")
		if list.Open() < open {
			reminders = 0
		}
	}
	return outcome
}
