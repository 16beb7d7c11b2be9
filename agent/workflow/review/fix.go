package review

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/textdiff"
	"nullray/agent/workflow/review/proof"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/verdict"
	"nullray/agent/workflow/verify"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// edit is a file's new content.
type edit = source.Edit

// fixAll works on the confirmed findings in turn, each on top of the fixes before it, so that the patch applies whole.
func (j *job) fixAll(ctx context.Context, findings *app.Findings) error {
	var kept []edit
	for i := range findings.Items {
		item := &findings.Items[i]
		if item.Proof == nil || ctx.Err() != nil {
			continue
		}
		edits, checked, err := j.fix(ctx, *item, kept)
		if err == nil {
			kept, item.Fix = edits, "kept: "+checked
		} else {
			item.Fix = "dropped: " + err.Error()
		}
		j.parent.Notice("fix: %s:%d: %s", j.show(item.Path), item.Line, item.Fix)
	}
	for _, e := range kept {
		name := filepath.Join(sandbox.Prefix(j.Top, j.Path), e.Path)
		findings.Patch += textdiff.Unified("a/"+name, "b/"+name, e.Old, e.New)
	}
	// A failed hunt that has no patch leaves an earlier one alone.
	hasResult := findings.Patch != "" || findings.TrailerFound && ctx.Err() == nil
	if file := j.parent.Outputs[setting.PatchOut.Key()]; file != nil && hasResult {
		if err := file.Write(strings.NewReader(findings.Patch)); err != nil {
			return fmt.Errorf("--patch-out %s: %w", setting.PatchOut.In(j.settings), err)
		}
	}
	return nil
}

// fix gives all the edits so far, if they pass, and how they were checked.
func (j *job) fix(ctx context.Context, item app.Finding, kept []edit) (edits []edit, checked string, err error) {
	var plan proof.Plan
	if err := json.Unmarshal(item.Proof, &plan); err != nil {
		return nil, "", err
	}
	before, err := j.try(ctx, plan, item.Path, kept)
	if err != nil {
		return nil, "", err
	}
	if before.Attack.Tripped == "" && len(kept) > 0 && before.Attack.Command != "" {
		return kept, "an earlier fix stops this attack too", nil
	}
	edits, dropped, err := j.askForFix(ctx, item, kept)
	if err != nil {
		return nil, "", err
	}
	after, err := j.try(ctx, plan, item.Path, edits)
	switch {
	case err != nil:
		return nil, "", err
	case after.Attack.Command == "":
		why, _, _ := strings.Cut(after.Why, "\n")
		return nil, "", errors.New(why)
	case after.Attack.Tripped != "":
		return nil, "", errors.New("the attack still trips the canary")
	case after.Control.Status != before.Control.Status:
		return nil, "", fmt.Errorf("the control input now ends with status %d, not %d", after.Control.Status, before.Control.Status)
	}
	if lost := lostLines(before.Control.Output, after.Control.Output); len(lost) > 0 {
		// A second run of the old code tells which of them differ from run to run anyway.
		again, err := j.try(ctx, plan, item.Path, kept)
		if err != nil {
			return nil, "", err
		}
		if len(lostLines(strings.Join(lost, "\n"), again.Control.Output)) < len(lost) {
			return nil, "", errors.New("the control input no longer gives its output")
		}
	}
	checked, err = j.passTests(ctx, edits)
	if len(dropped) > 0 {
		checked += "; without the edits to " + verdict.Names(dropped)
	}
	return edits, "the proof fails, and " + checked, err
}

// lostLines gives the lines of one output that a later one lacks. Numbers count as alike, since times and ports are.
func lostLines(earlier, later string) []string {
	numbers := regexp.MustCompile(`\d+`)
	lines := func(output string) []string { return strings.Split(numbers.ReplaceAllString(output, "0"), "\n") }
	remaining := lines(later)
	return slices.DeleteFunc(lines(earlier), func(line string) bool { return strings.TrimSpace(line) == "" || slices.Contains(remaining, line) })
}

