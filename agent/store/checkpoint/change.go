package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Change is a path that differs between two snapshots.
type Change struct {
	Path     string
	Old, New Version
	// Mixed is set when someone else has changed the path too, as between two steps of Compose.
	Mixed bool
	// Theirs is the file as that someone last saved it, if that is stored.
	Theirs Version
}

func (c Change) String() string {
	path := c.Path
	if c.New.kind == folder || c.New.kind == absent && c.Old.kind == folder {
		path += "/"
	}
	switch {
	case c.New.kind == absent:
		return "delete  " + path
	case c.Old.kind == absent:
		return "create  " + path
	}
	return "change  " + path
}

// Skipped says why a side of the change is not stored, if so.
func (c Change) Skipped() string {
	for _, v := range [...]Version{c.Old, c.New} {
		if v.kind.omitted() {
			return v.kind.reason()
		}
	}
	return ""
}

// IsTheirs holds if the file is as someone else has saved it.
func (c Change) IsTheirs() bool { return c.Theirs.Exists() && c.Theirs.same(c.New) }

// keepsContent holds for a change of mode alone.
func (c Change) keepsContent() bool {
	return c.Old.kind == c.New.kind && (c.Old.IsFolder() || c.Old.hasContentOf(c.New))
}

// Routine holds for what is not worth a mention beside a patch: a repository's own files, and build output.
func (c Change) Routine() bool {
	return c.New.kind == product || gitFolderOf(c.Path) != "" || otherRepositoryOf(c.Path) != ""
}

// IsFolderOnly holds if neither side is a file or a link.
func (c Change) IsFolderOnly() bool {
	return (c.Old.IsFolder() || !c.Old.Exists()) && (c.New.IsFolder() || !c.New.Exists())
}

// AddsIgnored holds for a path that has appeared, and that git ignores.
func (c Change) AddsIgnored() bool {
	return c.Old.kind == absent && (c.New.kind == ignored || c.New.marks&markIgnored != 0)
}

// Matters is false for what a turn changes in passing: build output, and git's logs and caches.
func (c Change) Matters() bool {
	if c.GitFolder() != "" {
		return isHistory(c.Path) || isSetting(c.Path) || isObject(c.Path) && c.Old.Exists() || isIndex(c.Path) && !stageTheSame(c.Old, c.New)
	}
	return c.New.kind != product || c.Old.Exists() && c.Old.kind != product
}

// LostProducts lists the build products and dependency trees that changes remove, replace or empty.
// Only where folders keep their identities does a new one show that the old was replaced.
func LostProducts(changes []Change, keepsIdentities bool) (paths []string) {
	moved := map[int64]bool{}
	for _, c := range changes {
		if c.New.IsFolder() || c.New.kind == product && !c.New.isEmptyFolder() {
			moved[c.New.identity()] = true
		}
	}
	for _, c := range changes {
		isMadeAnew := keepsIdentities && c.Old.content.sum == sum{} && c.New.identity() != c.Old.identity()
		gone := c.New.kind != product || c.New.isEmptyFolder() || isMadeAnew
		if c.Old.kind == product && !c.Old.isEmptyFolder() && gone && !moved[c.Old.identity()] {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// Changes lists what differs, each folder before what it holds.
func (s *Store) Changes(from, to Snapshot) (changes []Change, err error) {
	old, err := s.root(from)
	if err != nil {
		return nil, err
	}
	current, err := s.root(to)
	if err != nil {
		return nil, err
	}
	err = compare("", old, current, &changes)
	return changes, err
}

func compare(parent string, old, current Version, changes *[]Change) error {
	// What a folder that was left out holds is not known, so it is neither new nor gone.
	if old.mayHoldMore() || current.kind == ignored || current.kind == product || old.kind == current.kind && old.content.sum == current.content.sum {
		return nil
	}
	before, err := old.listing()
	if err != nil {
		return fmt.Errorf("./%s: %w", parent, err)
	}
	after, err := current.listing()
	if err != nil {
		return fmt.Errorf("./%s: %w", parent, err)
	}
	for len(before)+len(after) > 0 {
		var c Change
		if len(before) > 0 && (len(after) == 0 || before[0].name <= after[0].name) {
			c.Path, c.Old, before = before[0].name, Version{old.pack, before[0]}, before[1:]
		}
		if len(after) > 0 && (c.Path == "" || c.Path == after[0].name) {
			c.Path, c.New, after = after[0].name, Version{current.pack, after[0]}, after[1:]
		}
		differs := !c.Old.same(c.New)
		if !differs && !c.Old.IsFolder() {
			continue
		}
		c.Path = parent + c.Path
		if differs {
			*changes = append(*changes, c)
		}
		if err := compare(c.Path+"/", c.Old, c.New, changes); err != nil {
			return err
		}
	}
	return nil
}

// Compose gives the net effect of steps that followed each other. A path that no
// step changed is not in it, whatever happened between them.
func Compose(steps ...[]Change) []Change {
	byPath := map[string]Change{}
	for _, step := range steps {
		for _, c := range step {
			if earlier, seen := byPath[c.Path]; seen {
				c = earlier.then(c)
			}
			byPath[c.Path] = c
		}
	}
	net := slices.SortedFunc(maps.Values(byPath), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(net, func(c Change) bool { return c.Old.same(c.New) && !c.Theirs.Exists() })
}

func (c Change) then(next Change) Change {
	if !c.New.same(next.Old) {
		c.Mixed, c.Theirs = true, Version{}
		if next.Old.isStoredLeaf() {
			c.Theirs = next.Old
		}
	}
	if next.Mixed {
		c.Mixed, c.Theirs = true, next.Theirs
	}
	c.New = next.New
	return c
}

// Doubt marks changes as ones that the user may have made.
func Doubt(changes []Change) []Change {
	for i, c := range changes {
		changes[i].Mixed = true
		if c.New.isStoredLeaf() {
			changes[i].Theirs = c.New
		}
	}
	return changes
}

// Reverse gives the changes that undo these.
func Reverse(changes []Change) []Change {
	reversed := slices.Clone(changes)
	for i, c := range reversed {
		reversed[i].Old, reversed[i].New = c.New, c.Old
	}
	return reversed
}

// Plan is what making some changes in a tree would come to.
type Plan struct {
	Clean     []Change // the tree has what the change expects
	Conflicts []Change // someone has changed the path too, and would lose that
	Skipped   []Change
}

// Plan sets changes against the tree as it is now. In the result, Old is the present version.
func (s *Store) Plan(changes []Change, now Snapshot) (plan Plan, err error) {
	root, err := s.root(now)
	if err != nil {
		return plan, err
	}
	present := newFinder(root)
	for _, c := range changes {
		expected := c.Old
		c.Old, err = present.find(c.Path)
		if err != nil {
			return plan, err
		}
		switch {
		case c.Old.same(c.New):
		case c.Skipped() != "":
			plan.Skipped = append(plan.Skipped, c)
		case c.Mixed || !c.Old.same(expected):
			plan.Conflicts = append(plan.Conflicts, c)
		default:
			plan.Clean = append(plan.Clean, c)
		}
	}
	return plan, nil
}
