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
}

func (c Change) String() string {
	path := c.Path
	if c.New.kind == folder || c.New.kind == absent && c.Old.kind == folder {
		path += "/"
	}
	switch {
	case c.Old.kind == absent:
		return "create  " + path
	case c.New.kind == absent:
		return "delete  " + path
	}
	return "change  " + path
}

// Skipped says why the change can be neither applied nor put in a patch, if so.
func (c Change) Skipped() string {
	for _, v := range [...]Version{c.Old, c.New} {
		if v.kind.omitted() {
			return v.kind.reason()
		}
	}
	return ""
}

// Routine holds for an ignored path that appeared, such as build output. It is not worth a mention.
func (c Change) Routine() bool { return c.Old.kind == absent && c.New.kind == ignored }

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
	if old.kind.omitted() || current.kind.omitted() || old.kind == current.kind && old.content.sum == current.content.sum {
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
		if c.Path = parent + c.Path; !c.Old.same(c.New) {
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
				c.Old, c.Mixed = earlier.Old, c.Mixed || earlier.Mixed || !earlier.New.same(c.Old)
			}
			byPath[c.Path] = c
		}
	}
	net := slices.SortedFunc(maps.Values(byPath), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(net, func(c Change) bool { return c.Old.same(c.New) })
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
	present := finder{root, map[string]listing{}}
	for _, c := range changes {
		expected := c.Old
		if c.Old, err = present.find(c.Path); err != nil {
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

// finder looks paths up in a snapshot, and reads each listing once.
type finder struct {
	root     Version
	listings map[string]listing
}

func (f finder) find(path string) (v Version, err error) {
	v, walked := f.root, 0
	for name := range strings.SplitSeq(path, "/") {
		if v.kind.omitted() {
			break
		}
		entries, known := f.listings[path[:walked]]
		if !known {
			if entries, err = v.listing(); err != nil {
				return v, err
			}
			f.listings[path[:walked]] = entries
		}
		v.entry, walked = entries.find(name), walked+len(name)+1
	}
	return v, nil
}
