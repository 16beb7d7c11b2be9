package review

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/verdict"
	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/sandbox/excerpt"
)

// The statuses of a hunt's findings.
const (
	confirmed   = "confirmed"
	unconfirmed = "unconfirmed"
)

const probeTimeout = 3 * time.Minute

// verify takes each lead to a fresh conversation. Only a verdict removes one.
func (j *job) verify(ctx context.Context, leads []app.Finding) ([]app.Finding, error) {
	obstacle := j.obstacleToCommands()
	if obstacle != "" && len(leads) > 0 {
		j.parent.Notice("oracle: nothing can be reproduced, so no finding will be confirmed: %s", obstacle)
	}
	refuted, proceed := make([]bool, len(leads)), within(ctx, 0.8)
	var done atomic.Int64
	err := j.each(ctx, len(leads), func(ctx context.Context, i int) (err error) {
		state := "unconfirmed, for lack of time"
		if proceed() {
			leads[i], refuted[i], err = j.checkLead(ctx, leads[i], obstacle == "")
			state = leads[i].Status
			if refuted[i] {
				state = "refuted"
			}
		}
		j.parent.Notice("oracle: %d of %s done: %s:%d is %s", done.Add(1), phrase.Count(len(leads), "lead"), j.show(leads[i].Path), leads[i].Line, state)
		return err
	})
	var standing []app.Finding
	for i, lead := range leads {
		if !refuted[i] {
			standing = append(standing, lead)
		}
	}
	return standing, err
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

func (j *job) checkLead(ctx context.Context, lead app.Finding, mayRun bool) (_ app.Finding, refuted bool, _ error) {
	b := Brief{System: oraclePrompt, Sampling: stanceOf(setting.HuntOracle).sampling()}
	p := &probe{files: j.buildFiles, cell: protocol.NewCell(j.Supervisor, cell.Spec{Kind: cell.Review})}
	defer p.cell.Close()
	if mayRun {
		b.System, b.Shell = b.System+"\n\n"+reproducePrompt, p.tool()
	}
	v, err := j.judge(ctx, b, "Check this lead:\n\n"+verdict.Line(app.Finding{Severity: lead.Severity, Path: lead.Path, Line: lead.Line, Reason: lead.Reason}))
	if p.broken != nil && ctx.Err() == nil {
		j.parent.Notice("oracle: no throwaway copy could be made: %v", p.broken)
	}
	if errors.Is(err, model.ErrContextOverflow) {
		err = nil
	}
	if !v.Given || v.Count == 0 {
		return lead, v.Given, err
	}
	if _, restated := j.place(ctx, v.Items); len(restated) > 0 {
		lead, lead.Status = restated[0], unconfirmed
	} else if len(v.Items) > 0 {
		return lead, false, nil // its proof is for a place that does not exist
	}
	lead.Evidence = p.evidence(v.Proof)
	if lead.Evidence != nil {
		lead.Status = confirmed
	}
	return lead, false, nil
}

// probe runs one lead's commands in a copy of the workspace. The copy is made by the
// cell, which sees no secret, in the cell's own temporary folder, which goes with it.
type probe struct {
	cell   *cell.Client
	files  []string
	dir    string // of the copy, once it is made
	broken error  // why it cannot be
	runs   []app.Evidence
}

func (p *probe) makeCopy(ctx context.Context) error {
	var made strings.Builder
	result, err := p.cell.Capture(ctx, cell.Command{Argv: []string{"mktemp", "-d"}}, nil, &made, &made)
	dir := strings.TrimSpace(made.String())
	if err == nil && result.Status != 0 {
		err = errors.New(dir)
	}
	if err == nil {
		_, err = source.Copy.Call(ctx, p.cell, source.CopyRequest{To: dir, Paths: p.files})
	}
	if err == nil {
		p.dir = dir
	}
	return err
}

func (p *probe) tool() *agent.Tool {
	touches := func(raw json.RawMessage) (agent.Action, error) {
		var args struct{ Command string }
		if json.Unmarshal(raw, &args) != nil || strings.TrimSpace(args.Command) == "" {
			return agent.Action{}, errors.New("the argument command is missing")
		}
		return agent.Action{Family: agent.Bash, Command: args.Command}, nil
	}
	return &agent.Tool{
		Name: "run_shell", Gate: agent.GateShell, Touches: touches, Run: p.run,
		Description: "Run a bash command in the throwaway copy, for up to 3 minutes. Files stay between runs; cd does not. Write files with here-documents.",
		Schema:      `{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`,
	}
}

func (p *probe) run(ctx context.Context, call agent.Call) agent.Result {
	if p.dir == "" && p.broken == nil {
		p.broken = p.makeCopy(ctx)
	}
	if p.broken != nil {
		return agent.Failure("no command can run, since no copy could be made: %v. Judge the lead by reading.", p.broken)
	}
	var output excerpt.Writer
	line := call.Subject()
	result, err := p.cell.Capture(ctx, cell.Command{Argv: []string{"bash", "-c", "--", line}, Dir: p.dir, Timeout: probeTimeout}, nil, &output, &output)
	text := strings.ToValidUTF8(output.Take(), "\ufffd")
	if err != nil || result.Cap == cell.MemoryCap {
		// The cell may have died, and the copy with it.
		p.cell.Close()
		p.dir, result.Notes = "", append(result.Notes, "the next command gets a fresh copy")
	}
	if err != nil {
		return agent.Failure("the command did not run to its end, and the next gets a fresh copy: %v\n%s", err, text)
	}
	p.runs = append(p.runs, app.Evidence{Command: line, Output: text, ExitStatus: result.Status})
	if result.Cap != "" {
		text += "\n[" + strings.Join(result.Notes, "; ") + "]"
	}
	return agent.Result{Text: fmt.Sprintf("[run %d, exit status %d]\n%s", len(p.runs), result.Status, text)}
}

// evidence is the record of a run, never the model's account of it.
func (p *probe) evidence(number int) *app.Evidence {
	if number < 1 || number > len(p.runs) {
		return nil
	}
	cited := p.runs[number-1]
	for _, earlier := range p.runs[:number-1] {
		cited.Setup = append(cited.Setup, earlier.Command)
	}
	return &cited
}
