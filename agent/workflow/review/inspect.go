package review

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/internal/shorten"
	"nullray/agent/permit"
	"nullray/agent/workflow/review/conduct"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/unasked"
	"nullray/agent/workflow/review/verdict"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

const quietProvesNothing = "A quiet run proves nothing: code can wait, or notice that it is watched."

// inspection is what a repository does to whoever opens or builds it. No model has a part in it.
type inspection struct {
	*job
	// share is how much of the remaining time the commands may take.
	share     float64
	acts      []app.Finding
	unreached []string
	ran       []string // each command, with how it ended
}

// inspect is "nullray inspect".
func (j *job) inspect(ctx context.Context) (app.Findings, error) {
	if err := j.loadTriage(ctx, nil); err != nil {
		return app.Findings{}, err
	}
	in := &inspection{job: j, share: 0.9}
	listed, err := in.list(ctx)
	if err != nil {
		return app.Findings{}, err
	}
	var known []string
	for _, item := range listed {
		known = append(known, item.Path)
	}
	if err := j.checkPaths(known); err != nil {
		return app.Findings{}, err
	}
	return in.perform(ctx, listed, j.settings.Args)
}

// inspectThenHunt shows all that an inspection finds. Only what is grave joins the hunt's
// findings, so that an ordinary install script fails no gate.
func (j *job) inspectThenHunt(ctx context.Context, profile setting.HuntProfile) (app.Findings, error) {
	paths, err := j.prepareHunt(ctx)
	if err != nil {
		return app.Findings{}, err
	}
	if setting.DryRun.In(j.settings) {
		return j.hunt(ctx, profile, paths)
	}
	in := &inspection{job: j, share: 0.25}
	var first app.Findings
	listed, err := in.list(ctx)
	if err == nil {
		first, err = in.perform(ctx, listed, nil)
	}
	if err != nil && ctx.Err() == nil {
		j.parent.Notice("inspect: %v", err)
	}
	var grave []app.Finding
	for _, item := range first.Items {
		j.parent.Notice("inspect: %s", verdict.Line(item))
		if item.Severity == "critical" || item.Severity == "major" {
			grave = append(grave, item)
		}
	}
	findings, err := j.hunt(ctx, profile, paths)
	findings.Items, findings.Count = append(grave, findings.Items...), findings.Count+len(grave)
	if len(first.Items)+len(in.ran) > 0 {
		findings.Summary = strings.TrimSpace(findings.Summary + " " + first.Summary)
	}
	return findings, err
}

// list gives what would run unasked, in scope or not.
func (in *inspection) list(ctx context.Context) ([]app.Finding, error) {
	listing, err := unasked.List.Call(ctx, in.Cell, wire.None{})
	in.unreached = listing.Unread
	return slices.Concat(listing.Items, unasked.Withheld(in.Path, listing.GitConfigs)), err
}

func (in *inspection) perform(ctx context.Context, listed []app.Finding, argv []string) (app.Findings, error) {
	account, err := in.watch(ctx, argv)
	items := slices.DeleteFunc(listed, func(item app.Finding) bool { return in.scope.excludedBy(item.Path, "") != "" })
	// Which file's code did an act is not known, so no choice of files leaves one out.
	items = append(items, in.acts...)
	items = verdict.Merge(verdict.Verdict{Items: items, Count: len(items)}).Items
	observed := 0
	for i, item := range items {
		// The reason is nullray's own, and so the same in the next run.
		items[i].Fingerprint = fmt.Sprintf("%.16x:1", sha256.Sum256([]byte(item.Path+"\x00"+item.Reason)))
		if item.Status == confirmed {
			observed++
		}
	}
	summary := fmt.Sprintf("%s would run or be read unasked. ", phrase.Count(len(items)-observed, "thing"))
	if len(in.ran) > 0 {
		account = fmt.Sprintf("Ran %s, and saw %s.", strings.Join(in.ran, ", "), phrase.Count(observed, "act"))
	}
	slices.Sort(in.unreached)
	return app.Findings{Count: len(items), TrailerFound: true, Items: items, Unreached: slices.Compact(in.unreached),
		Summary: summary + account + " " + quietProvesNothing}, err
}

// watch runs argv, or else the project's own steps. It gives the words for when nothing has run.
func (in *inspection) watch(ctx context.Context, argv []string) (string, error) {
	steps := in.project(ctx).Steps()
	if len(argv) > 0 {
		steps = []conduct.Step{{Argv: argv, Manifest: in.placeOf(argv, steps)}}
	}
	if len(steps) == 0 {
		return "Nothing was run: no install, build or test was detected; name one, as in nullray inspect -- make.", nil
	}
	if obstacle := in.obstacleToCommands(); obstacle != "" {
		in.unreached = append(in.unreached, steps[0].Manifest)
		if len(argv) > 0 {
			return "Nothing was run.", errors.New(obstacle)
		}
		return "Nothing was run: " + obstacle + ".", nil
	}
	run := &conduct.Run{Cell: capture.NewCell(in.Supervisor, cell.Spec{Kind: cell.Review})}
	defer run.Cell.Close()
	paths, err := in.filesToCopy(ctx)
	if err == nil {
		err = run.Start(ctx, paths)
	}
	if err == nil {
		err = in.runSteps(ctx, run, steps)
	}
	if err == nil && len(argv) > 0 && len(in.ran) == 0 {
		err = fmt.Errorf("%s could not be run", argv[0])
	}
	return "Nothing was run.", err
}

