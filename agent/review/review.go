// Package review is review mode, the review of a diff, and the hunt for vulnerabilities.
// Each piece of the work is a conversation of its own, in a cell that can change nothing.
package review

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/agent/oneshot"
	"nullray/agent/review/verdict"
	"nullray/jail/cell"
	"nullray/profiles"
)

// Cell reads the workspace and writes only to its own temporary folder. It has no
// network, and nothing of what the user granted to their own commands.
const Cell cell.Kind = "review"

type feature struct {
	*app.App
	// pending is the work that the next turn does in place of the loop.
	pending app.TurnFunc
	// result is that of the latest review or hunt, if the latest turn was one.
	result *app.Findings
}

// Install adds the mode and the commands.
func Install(a *app.App) error {
	f := &feature{App: a}
	mode := app.Mode{Name: profiles.ModeReview, Help: "reviews code, and ends with a count of findings", ReadOnly: true, Prompt: reviewPrompt}
	if profile := profiles.Hunt.In(a.Settings()); profile != "" {
		mode.Help, mode.Prompt = "hunts for vulnerabilities; nothing can be edited in this run", huntPrompt+"\n\n"+stanceOf(profile).prompt
		a.Modes = slices.DeleteFunc(a.Modes, func(other app.Mode) bool { return !other.ReadOnly })
		a.AroundRequest = append(a.AroundRequest, sampleAs(stanceOf(profile).sampling()))
	}
	a.Modes = append(a.Modes, mode)
	if a.Parent != nil {
		return nil
	}
	a.Commands = append(a.Commands,
		app.Command{Name: "review", Usage: reviewUsage, Help: "review the uncommitted changes, or a branch", Run: f.reviewCommand,
			Complete: func() []string { return strings.Fields("--staged --unstaged --base --include-untracked --paths") }},
		app.Command{Name: "hunt", Usage: huntUsage, Help: "hunt for vulnerabilities in the whole workspace", Run: f.huntCommand, Complete: profileNames})
	a.AroundTurn = append(a.AroundTurn, f.takeOver)
	a.OnReport = append(a.OnReport, f.amend)
	if settings := a.Settings(); profiles.Review.In(settings) {
		app.Provide(a, oneshot.Job(func(ctx context.Context, focus string) { f.review(ctx, settings, focus) }))
	} else if profiles.Hunting(settings) {
		app.Provide(a, oneshot.Job(func(ctx context.Context, focus string) { f.hunt(ctx, settings, focus, profiles.Hunt.In(settings)) }))
	}
	return nil
}

const (
	reviewUsage = "[--staged|--unstaged|--base REF] [--include-untracked] [--paths A,B] [FOCUS]"
	huntUsage   = "[PROFILE] [--paths A,B] [--shard I/N] [FOCUS]"
)

func profileNames() []string { return strings.Fields("auto balanced explore oracle adversarial") }

func (f *feature) reviewCommand(ctx context.Context, args string) error {
	settings, err := f.Settings().WithFlags(words(args), profiles.Staged.Entry, profiles.Unstaged.Entry, profiles.Base.Entry,
		profiles.IncludeUntracked.Entry, profiles.Paths.Entry, profiles.Shard.Entry)
	if err == nil {
		f.review(ctx, settings, strings.Join(settings.Args, " "))
	}
	return err
}

func (f *feature) huntCommand(ctx context.Context, args string) error {
	settings, err := f.Settings().WithFlags(words(args), profiles.Paths.Entry, profiles.Shard.Entry)
	if err != nil {
		return err
	}
	profile, focus := cmp.Or(profiles.Hunt.In(settings), profiles.HuntAuto), settings.Args
	if len(focus) > 0 && slices.Contains(profileNames(), strings.ToLower(focus[0])) {
		profile, focus = profiles.HuntProfile(strings.ToLower(focus[0])), focus[1:]
	} else if len(focus) == 1 && strings.EqualFold(focus[0], "off") {
		return fmt.Errorf("/hunt runs one hunt, so there is nothing to turn off; usage: /hunt %s", huntUsage)
	}
	f.hunt(ctx, settings, strings.Join(focus, " "), profile)
	return nil
}

