package checkpoint

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Step is a change that an undo makes. Old is what the tree has now.
type Step struct {
	Change
	// MovedTo is where New, which no snapshot holds, has been moved in the tree.
	MovedTo string
	held    string // or where it was saved on its deletion, or set aside
	// ToLastSave is set if New is not the first version, but the last one that the user saved.
	ToLastSave bool
	// ListedAs is the file of a working repository that the step is part of, as the user knows it: its index, or a config.
	ListedAs string
	// LeavesSome is set for a folder that is to go, but holds something that stays.
	LeavesSome bool
	// theirs is set if Old may be the user's work.
	theirs bool
}

// SetsAside holds if the step removes or replaces what no snapshot holds.
func (s Step) SetsAside() bool { return s.Old.Omitted() && s.Old.kind != special }

// Undo is what taking changes back would come to.
type Undo struct {
	// Clean are the steps that lose nothing of the user's.
	Clean []Step
	// Conflicts are paths that the user has changed too. One may be in Clean as well,
	// where it goes back only as far as the user's last save.
	Conflicts []Step
	// History would take the branches and the index back, in repositories that still work.
	History []Step
	// SharedHistory is the same where that would overwrite the user's later work, in SharedPaths.
	SharedHistory []Step
	SharedPaths   []string
	// KeptIndexes stay as they are, since the user has moved HEAD.
	KeptIndexes []string
	// Lost cannot be taken back.
	Lost []Change
}

