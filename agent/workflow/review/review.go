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
	"nullray/agent/ui/printmode"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
)

// Reviewer runs the reviews and hunts of one conversation.
type Reviewer struct {
	*app.App
	equip Equip
	// pending is the work that the next turn does in place of the loop.
	pending app.TurnFunc
	// result is that of the latest review or hunt, if the latest turn was one.
	result *app.Findings
}

// New takes the way to make a judge.
func New(a *app.App, equip Equip) *Reviewer { return &Reviewer{App: a, equip: equip} }

// AddMode adds review mode to the others. A hunt keeps only those that change nothing.
func AddMode(modes []app.Mode, settings *setting.Settings) []app.Mode {
	mode := app.Mode{Name: setting.ModeReview, Help: "reviews code, and ends with a count of findings", ReadOnly: true, Commands: true, Prompt: reviewPrompt}
	if profile := setting.Hunt.In(settings); profile != "" {
		mode.Help, mode.Prompt = "hunts for vulnerabilities; nothing can be edited in this run", huntPrompt+"\n\n"+stanceOf(profile).prompt
		mode.Commands = false // only the oracle runs the code, in a copy
		modes = slices.DeleteFunc(modes, func(other app.Mode) bool { return !other.ReadOnly })
	}
	return append(modes, mode)
}

// Sampling is that of the hunt's profile, if there is one.
func Sampling(settings *setting.Settings) (sampling model.Sampling) {
	if profile := setting.Hunt.In(settings); profile != "" {
		return stanceOf(profile).sampling()
	}
	return sampling
}

// Commands are /review and /hunt.
func (r *Reviewer) Commands() []app.Command {
	return []app.Command{
		{Name: "review", Usage: reviewUsage, Help: "review the uncommitted changes, or a branch", Run: r.reviewCommand,
			Complete: app.Choices("--staged", "--unstaged", "--base", "--include-untracked", "--paths")},
		{Name: "hunt", Usage: huntUsage, Help: "hunt for vulnerabilities in the whole workspace", Run: r.huntCommand, Complete: profileNames},
	}
}

// Run is the review or the hunt that the settings ask for.
func (r *Reviewer) Run(ctx context.Context, focus string) {
	if settings := r.Settings(); setting.Review.In(settings) {
		r.review(ctx, settings, focus)
	} else if setting.Inspect.In(settings) {
		r.perform(ctx, settings, "Inspect the repository.", "", (*job).inspect)
	} else {
		r.hunt(ctx, settings, focus, setting.Hunt.In(settings))
	}
}

const (
	reviewUsage = "[--staged|--unstaged|--base REF] [--include-untracked] [--paths A,B] [FOCUS]"
	huntUsage   = "[PROFILE] [--paths A,B] [--shard I/N] [--dry-run] [--fresh] [--fix] [FOCUS]"
)

func profileNames() []string { return strings.Fields("auto balanced explore oracle adversarial") }

func (r *Reviewer) reviewCommand(ctx context.Context, args string) error {
	settings, err := withFlags(r.Settings(), words(args), setting.Staged.Entry, setting.Unstaged.Entry, setting.Base.Entry,
		setting.IncludeUntracked.Entry, setting.Paths.Entry, setting.Shard.Entry)
	if err == nil {
		r.review(ctx, settings, strings.Join(settings.Args, " "))
	}
	return err
}

func (r *Reviewer) huntCommand(ctx context.Context, args string) error {
	settings, err := withFlags(r.Settings(), words(args), setting.Paths.Entry, setting.Shard.Entry, setting.DryRun.Entry, setting.Fresh.Entry, setting.Fix.Entry)
	if err != nil {
		return err
	}
	profile, focus := cmp.Or(setting.Hunt.In(settings), setting.HuntAuto), settings.Args
	if len(focus) > 0 && slices.Contains(profileNames(), strings.ToLower(focus[0])) {
		profile, focus = setting.HuntProfile(strings.ToLower(focus[0])), focus[1:]
	} else if len(focus) == 1 && strings.EqualFold(focus[0], "off") {
		return fmt.Errorf("/hunt runs one hunt, so there is nothing to turn off; usage: /hunt %s", huntUsage)
	}
	r.hunt(ctx, settings, strings.Join(focus, " "), profile)
	return nil
}

