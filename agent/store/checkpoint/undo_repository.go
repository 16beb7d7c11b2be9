package checkpoint

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"
)

// This file plans the undo of what the turns have changed in a .git folder.

// addRepository treats a .git folder as one thing, since half of one is no repository.
func (p *undoPlanner) addRepository(git string, proposals []proposal) error {
	present, err := p.present.find(git)
	if err != nil {
		return err
	}
	if first := proposals[0]; first.Path == git && !first.New.IsFolder() {
		return p.addNewRepository(proposals)
	}
	works := isRepository(present)
	if works {
		proposals, err = p.withRefsByName(proposals)
		if err != nil {
			return err
		}
	}
	var control []proposal
	for _, next := range proposals {
		if next.Old.same(next.New) || isObject(next.Path) && !next.New.Exists() {
			continue
		}
		step, possible := p.step(next.Change)
		switch {
		case !possible:
		case works && !isObject(next.Path) && !next.keepsContent():
			next.step = step
			control = append(control, next)
		default:
			step.theirs = !next.Old.same(next.expected)
			p.Clean = append(p.Clean, step)
		}
	}
	pruned, err := p.prunedSince(git, proposals)
	if !works {
		p.Clean = append(p.Clean, pruned...)
		return err
	}
	control = p.withoutMisfitIndexes(control)
	now, then := newRefReader(p.present.version), newRefReader(p.after(control))
	if slices.ContainsFunc(control, func(next proposal) bool { return movesRef(next.Path, now, then) }) {
		p.addHistory(control, pruned)
	} else {
		p.addStaging(slices.DeleteFunc(control, func(next proposal) bool { return isHistory(next.Path) }), pruned)
	}
	return err
}

// after finds a path's version as it would be once the proposals were made.
func (p *undoPlanner) after(proposals []proposal) func(path string) Version {
	undone := map[string]Version{}
	for _, next := range proposals {
		undone[next.Path] = next.New
	}
	return func(path string) Version {
		if version, isUndone := undone[path]; isUndone {
			return version
		}
		return p.present.version(path)
	}
}

// movesRef is false for a log that has only grown, and for a ref that is only stored in another way, as after "git reset --hard" and "git gc".
func movesRef(file string, now, then refReader) bool {
	gitDir, name := splitRef(file)
	switch {
	case !isHistory(file) || now.find(file).IsFolder() || then.find(file).IsFolder():
		return false
	case gitDir == "":
		isLog := strings.HasSuffix(file, "/logs/HEAD") || strings.Contains(file, "/logs/refs/")
		isStash := strings.HasSuffix(file, "/logs/refs/stash") // whose log is its content
		return !isLog || isStash || !hasOnlyGrown(then.find(file), now.find(file))
	}
	present, undone := now.of(gitDir), then.of(gitDir)
	names := []string{name}
	if name == packedRefs {
		names = slices.AppendSeq(slices.Collect(maps.Keys(present.packed)), maps.Keys(undone.packed))
	}
	return slices.ContainsFunc(names, func(name string) bool { return present.value(name) != undone.value(name) })
}

func hasOnlyGrown(from, to Version) bool {
	if from.kind != regular || to.kind != regular {
		return !from.Exists()
	}
	start, startErr := from.bytes()
	whole, wholeErr := to.bytes()
	return startErr == nil && wholeErr == nil && bytes.HasPrefix(whole, start)
}

// prunedSince brings back what the user's git gc has removed since. The refs and the index that go back may need any of it.
func (p *undoPlanner) prunedSince(git string, proposals []proposal) (steps []Step, err error) {
	proposed := map[string]bool{}
	for _, next := range proposals {
		proposed[next.Path] = true
	}
	var back []Change
	err = compare(git+"/", p.present.version(git), p.first.version(git), &back)
	for _, c := range back {
		if !isPruned(c.Path) || c.Old.Exists() || proposed[c.Path] || c.New.Omitted() {
			continue
		}
		steps = append(steps, Step{Change: c})
	}
	return steps, err
}