// words splits a command's arguments. Quotes hold a path with spaces together; an apostrophe is just a letter.
func words(args string) (split []string) {
	for _, word := range regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`).FindAllStringSubmatch(args, -1) {
		split = append(split, word[1]+word[2]+word[3])
	}
	return split
}

func (f *feature) review(ctx context.Context, settings *profiles.Settings, focus string) {
	f.perform(ctx, settings, "Review the changes.", focus, (*job).review)
}

func (f *feature) hunt(ctx context.Context, settings *profiles.Settings, focus string, profile profiles.HuntProfile) {
	f.perform(ctx, settings, "Hunt for vulnerabilities.", focus, func(j *job, ctx context.Context) (app.Findings, error) { return j.hunt(ctx, profile) })
}

// perform runs a job as one turn, so that its findings join the conversation and the user can go on from them.
func (f *feature) perform(ctx context.Context, settings *profiles.Settings, task, focus string, work func(*job, context.Context) (app.Findings, error)) {
	f.pending = func(ctx context.Context, prompt string) agent.Outcome {
		j := newJob(f.App, settings, focus)
		defer j.Cell.Close()
		findings, err := work(j, ctx)
		findings.TrailerFound = findings.TrailerFound && err == nil && ctx.Err() == nil
		outcome := agent.Outcome{Stopped: agent.Done, Steps: int(j.steps.Load())}
		if f.result = &findings; findings.Summary != "" {
			outcome.Text = strings.TrimSpace(verdict.Text(findings))
			reply := model.Reply{Message: model.Message{Role: model.Assistant, Content: outcome.Text}}
			f.Emit(agent.Text{Text: outcome.Text})
			f.Emit(agent.Replied{Reply: reply})
			f.History.Append(model.Message{Role: model.User, Content: prompt}, reply.Message)
		}
		if err != nil || ctx.Err() != nil {
			return outcome.Stop(ctx, err)
		}
		return outcome
	}
	f.Turn(ctx, strings.TrimSpace(task+" "+focus))
	f.pending = nil
}

func (f *feature) takeOver(next app.TurnFunc) app.TurnFunc {
	return func(ctx context.Context, prompt string) agent.Outcome {
		if work := f.pending; work != nil {
			f.pending = nil
			return work(ctx, prompt)
		}
		outcome := next(ctx, prompt)
		if f.result = nil; f.Headless && f.Mode().Name == profiles.ModeReview {
			f.result = f.findingsIn(ctx, outcome)
		}
		return outcome
	}
}

// findingsIn reads the reply of an ordinary turn in review mode.
func (f *feature) findingsIn(ctx context.Context, outcome agent.Outcome) *app.Findings {
	j := newJob(f.App, f.Settings(), "")
	defer j.Cell.Close()
	v := verdictOf(outcome)
	v.Items, _ = j.place(ctx, v.Items)
	return new(findingsOf(v))
}

func findingsOf(v verdict.Verdict) app.Findings {
	return app.Findings{Count: v.Count, TrailerFound: v.Given, Summary: v.Summary, Items: v.Items}
}

// amend puts the findings in print mode's report, and gates on them.
func (f *feature) amend(report *app.Report) {
	if f.result == nil && report.Mode != profiles.ModeReview {
		return
	}
	if f.result != nil {
		report.Findings = *f.result
		report.Findings.Items = append([]app.Finding{}, f.result.Items...)
	}
	findings, settings := report.Findings, f.Settings()
	if !findings.TrailerFound || len(findings.Unreached) > 0 {
		if report.OK = false; profiles.PrintStrict.In(settings) {
			report.ExitCode = max(report.ExitCode, oneshot.ExitIncomplete)
		}
	}
	if !findings.TrailerFound {
		report.Err = cmp.Or(report.Err, "there is no verdict: some of the code was not judged in a reply that ends in FINDINGS: N")
	}
	switch {
	case !profiles.FailOnFindings.In(settings):
	case !findings.TrailerFound:
		report.ExitCode = max(report.ExitCode, oneshot.ExitError)
	case findings.Count > 0:
		report.ExitCode = max(report.ExitCode, oneshot.ExitIncomplete)
	}
}
