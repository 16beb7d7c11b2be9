package review

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"nullray/agent/app"
	"nullray/agent/internal/git"
	"nullray/agent/internal/phrase"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/verdict"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

const huntTask = "Hunt in these files, which are among the most exposed. The number is the line. ↩ folds a long line."

// prepareHunt gives the files in scope. It comes before the inspection, so that a bad flag runs nothing.
func (j *job) prepareHunt(ctx context.Context) ([]string, error) {
	if err := j.loadTriage(ctx, nil); err != nil {
		return nil, err
	}
	paths, ignored, err := j.listFiles(ctx)
	if err != nil {
		return nil, err
	}
	j.listed = slices.Clone(paths)
	if err := j.checkPaths(paths); err != nil {
		return nil, err
	}
	if len(ignored) > 0 {
		j.parent.Notice("hunt: left out, as untracked and ignored: %s", verdict.Names(ignored))
	}
	j.buildFiles = slices.Concat(paths, slices.DeleteFunc(ignored, func(folder string) bool { return !holdsDependencies(folder) }))
	return slices.DeleteFunc(paths, func(path string) bool { return j.scope.excludedBy(path, "") != "" }), nil
}

func (j *job) hunt(ctx context.Context, profile setting.HuntProfile, paths []string) (app.Findings, error) {
	s, err := j.survey(ctx, paths)
	if err != nil {
		return app.Findings{}, err
	}
	j.parent.Notice("hunt: ranked %s; exploring %d, leaving %d, and passing over %d with no source in them",
		phrase.Count(len(paths), "file"), len(s.listings), len(s.left), len(paths)-len(s.listings)-len(s.left))

	j.explored, j.callers = s.digest(), sync.OnceValue(func() callers { return callersAmong(s.listings) })
	verifies, stance := profile == setting.HuntAuto || profile == setting.HuntOracle, stanceOf(profile)
	explore := pass{Brief: Brief{System: huntPrompt + "\n\n" + stance.prompt, Sampling: stance.sampling(), listsAll: true}, name: "explore", task: huntTask, remembers: true, beside: j.mapFor}
	if setting.DryRun.In(j.settings) {
		return j.estimate(s, explore), nil
	}
	j.forgetOldVerdicts()
	if verifies {
		explore.proceed = within(ctx, 0.5)
	} else {
		explore.proceed = within(ctx, 0.8)
	}
	result, err := j.run(ctx, explore, s.listings)
	leads, misplaced := j.placeLeads(ctx, result.Items)
	for i := range leads {
		leads[i].Status = unconfirmed
	}
	var refutedLeads []app.Finding
	if verifies && !isFatal(ctx, err) {
		var failed error
		leads, refutedLeads, failed = j.verify(ctx, leads)
		err = cmp.Or(err, failed)
	}
	// A lead that was counted but not listed could be neither checked nor dropped.
	findings := j.conclude(ctx, leads, result.Given && result.Count == len(result.Items))
	findings.Covered, findings.Unreached = without(s.paths(), result.unreached), slices.Concat(result.unreached, s.left)
	findings.Refuted, findings.Failed = slices.Concat(refutedLeads, misplaced), result.failed
	j.checkPlaces(ctx, findings.Items, nil)
	if setting.Fix.In(j.settings) && !isFatal(ctx, err) {
		err = cmp.Or(j.fixAll(ctx, &findings), err)
	}
	findings.Summary = fmt.Sprintf("Hunted in %d of %s. %s", len(findings.Covered), phrase.Count(len(s.chosen)+len(s.left), "source file"), findings.Summary)
	if err == nil {
		j.explainUnreached(findings.Unreached)
	}
	return findings, err
}

func (j *job) explainUnreached(paths []string) {
	absent := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, err := j.Root.Lstat(path)
		return !j.sparse[path] || err == nil
	})
	if len(absent) > 0 {
		j.parent.Notice("hunt: did not reach %s that this sparse checkout leaves out: %s; run git sparse-checkout disable, or narrow the hunt with --paths",
			phrase.Count(len(absent), "file"), verdict.Names(absent))
	}
	if others := len(paths) - len(absent); others > 0 {
		j.parent.Notice("hunt: did not reach %s; for those that can be read, raise %s or --timeout, or split the work with --shard", phrase.Count(others, "file"), setting.HuntBudget.Name)
	}
}

// placeLeads rules out those whose file does not exist. A wrong line is for the oracle to correct.
func (j *job) placeLeads(ctx context.Context, items []app.Finding) (leads, misplaced []app.Finding) {
	all, _ := j.place(ctx, items)
	for _, item := range all {
		if j.isFile(item.Path) {
			leads = append(leads, item)
			continue
		}
		j.parent.Notice("hunt: ruled out a lead whose file does not exist: %s", leadLine(item))
		item.Status, item.Why = refuted, "its file does not exist"
		misplaced = append(misplaced, item)
	}
	return leads, misplaced
}

// within reports whether less than this share of the run's remaining time has gone.
func within(ctx context.Context, share float64) func() bool {
	deadline, timed := ctx.Deadline()
	end := time.Now().Add(time.Duration(float64(time.Until(deadline)) * share))
	return func() bool { return !timed || time.Now().Before(end) }
}

func (j *job) conclude(ctx context.Context, leads []app.Finding, complete bool) app.Findings {
	// Of two leads that came to the same, the one with evidence stays.
	slices.SortStableFunc(leads, func(a, b app.Finding) int { return cmp.Compare(a.Status, b.Status) })
	merged := verdict.Merge(verdict.Verdict{Items: leads, Count: len(leads), Given: complete})
	merged.Items, _ = j.place(ctx, merged.Items)
	count := map[string]int{}
	for _, item := range merged.Items {
		count[item.Status]++
	}
	merged.Summary = fmt.Sprintf("%d confirmed, %d reproduced, %d unconfirmed.", count[confirmed], count[reproduced], count[unconfirmed])
	return findingsOf(merged)
}

// listFiles gives what git tracks or would add, so that no ignore rule hides a committed
// file. Where git cannot tell, it gives every file.
func (j *job) listFiles(ctx context.Context) (paths, ignored []string, err error) {
	if j.parent.InRepository() {
		paths, ignored, err = j.listByGit(ctx)
		if err == nil || ctx.Err() != nil {
			return paths, ignored, err
		}
		j.parent.Notice("hunt: taking every file, since git cannot list them: %v", err)
	}
	paths, err = source.List.Call(ctx, j.Cell, wire.None{})
	return paths, nil, err
}

func (j *job) listByGit(ctx context.Context) (paths, ignored []string, err error) {
	// A repository can make git wait for ever, as on a FIFO for a config file.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	repo, err := j.Git(ctx)
	if err != nil {
		return nil, nil, err
	}
	var lists errgroup.Group
	list := func(into *[]string, flags ...string) {
		lists.Go(func() error {
			out, err := repo.Output(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard"}, flags...)...)
			*into = slices.Compact(git.Fields(out)) // a file in conflict is listed for each side
			return err
		})
	}
	list(&paths, "--cached")
	list(&ignored, "--ignored", "--directory")
	lists.Go(func() (err error) {
		j.sparse, err = repo.SparseFiles(ctx)
		return err
	})
	err = lists.Wait()
	return paths, ignored, err
}

// holdsDependencies tells the ignored folders that a build reads from those that it writes.
func holdsDependencies(folder string) bool {
	return slices.Contains([]string{"node_modules", "vendor", ".venv", "venv"}, filepath.Base(folder))
}
