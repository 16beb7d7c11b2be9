package review

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/agent/workflow/review/proof"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// The statuses of a hunt's findings, which sort by their strength.
const (
	confirmed   = "confirmed"
	reproduced  = "reproduced"
	unconfirmed = "unconfirmed"
	refuted     = "refuted"
)

// verify takes each lead to a fresh conversation. Only a verdict removes one.
func (j *job) verify(ctx context.Context, leads []app.Finding) (standing, dropped []app.Finding, _ error) {
	obstacle := j.obstacleToCommands()
	if obstacle != "" && len(leads) > 0 {
		j.parent.Notice("oracle: nothing can be reproduced, so no finding will be confirmed: %s", obstacle)
	}
	proceed := within(ctx, 0.8)
	var done atomic.Int64
	err := j.each(ctx, len(leads), func(ctx context.Context, i int) (err error) {
		if proceed() {
			leads[i], err = j.rememberedCheck(ctx, leads[i], obstacle)
		} else {
			leads[i].Why = "there was no time left to check it"
		}
		j.parent.Notice("oracle: %d of %s done: %s:%d is %s", done.Add(1), phrase.Count(len(leads), "lead"), j.show(leads[i].Path), leads[i].Line, leads[i].Status)
		return err
	})
	for _, lead := range leads {
		if lead.Status == refuted {
			dropped = append(dropped, lead)
		} else {
			standing = append(standing, lead)
		}
	}
	return standing, dropped, err
}

func (j *job) obstacleToCommands() string {
	a := j.parent
	switch {
	case slices.ContainsFunc([]string{"S1", "S2", "S3", "S7"}, func(promise string) bool { return !a.Sandbox.Keeps(promise) }):
		return "the jail is off, or cannot hold the repository's code on this host (see nullray --doctor)"
	case a.Gate() < agent.GateShell:
		return "commands need --gate 2"
	case !a.CanAllowCommands():
		return "commands need --perms allow"
	}
	return ""
}

// oracle checks one lead.
type oracle struct {
	*probe
	lead app.Finding
	// tried is the latest trial, or the first that proved the flaw.
	tried *proof.Outcome
	plan  proof.Plan
}

// checkLead gives the lead with its status, and whether that is a verdict.
func (j *job) checkLead(ctx context.Context, lead app.Finding, obstacle string) (_ app.Finding, judged bool, _ error) {
	b := Brief{System: oraclePrompt, Sampling: stanceOf(setting.HuntOracle).sampling()}
	o := &oracle{probe: j.newProbe(), lead: lead}
	defer o.cell.Close()
	if obstacle == "" {
		b.System, b.Tools, b.Runs = b.System+"\n\n"+reproducePrompt, []agent.Tool{shellTool(o.run), o.proveTool()}, true
	}
	v, err := j.judge(ctx, b, "Check this lead:\n\n"+leadLine(lead))
	if o.broken != nil && ctx.Err() == nil {
		j.parent.Notice("oracle: no throwaway copy could be made: %v", o.broken)
	}
	if errors.Is(err, model.ErrContextOverflow) {
		err = nil
	}
	judged = v.Given && o.broken == nil
	named, restated := j.place(ctx, v.Items)
	switch {
	case o.tried != nil && o.tried.Why == "":
		// The proof is for the lead's file, and stands whatever the model then says.
		if len(restated) > 0 && restated[0].Path == lead.Path {
			lead = restated[0]
		}
		return o.confirm(lead), judged, err
	case !v.Given:
		lead.Why = "the oracle gave no verdict"
	case v.Count == 0:
		lead.Status, lead.Why = refuted, v.Summary
	case len(restated) == 0 && len(named) > 0 && !j.isFile(named[0].Path):
		lead.Why = "the oracle named a place that does not exist"
	case len(restated) > 0:
		lead = o.weigh(ctx, restated[0], v.Proof, obstacle)
	default:
		lead = o.weigh(ctx, lead, v.Proof, obstacle)
	}
	return lead, judged && ctx.Err() == nil, err
}

func leadLine(lead app.Finding) string {
	return verdict.Line(app.Finding{Severity: lead.Severity, Path: lead.Path, Line: lead.Line, Reason: lead.Reason})
}

