package worktree

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"

	"nullray/agent/internal/textdiff"
	"nullray/agent/store/checkpoint"
)

// spare puts the user's uncommitted work back in a worktree, wherever the subagent has
// deleted or reverted it. So a check there, a merge and a patch all see what will land.
func (s *site) spare(ctx context.Context, request spareRequest) (Work, error) {
	changes, err := s.changes(request.Span)
	if err != nil {
		return Work{}, err
	}
	changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return c.Skipped() != "" })
	r := rescue{site: s, atStake: map[string]uncommitted{}, changes: changes}
	for _, file := range request.Files {
		r.atStake[file.Path] = file
	}
	for _, c := range changes {
		if file, atStake := r.atStake[c.Path]; atStake {
			if err := r.judge(c, file); err != nil {
				return Work{}, err
			}
		}
	}
	span := request.Span
	if len(r.spared) > 0 {
		if err := cmp.Or(checkpoint.Apply(s.top, r.repairs())...); err != nil {
			return Work{}, err
		}
		span.To, err = s.follow(ctx, changes, span.From, span.To)
		if err != nil {
			return Work{}, err
		}
	}
	described, err := s.describe(span)
	work := described.Work
	work.Spared, work.Withheld, work.Overwrites = r.spared, Span{span.To, request.Span.To}, r.overwritten
	return work, err
}

// rescue is one call of spare.
type rescue struct {
	*site
	atStake map[string]uncommitted
	changes []checkpoint.Change
	arrived map[string]*arrivals // by repository; nil until a file is missing

	restored    []checkpoint.Change // from the subagent's version to the one that stays
	spared      []string
	overwritten []string
}

func (r *rescue) restore(c checkpoint.Change, version checkpoint.Version, what string) {
	r.restored = append(r.restored, checkpoint.Change{Path: c.Path, Old: c.New, New: version})
	r.spared = append(r.spared, c.Path+": "+what)
}

const wouldRevert = "it would revert the user's uncommitted changes"

func (r *rescue) judge(c checkpoint.Change, file uncommitted) error {
	users, wasText, err := c.Old.Text()
	if err != nil {
		return err
	}
	changed, isText, err := c.New.Text()
	switch {
	case err != nil:
		return err
	case !isFile(c.Old):
		if file.Reset || isText && !file.Edited && slices.Contains(file.Earlier, changed) {
			r.restore(c, c.Old, "it would bring back a file that the user has deleted")
		}
	case !isFile(c.New) || isLink(r.dir, c.Path) != isLink(r.files.Root(), c.Path):
		r.judgeRemoval(c, file, users)
	case wasText && isText:
		return r.judgeLines(c, file, users, changed)
	case file.Reset:
		r.restore(c, c.Old, wouldRevert)
	default:
		r.overwritten = append(r.overwritten, c.Path)
	}
	return nil
}

// judgeRemoval lets a file go only if it has moved to a place that lands.
func (r *rescue) judgeRemoval(c checkpoint.Change, file uncommitted, text string) {
	arrived := r.arrivalsBeside(c.Path)
	sum, readable := r.sumOf(r.files.Root(), c.Path)
	switch {
	case readable && arrived.sums[sum] > 0:
		arrived.sums[sum]--
	case !file.Reset && arrived.holdMostOf(text) && arrived.holdMostOf(ownLines(text, file.Earlier)):
		r.overwritten = append(r.overwritten, c.Path)
	default:
		r.restore(c, c.Old, "it would delete a file that is not committed as it is")
	}
}

// judgeLines keeps the subagent's own edits where they can be told from a revert.
func (r *rescue) judgeLines(c checkpoint.Change, file uncommitted, users, changed string) (err error) {
	earlier, kept := file.Earlier, changed
	if len(earlier) == 0 {
		earlier = []string{""}
	}
	if file.Reset || !file.Edited {
		for _, text := range earlier {
			kept = textdiff.KeepWork(text, users, kept)
		}
	}
	overwrites := slices.ContainsFunc(earlier, func(text string) bool { return textdiff.OverwritesWork(text, users, kept) })
	switch {
	case file.Reset && (overwrites || kept == users):
		r.restore(c, c.Old, wouldRevert)
		return nil
	case overwrites:
		r.overwritten = append(r.overwritten, c.Path)
	}
	if kept == changed {
		return nil
	}
	withMode := c.New
	if file.Reset {
		withMode = c.Old
	}
	version, err := r.store.Merged(c.Old, withMode, c.Old, kept)
	if kept == users {
		r.restore(c, version, wouldRevert)
	} else {
		r.restore(c, version, "the part that would revert the user's uncommitted changes")
	}
	return err
}

// repairs adds to the restored files the undoing of what stands in their way: a
// file or link in place of their folder, or a folder in their place.
func (r *rescue) repairs() []checkpoint.Change {
	folders, wereFiles := map[string]bool{}, map[string]bool{}
	for _, c := range r.restored {
		wereFiles[c.Path] = c.Old.IsFolder()
		for dir := path.Dir(c.Path); dir != "." && c.New.Exists(); dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	repairs := r.restored
	for _, c := range r.changes {
		_, inTheWay := wereFiles[c.Path]
		if inTheWay {
			continue // it is restored itself
		}
		for dir := path.Dir(c.Path); dir != "."; dir = path.Dir(dir) {
			inTheWay = inTheWay || wereFiles[dir]
		}
		if inTheWay || folders[c.Path] && !c.New.IsFolder() {
			repairs = append(repairs, checkpoint.Change{Path: c.Path, Old: c.New, New: c.Old})
			if isFile(c.New) {
				r.spared = append(r.spared, c.Path+": an uncommitted file is in its way")
			}
		}
	}
	return repairs
}

func isLink(top, name string) bool {
	_, err := os.Readlink(top + "/" + name)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFile(v checkpoint.Version) bool { return v.Exists() && !v.IsFolder() }