// words splits a command's arguments. Quotes hold a path with spaces together; an apostrophe is just a letter.
func words(args string) (split []string) {
	for _, word := range regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`).FindAllStringSubmatch(args, -1) {
		split = append(split, word[1]+word[2]+word[3])
	}
	return split
}

func (r *Reviewer) review(ctx context.Context, settings *setting.Settings, focus string) {
	r.perform(ctx, settings, "Review the changes.", focus, (*job).review)
}

func (r *Reviewer) hunt(ctx context.Context, settings *setting.Settings, focus string, profile setting.HuntProfile) {
	r.perform(ctx, settings, "Hunt for vulnerabilities.", focus, func(j *job, ctx context.Context) (app.Findings, error) { return j.inspectThenHunt(ctx, profile) })
}

// perform runs a job as one turn, so that its findings join the conversation and the user can go on from them.
func (r *Reviewer) perform(ctx context.Context, settings *setting.Settings, task, focus string, work func(*job, context.Context) (app.Findings, error)) {
	r.pending = func(ctx context.Context, prompt string) agent.Outcome {
		j := newJob(r, settings, focus)
		defer j.close()
		findings, err := work(j, ctx)
		j.annotate(&findings)
		findings.TrailerFound = findings.TrailerFound && err == nil && ctx.Err() == nil
		outcome := agent.Outcome{Stopped: agent.Done, Steps: int(j.steps.Load())}
		r.result = &findings
		if findings.Summary != "" {
			outcome.Text = strings.TrimSpace(verdict.Text(findings))
			reply := model.Reply{Message: model.Message{Role: model.Assistant, Content: outcome.Text}}
			r.Emit(agent.Text{Text: outcome.Text})
			r.Emit(agent.Replied{Reply: reply})
			r.History.Append(model.Message{Role: model.User, Content: prompt}, reply.Message)
		}
		if err != nil || ctx.Err() != nil {
			return outcome.Stop(ctx, err)
		}
		return outcome
	}
	r.Turn(ctx, strings.TrimSpace(task+" "+focus))
	r.pending = nil
}

// AroundTurn runs a review or a hunt in place of the loop, or reads the findings of a turn in review mode.
func (r *Reviewer) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	if work := r.pending; work != nil {
		r.pending = nil
		return work(ctx, prompt)
	}
	outcome := next(ctx, prompt)
	r.result = nil
	if r.Headless && r.Mode().Name == setting.ModeReview {
		r.result = r.findingsIn(ctx, outcome)
	}
	return outcome
}

// findingsIn reads the reply of an ordinary turn in review mode.
func (r *Reviewer) findingsIn(ctx context.Context, outcome agent.Outcome) *app.Findings {
	j := newJob(r, r.Settings(), "")
	defer j.close()
	v := verdictOf(outcome)
	if err := j.loadTriage(ctx, nil); err != nil {
		r.Notice("%v", err)
		v.Given = false
	}
	v.Items, _ = j.place(ctx, v.Items)
	findings := findingsOf(v)
	j.annotate(&findings)
	return &findings
}

func findingsOf(v verdict.Verdict) app.Findings {
	return app.Findings{Count: v.Count, TrailerFound: v.Given, Summary: v.Summary, Items: v.Items}
}

// Amend puts the findings in print mode's report, and gates on them.
func (r *Reviewer) Amend(report *app.Report) {
	if r.result == nil && report.Mode != setting.ModeReview {
		return
	}
	if r.result != nil {
		report.Findings = *r.result
		report.Findings.Items = append([]app.Finding{}, r.result.Items...)
	}
	findings, settings := report.Findings, r.Settings()
	if findings.Estimate != nil {
		return
	}
	if !findings.TrailerFound || len(findings.Unreached) > 0 {
		report.OK = false
		if setting.PrintStrict.In(settings) {
			report.ExitCode = max(report.ExitCode, printmode.ExitIncomplete)
		}
	}
	if !findings.TrailerFound {
		report.Err = cmp.Or(report.Err, "there is no verdict: some of the code was not judged in a reply that ends in FINDINGS: N")
	}
	// A CI system takes such a report with no findings in it for a clean one, so only the exit code can stop the pipeline.
	isForCI := slices.Contains([]setting.Format{setting.FormatSARIF, setting.FormatGitHub, setting.FormatGitLab}, setting.OutputFormat.In(settings))
	gated := setting.FailOnFindings.In(settings) || settings.Has(setting.FailOn.Entry)
	switch {
	case !findings.TrailerFound && (gated || isForCI):
		report.ExitCode = max(report.ExitCode, printmode.ExitError)
	case gated && failing(findings, settings) > 0:
		report.ExitCode = max(report.ExitCode, printmode.ExitIncomplete)
	}
}