func (o *oracle) confirm(lead app.Finding) app.Finding {
	attack := o.tried.Attack
	lead.Status, lead.Why, lead.CWE = confirmed, attack.Tripped+", and not by the control input", cmp.Or(verdict.NamedCWE(lead.Reason), o.plan.Kind.CWE())
	lead.Evidence = &app.Evidence{Command: attack.Command, Output: attack.Output, ExitStatus: attack.Status, Control: o.tried.Control.Command}
	lead.Proof, _ = json.Marshal(o.plan)
	return lead
}

// weigh is for a lead that stands without a proof. The evidence is the record of a run, never the model's account of it.
func (o *oracle) weigh(ctx context.Context, lead app.Finding, cited int, obstacle string) app.Finding {
	lead.Status, lead.Why = unconfirmed, cmp.Or(obstacle, "no run was cited")
	if o.tried != nil {
		lead.Why, _, _ = strings.Cut(o.tried.Why, "\n")
	}
	if cited < 1 || cited > len(o.runs) {
		return lead
	}
	run := o.runs[cited-1]
	for _, earlier := range o.runs[:cited-1] {
		run.Setup = append(run.Setup, earlier.Command)
	}
	name := path.Base(lead.Path)
	if strings.TrimSpace(run.Output) == "" {
		lead.Why = "the cited run shows nothing of " + name
		return lead
	}
	o.cell.Close() // a server left there could hold the port that the repeat needs
	switch ran, err := o.job.runsCode(ctx, run, lead.Path); {
	case err != nil:
		lead.Why = fmt.Sprintf("nullray cannot tell whether the cited command runs %s: %v", name, err)
	case !ran:
		lead.Why = "the cited command does not run the code of " + name
	default:
		lead.Status, lead.Evidence, lead.Why = reproduced, &run, "the model's own script runs the code and shows it, in the model's judgement; no canary was tripped"
	}
	return lead
}

func (o *oracle) proveTool() agent.Tool {
	touches := func(raw json.RawMessage) (agent.Action, error) {
		var plan proof.Plan
		err := json.Unmarshal(raw, &plan)
		program := "cc " + strings.Join(plan.Sources, " ")
		if plan.Program != "" {
			program = "./" + path.Clean(plan.Program)
		}
		return agent.Action{Family: agent.Bash, Command: program}, cmp.Or(err, plan.Check(o.job.buildFiles))
	}
	return agent.Tool{Name: "prove", Gate: agent.GateShell, Touches: touches, Run: o.prove, Schema: proof.Schema, Description: proveDescription}
}

func (o *oracle) prove(ctx context.Context, call agent.Call) agent.Result {
	var plan proof.Plan
	_ = json.Unmarshal(call.Args, &plan) // it has been checked
	outcome, err := o.job.try(ctx, plan, o.lead.Path, nil)
	if err != nil {
		return agent.Failure("the proof could not be tried: %v", err)
	}
	if o.tried == nil || o.tried.Why != "" {
		o.tried, o.plan = &outcome, plan
	}
	if outcome.Why == "" {
		return agent.Result{Text: "Proved: " + outcome.Attack.Tripped + ". Give your verdict."}
	}
	return agent.Failure("Not proved: %s\n\n[attack, exit status %d]\n%s\n[control, exit status %d]\n%s",
		outcome.Why, outcome.Attack.Status, outcome.Attack.Output, outcome.Control.Status, outcome.Control.Output)
}

// try runs a plan where no command of the model's has been, on the repository's code with these edits.
func (j *job) try(ctx context.Context, plan proof.Plan, atFault string, edits []edit) (proof.Outcome, error) {
	p := j.newProbe()
	defer p.cell.Close()
	if err := p.ready(ctx); err != nil {
		return proof.Outcome{}, fmt.Errorf("no copy could be made: %w", err)
	}
	if err := p.apply(ctx, edits); err != nil {
		return proof.Outcome{}, err
	}
	if plan.Port != 0 && j.parent.Sandbox.Method != sandbox.Namespaces {
		j.fixedPort.Lock()
		defer j.fixedPort.Unlock()
	}
	trial := proof.Trial{Plan: plan, Dir: p.dir(), Env: p.env(), AtFault: atFault, Timeout: p.timeout()}
	if j.built != nil {
		trial.SetUp, trial.SetUpWorked = j.setUpCommand(), j.setUpWorked
	}
	return proof.Try.Call(ctx, p.cell, trial)
}
