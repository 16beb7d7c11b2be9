package subagents

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"nullray/agent/internal/phrase"
	"nullray/agent/workflow/subagents/worktree"
)

// shownPaths bounds each list in a report.
const shownPaths = 40

func firstOf(lines []string) []string {
	if len(lines) > shownPaths {
		return append(slices.Clip(lines[:shownPaths]), "and "+phrase.Count(len(lines)-shownPaths, "other"))
	}
	return lines
}

// landed notes what reached the workspace, and what did not.
func (m *subagent) landed(landing worktree.Landing) {
	paths, missing := slices.Clone(m.work.Paths), slices.Clone(m.work.Left)
	indexOf := func(path string) int {
		return slices.IndexFunc(paths, func(line string) bool { return strings.HasSuffix(strings.TrimSuffix(line, "/"), "  "+path) })
	}
	saved := slices.DeleteFunc(slices.Clone(landing.Saved), func(path string) bool { return indexOf(path) < 0 })
	for _, refusal := range landing.Refused {
		if at := indexOf(refusal.Path); at >= 0 {
			paths, missing = slices.Delete(paths, at, at+1), append(missing, refusal.Why)
		} else if refusal.Path == "" { // it may be any subagent's
			missing = append(missing, refusal.Why)
		}
	}
	if overruled := slices.DeleteFunc(slices.Clone(paths), m.coordinator.holdsAsListed); len(overruled) > 0 {
		paths = slices.DeleteFunc(paths, func(line string) bool { return slices.Contains(overruled, line) })
		m.notes = append(m.notes, "Taken back when conflicts were resolved:\n  "+strings.Join(firstOf(overruled), "\n  "))
	}
	if len(paths) > 0 {
		m.notes = append(m.notes, "Applied to the workspace:\n  "+strings.Join(firstOf(paths), "\n  "))
	}
	if len(saved) > 0 {
		m.tell(fmt.Sprintf("it overwrote uncommitted content in %s; the earlier versions are in %s", worktree.List(saved), landing.SavedIn))
	}
	m.notApplied(missing)
	m.partial = len(missing) > 0
}

// holdsAsListed reports whether a line of Work.Paths is true of the workspace, as far as the file's being there tells.
func (c *Coordinator) holdsAsListed(line string) bool {
	verb, path, _ := strings.Cut(line, "  ")
	info, err := c.app.Root.Lstat(path)
	if verb == "delete" {
		return err != nil || info.IsDir()
	}
	return !errors.Is(err, fs.ErrNotExist)
}

func (m *subagent) noteSpared(work worktree.Work) {
	if len(work.Spared) > 0 {
		m.spared = append(m.spared, work)
	}
}

// account names all of a subagent's work that is not in the workspace, and keeps it. It
// follows the landing, since a patch is made for the workspace as it then is.
func (m *subagent) account(ctx context.Context, run *worktree.Run, landed bool) {
	ctx = context.WithoutCancel(ctx)
	for _, work := range m.spared {
		m.notApplied(work.Spared)
		where, err := run.KeepWithheld(ctx, work)
		if err != nil {
			m.tell(fmt.Sprint("what would take the user's uncommitted work was dropped: ", err))
		} else {
			m.tell("the user's uncommitted work stays; what would take it is kept, for the user to decide on, in " + where)
		}
	}
	if len(m.work.Products) > 0 {
		m.tell("a merge leaves out build products: " + worktree.List(m.work.Products))
	}
	if len(m.work.Unversioned) > 0 {
		kept := "only the first winner's are kept"
		if m.tree != nil {
			kept = "they are kept in " + m.tree.KeepUnversioned(m.work)
		}
		m.tell("a merge leaves out ignored files and a new repository's .git: " + worktree.List(m.work.Unversioned) + "; " + kept)
	}
	if m.work.Stashed {
		m.tell("a merge leaves out what it put in git's stash")
	}
	if !landed || m.partial {
		m.keep(ctx)
	}
}

// keep saves work that has not reached the workspace, and tells the user where.
func (m *subagent) keep(ctx context.Context) {
	if m.tree == nil || !m.role.merges || m.work.To != "" && !m.changed() {
		return
	}
	work := m.work
	if m.partial { // the rest has landed, as it was after the merges
		work.Span = m.tree.Span
	}
	where := m.tree.Keep(ctx, work)
	m.notes = append(m.notes, "Its work is kept in "+where+".")
	m.coordinator.app.Notice("the work of %s is kept in %s", m.label, where)
}

// notApplied counts as a denial, so a print run is incomplete.
func (m *subagent) notApplied(reasons []string) {
	for _, why := range firstOf(reasons) {
		m.notes = append(m.notes, "Not applied: "+why+".")
		m.coordinator.app.Refused("merge", m.label, why)
		if !m.coordinator.app.Headless {
			m.Print("not applied: " + why)
		}
	}
}

// tell says one thing to both the coordinator and the user.
func (m *subagent) tell(text string) {
	m.notes = append(m.notes, "Note: "+text+".")
	m.coordinator.app.Notice("%s: %s", m.label, text)
}
