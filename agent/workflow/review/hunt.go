package review

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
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

// rateAtOnce is how many files, of those with the likeliest names, are ranked by their content together.
const rateAtOnce = 5000

func (j *job) hunt(ctx context.Context, profile setting.HuntProfile) (app.Findings, error) {
	paths, ignored, err := j.listFiles(ctx)
	if len(ignored) > 0 {
		j.parent.Notice("hunt: left out, as untracked and ignored: %s", verdict.Names(ignored))
	}
	if err == nil {
		j.buildFiles = slices.Concat(paths, slices.DeleteFunc(ignored, func(folder string) bool { return !holdsDependencies(folder) }))
		paths, err = choose(j, paths, func(path string) []string { return []string{path} })
	}
	if err != nil {
		return app.Findings{}, err
	}
	s, err := j.survey(ctx, paths)
	if err != nil {
		return app.Findings{}, err
	}
	j.parent.Notice("hunt: ranked %s; exploring %d, leaving %d, and passing over %d with no source in them",
		phrase.Count(len(paths), "file"), len(s.listings), len(s.left), len(paths)-len(s.listings)-len(s.left))

	verifies, stance := profile == setting.HuntAuto || profile == setting.HuntOracle, stanceOf(profile)
	explore := pass{Brief: Brief{System: huntPrompt + "\n\n" + stance.prompt, Sampling: stance.sampling(), listsAll: true}, name: "explore", task: huntTask}
	if verifies {
		explore.proceed = within(ctx, 0.5)
	} else {
		explore.proceed = within(ctx, 0.8)
	}
	result, err := j.run(ctx, explore, s.listings)
	all, leads := j.place(ctx, result.Items)
	if dropped := len(all) - len(leads); dropped > 0 {
		j.parent.Notice("hunt: dropped %s whose file or line does not exist", phrase.Count(dropped, "lead"))
	}
	for i := range leads {
		leads[i].Status = unconfirmed
	}
	if verifies && err == nil {
		leads, err = j.verify(ctx, leads)
	}
	// A lead that was counted but not listed could be neither checked nor dropped.
	findings := j.conclude(ctx, leads, result.Given && result.Count == len(result.Items))
	findings.Covered, findings.Unreached = without(s.chosen, result.unreached), slices.Concat(result.unreached, s.left)
	findings.Summary = fmt.Sprintf("Hunted in %d of %s. %s", len(findings.Covered), phrase.Count(len(s.chosen)+len(s.left), "source file"), findings.Summary)
	if len(findings.Unreached) > 0 && err == nil {
		j.parent.Notice("hunt: did not reach %s; for those that can be read, raise %s or --timeout, or split the work with --shard", phrase.Count(len(findings.Unreached), "file"), setting.HuntBudget.Name)
	}
	return findings, err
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
	proved := 0
	for _, item := range merged.Items {
		if item.Status == confirmed {
			proved++
		}
	}
	merged.Summary = fmt.Sprintf("%d confirmed, %d unconfirmed.", proved, merged.Count-proved)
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
	var both errgroup.Group
	list := func(into *[]string, flags ...string) {
		both.Go(func() error {
			out, err := repo.Output(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard"}, flags...)...)
			*into = slices.Compact(git.Fields(out)) // a file in conflict is listed for each side
			return err
		})
	}
	list(&paths, "--cached")
	list(&ignored, "--ignored", "--directory")
	err = both.Wait()
	return paths, ignored, err
}

// holdsDependencies tells the ignored folders that a build reads from those that it writes.
func holdsDependencies(folder string) bool {
	return slices.Contains([]string{"node_modules", "vendor", ".venv", "venv"}, filepath.Base(folder))
}

// survey is a hunt's choice of files.
type survey struct {
	listings     []listing
	chosen, left []string // most exposed first
	budget       int64
}

func (j *job) survey(ctx context.Context, paths []string) (s survey, err error) {
	s.budget = cmp.Or(setting.HuntBudget.In(j.settings), math.MaxInt64)
	named := make([]source.File, len(paths))
	for i, path := range paths {
		named[i] = source.File{Path: path, Score: source.PathScore(path)}
	}
	rank(named)
	for i, file := range named {
		paths[i] = file.Path
	}
	for batch := range slices.Chunk(paths, rateAtOnce) {
		if len(s.chosen) > 0 && len(s.left) > 0 && s.budget < maxPart {
			s.left = append(s.left, batch...)
			continue
		}
		rated, err := source.Rate.Call(ctx, j.Cell, batch)
		if err != nil {
			return s, err
		}
		rank(rated)
		for _, file := range rated {
			j.consider(&s, file)
		}
	}
	s.listings = make([]listing, len(s.chosen))
	err = j.each(ctx, len(s.chosen), func(ctx context.Context, i int) error {
		file, err := source.Load.Call(ctx, j.Cell, s.chosen[i])
		s.listings[i] = listing{path: file.Path, heading: "=== " + j.show(file.Path)}
		for n, line := range file.Lines() {
			s.listings[i].add(strconv.Itoa(n+1)+" ", line)
		}
		return err
	})
	return s, err
}

func rank(files []source.File) {
	slices.SortFunc(files, func(a, b source.File) int {
		if a.Score != b.Score {
			return b.Score - a.Score
		}
		return cmp.Compare(a.Path, b.Path)
	})
}

// consider takes a file in if it is source and the budget has room for it.
func (j *job) consider(s *survey, file source.File) {
	switch {
	case file.Kind == source.Unreadable, file.Kind == source.Other, file.Kind == source.Secret:
		s.left = append(s.left, file.Path)
	case file.Kind != source.Text, file.Size == 0:
	case file.Size > s.budget, j.withheld(file.Path):
		s.left = append(s.left, file.Path)
	default:
		s.chosen, s.budget = append(s.chosen, file.Path), s.budget-file.Size
	}
}