// placeOf gives the file at which a command's acts are reported: the first that it names, or else the project's manifest.
func (in *inspection) placeOf(argv []string, detected []conduct.Step) string {
	for i, word := range argv {
		isOnPath := i == 0 && !strings.Contains(word, "/")
		if info, err := in.Root.Lstat(word); err == nil && info.Mode().IsRegular() && !isOnPath {
			return path.Clean(word)
		}
	}
	if len(detected) > 0 {
		return detected[0].Manifest
	}
	return "."
}

func (in *inspection) project(ctx context.Context) conduct.Project {
	return conduct.Project{
		Has: func(name string) bool {
			_, err := in.Root.Lstat(name)
			return err == nil
		},
		Text: func(name string) string {
			file, _ := source.Load.Call(ctx, in.Cell, name)
			return string(file.Text)
		},
	}
}

// filesToCopy are git's, and those of submodules and installed packages, whose scripts write beside themselves.
// A virtualenv cannot be moved, and so is linked.
func (in *inspection) filesToCopy(ctx context.Context) ([]string, error) {
	listed, ignored, err := in.listFiles(ctx)
	if err != nil {
		return nil, err
	}
	var linked []string
	wanted := map[string]bool{}
	for _, name := range slices.Concat(listed, slices.DeleteFunc(ignored, func(folder string) bool { return !holdsDependencies(folder) })) {
		if strings.HasSuffix(name, "venv/") {
			linked = append(linked, name)
		} else {
			wanted[path.Clean(name)] = true
		}
	}
	all, err := source.List.Call(ctx, in.Cell, wire.None{})
	return append(linked, slices.DeleteFunc(all, func(name string) bool {
		for name != "." && !wanted[name] {
			name = path.Dir(name)
		}
		return name == "."
	})...), err
}

// runSteps gives each step half of the time that is left, so that one which hangs does not stop the rest.
func (in *inspection) runSteps(ctx context.Context, run *conduct.Run, steps []conduct.Step) error {
	left := 10 * time.Minute
	if deadline, timed := ctx.Deadline(); timed {
		left = time.Duration(float64(time.Until(deadline)) * in.share)
	}
	for len(steps) > 0 {
		step := steps[0]
		steps = steps[1:]
		if why := in.refusal(step); why != "" {
			in.skip(step, why)
			continue
		}
		in.parent.Notice("inspect: running %s", step)
		began, timeout := time.Now(), max(left/time.Duration(min(len(steps)+1, 2)), time.Second)
		outcome, err := run.Do(ctx, step, timeout.Round(time.Second))
		left -= time.Since(began)
		in.record(step, outcome, err)
		if err != nil {
			return err
		}
		if outcome.Status != 0 {
			steps = slices.Concat(step.Otherwise, steps)
		}
	}
	return nil
}

// refusal says why the user's rules do not let a step run unasked. The mode does not count: only the copy changes.
func (in *inspection) refusal(step conduct.Step) string {
	policy := in.parent.Policy()
	policy.ReadOnlyMode = ""
	judged := policy.Judge(&agent.Tool{Name: "run_shell", Gate: agent.GateShell}, agent.Action{Family: agent.Bash, Command: step.String()})
	if judged.Effect == permit.Run {
		return ""
	}
	return judged.Reason()
}

func (in *inspection) skip(step conduct.Step, why string) {
	in.parent.Notice("inspect: did not run %s: %s", step, why)
	in.unreached = append(in.unreached, step.Manifest)
}

func (in *inspection) record(step conduct.Step, outcome conduct.Outcome, err error) {
	name, evidence := shorten.Line(step.String(), 60), &outcome.Evidence
	for _, act := range outcome.Acts {
		in.acts = append(in.acts, app.Finding{Severity: act.Severity, CWE: act.CWE, Path: step.Manifest, Line: 1,
			Reason: "`" + name + "` " + act.What, Status: confirmed, Evidence: evidence})
	}
	const cannotRun = 126 // or, above that, is not found
	ending := fmt.Sprintf("exit %d", outcome.Status)
	switch {
	case err != nil, outcome.Cap != "":
		ending, in.unreached = "cut short", append(in.unreached, step.Manifest)
	case outcome.Status >= cannotRun && len(outcome.Notes) > 0 && strings.HasPrefix(outcome.Notes[0], step.Argv[0]+": "):
		in.skip(step, outcome.Notes[0])
		return
	case outcome.Status != 0:
		if len(step.Otherwise) == 0 {
			in.unreached = append(in.unreached, step.Manifest)
		}
		in.parent.Notice("inspect: %s failed, so some of its code may not have run:\n%s", name, evidence.Output)
	}
	in.ran = append(in.ran, fmt.Sprintf("`%s` (%s)", name, ending))
}