// Steps gives Clean, with those of Conflicts and History if they are wanted. SharedHistory takes both.
func (u Undo) Steps(conflicts, history bool) []Step {
	var steps []Step
	if conflicts {
		steps = append(steps, u.Conflicts...)
	}
	if history {
		steps = append(steps, u.History...)
	}
	if conflicts && history {
		steps = append(steps, u.SharedHistory...)
	}
	steps = append(steps, u.Clean...)
	slices.SortStableFunc(steps, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(steps, func(a, b Step) bool { return a.Path == b.Path })
}

// WithHistory makes History a part of Clean.
func (u Undo) WithHistory() Undo {
	for _, step := range u.History {
		step.ListedAs = step.GitFolder() + "/"
		u.Clean = append(u.Clean, step)
	}
	u.History = nil
	return u
}

// undoPlanner sorts changes into an Undo.
type undoPlanner struct {
	Undo
	store          *Store
	first, present finder
	aside          []SetAside
	// moved has the present path of what no snapshot holds, by its identity.
	moved map[int64]string
	// remade are the folders that Clean puts in the place of something else.
	remade map[string]bool
}

// PlanUndo sets the reverse of the changes made since before against the tree as it is now.
// aside has the files that those changes moved out of the tree, if they were an undo's.
func (s *Store) PlanUndo(changes []Change, before, now Snapshot, aside ...SetAside) (Undo, error) {
	first, err := s.root(before)
	if err != nil {
		return Undo{}, err
	}
	root, err := s.root(now)
	if err != nil {
		return Undo{}, err
	}
	p := undoPlanner{store: s, aside: aside, first: newFinder(first), present: newFinder(root), moved: map[int64]string{}, remade: map[string]bool{}}
	changes, err = joinRepositories(slices.Clone(changes), p.first, p.present)
	if err != nil {
		return Undo{}, err
	}
	var files []proposal
	byGit := map[string][]proposal{}
	for _, c := range Reverse(joinDatabases(changes, p.first, p.present)) {
		next, err := p.propose(c)
		if err != nil {
			return Undo{}, err
		}
		if git := c.GitFolder(); git != "" {
			byGit[git] = append(byGit[git], next)
		} else if next.New.Exists() || !isInDataCache(c.Path) {
			files = append(files, next)
		}
	}
	for _, next := range files {
		p.add(next)
	}
	for git, proposals := range byGit {
		if err := p.addRepository(git, proposals); err != nil {
			return Undo{}, err
		}
	}
	p.Clean = withoutMoved(p.Clean)
	for _, steps := range [][]Step{p.Clean, p.Conflicts, p.History} {
		slices.SortFunc(steps, func(a, b Step) int { return strings.Compare(a.Path, b.Path) })
	}
	slices.Sort(p.SharedPaths)
	markLeftovers(p.Clean)
	return p.Undo, nil
}

// markLeftovers takes steps in the order of their paths.
func markLeftovers(steps []Step) {
	gone := map[string]bool{}
	for _, step := range steps {
		gone[step.MovedTo] = true
	}
	for i, step := range slices.Backward(steps) {
		if step.New.Exists() || gone[step.Path] {
			continue
		}
		entries, _ := step.Old.listing()
		steps[i].LeavesSome = slices.ContainsFunc(entries, func(e entry) bool { return !gone[step.Path+"/"+e.name] })
		gone[step.Path] = !steps[i].LeavesSome
	}
}

// proposal is a change from the present version, and what the turns had left there.
type proposal struct {
	Change
	expected Version
	listedAs string
	shared   []string // the refs in it that the user has moved too
	step     Step     // once it is known to be possible
}

func (p *undoPlanner) propose(c Change) (next proposal, err error) {
	next = proposal{Change: c, expected: c.Old}
	next.Old, err = p.present.find(c.Path)
	if folder := otherRepositoryOf(c.Path); folder != "" && p.first.version(folder).IsFolder() && p.present.version(folder).IsFolder() {
		next.listedAs = folder + "/"
	}
	if next.Old.kind == unreadable && next.Old.liesInOmitted() {
		next.Old = Version{} // the folder above is set aside, and made anew
	}
	if next.Old.Omitted() && !next.Old.liesInOmitted() && !next.Old.same(next.New) {
		p.moved[next.Old.identity()] = c.Path
	}
	if next.Old.IsFolder() && !next.New.Exists() && !next.Mixed && holdsTheSame(next.expected, next.Old) {
		p.moved[next.Old.identity()] = c.Path // it may be a build product under a new name
	}
	return next, err
}

func holdsTheSame(was, now Version) bool {
	var since []Change
	return was.IsFolder() && compare("", was, now, &since) == nil && len(since) == 0
}

// withoutMoved drops the removal of what goes back with a folder above it.
func withoutMoved(steps []Step) []Step {
	moved := map[string]bool{}
	for _, step := range steps {
		moved[step.MovedTo] = true
	}
	return slices.DeleteFunc(steps, func(step Step) bool {
		above := path.Dir(step.Path)
		for above != "." && !moved[above] {
			above = path.Dir(above)
		}
		return above != "." && !step.New.Exists()
	})
}

// add is given each folder before what it holds.
func (p *undoPlanner) add(next proposal) {
	untouched := next.Old.same(next.expected) && !p.isBlocked(next.Path)
	savedAsItWas := next.IsTheirs()
	if untouched && next.Theirs.Exists() && !savedAsItWas && !next.Theirs.same(next.Old) {
		p.Clean = append(p.Clean, Step{Change: Change{Path: next.Path, Old: next.Old, New: next.Theirs}, ToLastSave: true, ListedAs: next.listedAs})
	} else if next.Old.same(next.New) {
		return
	}
	step, possible := p.step(next.Change)
	step.ListedAs = next.listedAs
	switch {
	case !possible:
	case !untouched || next.Mixed && !savedAsItWas:
		step.theirs = true
		p.Conflicts = append(p.Conflicts, step)
	default:
		p.remade[step.Path] = step.New.IsFolder()
		p.Clean = append(p.Clean, step)
	}
}

// isBlocked reports whether the user has put something else in the place of a folder above the path.
func (p *undoPlanner) isBlocked(name string) bool {
	for above := path.Dir(name); above != "." && !p.remade[above]; above = path.Dir(above) {
		if present, _ := p.present.find(above); present.Exists() {
			return !present.IsFolder()
		}
	}
	return false
}

// step finds where the version to go back to can be had. If it cannot, the change is Lost.
func (p *undoPlanner) step(c Change) (step Step, possible bool) {
	step = Step{Change: c}
	switch {
	case c.Old.liesInOmitted():
	case (c.Old.kind == product || c.Old.kind == ignored) && !c.New.Exists():
		return step, false // new build output stays
	case !c.New.Omitted():
		return step, true
	case c.New.identity() != 0 && p.moved[c.New.identity()] != "" && p.moved[c.New.identity()] != c.Path:
		step.MovedTo = p.moved[c.New.identity()]
		return step, true
	case c.New.kind == oversized && exists(p.store.heldPath(c.New.content)):
		step.held = p.store.heldPath(c.New.content)
		return step, true
	case p.setAsideAt(c.Path) != "":
		step.held = p.setAsideAt(c.Path)
		return step, true
	case c.Old.kind == product && !c.Old.isEmptyFolder():
		return step, false // it was only built again
	}
	p.Lost = append(p.Lost, c)
	return step, false
}

// setAsideAt gives the place of a file that is still set aside, or "".
func (p *undoPlanner) setAsideAt(name string) string {
	for _, file := range p.aside {
		if file.Path != name {
			continue
		}
		if info, err := os.Lstat(file.Now); err == nil && info.Mode().IsRegular() {
			return file.Now
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