// askForFix gives all the edits so far, and the files whose edits it has left out.
func (j *job) askForFix(ctx context.Context, item app.Finding, kept []edit) (edits []edit, dropped []string, _ error) {
	p := j.newProbe()
	defer p.cell.Close()
	if err := cmp.Or(p.ready(ctx), p.apply(ctx, kept)); err != nil {
		return nil, nil, err
	}
	child, err := j.conversation(Brief{System: fixPrompt, Tools: []agent.Tool{shellTool(p.run)}, Runs: true, Sampling: stanceOf(setting.HuntOracle).sampling()})
	if err != nil {
		return nil, nil, err
	}
	defer child.Close()
	outcome := child.Turn(ctx, "Fix this:\n\n"+leadLine(item)+"\n\nThe attack that proves it:\n"+item.Evidence.Command)
	j.steps.Add(int64(outcome.Steps))
	if err := cmp.Or(outcome.Err, p.ready(ctx)); err != nil {
		return nil, nil, err
	}
	edits, err = source.Edits.Call(ctx, p.cell, source.CopyRequest{To: p.dir(), Paths: j.buildFiles})
	check := j.check().Command
	edits = slices.DeleteFunc(edits, func(e edit) bool {
		mayChange := mayFix(e, item.Path, check) || slices.ContainsFunc(kept, func(earlier edit) bool { return earlier.Path == e.Path })
		if !mayChange {
			dropped = append(dropped, e.Path)
		}
		return !mayChange
	})
	same := slices.EqualFunc(edits, kept, func(a, b edit) bool { return a.Path == b.Path && bytes.Equal(a.New, b.New) })
	switch {
	case err != nil || !same:
	case len(dropped) > 0:
		err = errors.New("the model changed only tests, or files that are no source: " + verdict.Names(dropped))
	default:
		err = errors.New("the model changed no source file")
	}
	return edits, dropped, err
}

// mayFix holds for source code. A fix that could change the tests, or how they are run, could make them pass.
func mayFix(e edit, atFault, check string) bool {
	switch {
	case source.IsTest(e.Path):
		return false
	case e.Path == atFault:
		return true
	}
	name, extension := filepath.Base(e.Path), filepath.Ext(e.Path)
	isScript := extension == ".sh" || bytes.HasPrefix(e.Old, []byte("#!"))
	// Sources are named "check" too, but then the flaw is seldom in another file.
	if strings.HasPrefix(strings.ToLower(name), "check") || isScript && strings.Contains(check, name) {
		return false
	}
	return source.IsCode(strings.TrimSuffix(e.Path, ".in")) || extension != "" && extension == filepath.Ext(atFault)
}

func (j *job) check() verify.Check {
	if command := setting.Verify.In(j.settings).Command; command != "" {
		return verify.Check{Command: command}
	}
	return verify.Detect(j.Root, j.Path, verify.ProgramsIn(j.Cell))
}

func (j *job) passTests(ctx context.Context, edits []edit) (string, error) {
	check := j.check()
	if len(check.Skipped) > 0 {
		j.parent.Notice("fix: the tests are %s%s", cmp.Or(check.Command, "not known"), check.Omissions())
	}
	command := check.Command
	if command == "" {
		return "no tests were found; " + setting.Verify.Name + " names them", nil
	}
	p := j.newProbe()
	defer p.cell.Close()
	if err := j.mayRun(ctx, command); err != nil {
		return "", err
	}
	if err := cmp.Or(p.ready(ctx), p.apply(ctx, edits)); err != nil {
		return "", err
	}
	run, _, err := p.shell(ctx, "set -o pipefail; "+command)
	if err == nil && run.ExitStatus != 0 {
		err = fmt.Errorf("%s ends with status %d", command, run.ExitStatus)
	}
	return command + " passes", err
}

// apply writes edits into the copy, and sets it up again.
func (p *probe) apply(ctx context.Context, edits []edit) error {
	if len(edits) == 0 || p.broken != nil {
		return p.broken
	}
	for _, e := range edits {
		if err := p.must(ctx, bytes.NewReader(e.New), nil, "tee", filepath.Join(p.dir(), e.Path)); err != nil {
			return err
		}
	}
	if p.job.built == nil {
		return nil
	}
	run, _, err := p.shell(ctx, p.job.setUpCommand())
	if err == nil && run.ExitStatus != 0 && p.job.setUpWorked {
		err = fmt.Errorf("the set-up, %s, now ends with status %d", p.job.setUpCommand(), run.ExitStatus)
	}
	return err
}