// withoutMisfitIndexes leaves an index alone if the user has since moved HEAD in a way that the undo does not
// take back. Against their commit, the old index would stage the reverse of their work.
func (p *undoPlanner) withoutMisfitIndexes(control []proposal) []proposal {
	afterwards := p.after(control)
	return slices.DeleteFunc(control, func(next proposal) bool {
		gitDir := path.Dir(next.Path)
		if !isIndex(next.Path) || refsOf(gitDir, p.first.version).head() == refsOf(gitDir, afterwards).head() {
			return false
		}
		if !stageTheSame(next.expected, next.New) {
			p.KeptIndexes = append(p.KeptIndexes, next.Path)
		}
		return true
	})
}

// isUsers reports whether the user has changed the path too. Their git status, which an editor runs at any time, does not count.
func (next proposal) isUsers() bool {
	if !isIndex(next.Path) {
		return next.Mixed || !next.Old.same(next.expected)
	}
	return next.Mixed && !stageTheSame(next.Theirs, next.New) || !stageTheSame(next.Old, next.expected)
}

// addHistory is for turns that have moved a branch, HEAD or the stash. All else in the folder goes back only with that.
func (p *undoPlanner) addHistory(control []proposal, pruned []Step) {
	steps := pruned
	var shared []string
	for _, next := range control {
		shared = append(shared, next.shared...)
		isLog := strings.Contains(next.Path, "/logs/")
		switch {
		case !next.isUsers() || next.Old.IsFolder():
		case isLog && !strings.HasSuffix(next.Path, "/logs/refs/stash"):
			continue // the reflog is where the user would look for their commits
		case isSetting(next.Path) || isHistory(next.Path) && !strings.Contains(next.Path, "/refs/remotes/"):
			next.step.theirs = true
			shared = append(shared, strings.Replace(next.Path, "/logs/refs/", "/refs/", 1))
		}
		steps = append(steps, next.step)
	}
	if len(shared) == 0 {
		p.History = append(p.History, steps...)
		return
	}
	slices.Sort(shared)
	p.SharedHistory, p.SharedPaths = append(p.SharedHistory, steps...), append(p.SharedPaths, slices.Compact(shared)...)
}

// addStaging is for turns that have left the history alone. Settings then go back like any file, and so does
// an index that stages something else, with what git keeps beside it, such as the state of a merge.
func (p *undoPlanner) addStaging(control []proposal, pruned []Step) {
	staging := pruned
	index, isUsers := "", false
	for _, next := range control {
		if isSetting(next.Path) {
			next.listedAs = next.Path
			p.add(next)
			continue
		}
		if isIndex(next.Path) && !stageTheSame(next.Old, next.New) && !stageTheSame(next.expected, next.New) {
			index, next.step.theirs = next.Path, next.isUsers()
			isUsers = isUsers || next.step.theirs
		}
		staging = append(staging, next.step)
	}
	if index == "" {
		return
	}
	for i := range staging {
		staging[i].ListedAs = index
	}
	if isUsers {
		p.Conflicts = append(p.Conflicts, staging...)
	} else {
		p.Clean = append(p.Clean, staging...)
	}
}

// addNewRepository removes one that the turns made or moved there, unless the user has worked in it.
func (p *undoPlanner) addNewRepository(proposals []proposal) error {
	git := proposals[0]
	var since []Change
	if err := compare(git.Path+"/", git.expected, git.Old, &since); err != nil {
		return err
	}
	// Even git status rewrites the index.
	used := slices.ContainsFunc(since, func(c Change) bool { return isHistory(c.Path) || isObject(c.Path) }) ||
		slices.ContainsFunc(proposals, func(next proposal) bool { return next.Mixed && isHistory(next.Path) })
	for _, next := range proposals {
		step := Step{Change: Change{Path: next.Path, Old: next.Old, New: next.New}, theirs: used}
		switch {
		case next.Old.same(next.New), next.New.Omitted():
		case used:
			p.Conflicts = append(p.Conflicts, step)
		default:
			p.Clean = append(p.Clean, step)
		}
	}
	return nil
}
