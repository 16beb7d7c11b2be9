package subagents

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"nullray/agent/workflow/subagents/worktree"
)

// integrate merges each subagent's work into the next one's worktree, and lands the
// last. So the workspace changes once, and never holds a conflict. A subagent whose
// work is not in it gets an err.
func (c *Coordinator) integrate(ctx context.Context, run *worktree.Run, subagents []*subagent) {
	var merged []*subagent
	for _, m := range subagents {
		m.doing("merging")
		if len(merged) > 0 {
			conflicts, err := m.tree.Merge(ctx, merged[len(merged)-1].tree.Span.To)
			m.err = err
			if err == nil {
				m.err = m.resolve(ctx, conflicts, "Another subagent's work")
			}
		}
		if m.err == nil {
			merged = append(merged, m)
		}
	}
	if len(merged) == 0 {
		return
	}
	landing, err := c.land(ctx, run, merged[len(merged)-1])
	for _, m := range merged {
		m.err = err
		if err == nil {
			m.landed(landing)
		}
	}
}

// land applies a worktree's work, after merging in what the user has changed meanwhile.
func (c *Coordinator) land(ctx context.Context, run *worktree.Run, m *subagent) (worktree.Landing, error) {
	const attempts = 3
	for range attempts {
		landing, err := c.apply(ctx, run, worktree.Span{}, m.tree.Span)
		if err != nil || len(landing.Conflicts) == 0 {
			return landing, err
		}
		conflicts, err := m.tree.Rebase(ctx, landing.Now)
		if err == nil {
			err = m.resolve(ctx, conflicts, "What the user has changed meanwhile")
		}
		if err != nil {
			return worktree.Landing{}, err
		}
	}
	return worktree.Landing{}, errors.New("the same files keep changing in the workspace")
}

// apply changes the workspace inside the turn's checkpoint.
func (c *Coordinator) apply(ctx context.Context, run *worktree.Run, undo, work worktree.Span) (worktree.Landing, error) {
	if ctx.Err() != nil {
		return worktree.Landing{}, errInterrupted
	}
	if err := c.app.Checkpoints.Mark(ctx); err != nil {
		return worktree.Landing{}, err
	}
	c.landing.Lock()
	defer c.landing.Unlock()
	c.merged = true
	return run.Land(ctx, undo, work)
}

// resolve hands conflicts to the subagent in whose worktree they stand. It knows what its side is for.
func (m *subagent) resolve(ctx context.Context, conflicts []worktree.Conflict, other string) error {
	if len(conflicts) == 0 {
		return nil
	}
	var paths, list []string
	for _, conflict := range conflicts {
		paths, list = append(paths, conflict.Path), append(list, "- "+conflict.Path+": "+conflict.How)
	}
	m.Print("resolving conflicts in " + strings.Join(paths, ", "))
	report := m.outcome.Text
	defer func() { m.outcome.Text = report + "\n\nOn the conflicts: " + m.outcome.Text }()
	prompt := other + " has been merged into your copy, and conflicts with yours:\n" + strings.Join(list, "\n") +
		"\nRead these files again and resolve each, so that what both sides meant still holds. Leave no markers."
	const attempts = 2
	for range attempts {
		err := m.turn(ctx, prompt)
		if err == nil {
			paths, err = m.tree.Unresolved(ctx, conflicts)
		}
		if err != nil {
			return fmt.Errorf("a conflict was not resolved: %w", err)
		}
		if len(paths) == 0 {
			resolved, err := m.tree.Collect(ctx)
			if err == nil {
				m.work.Left, m.work.Unversioned, m.work.Products = resolved.Left, resolved.Unversioned, resolved.Products
				m.noteSpared(resolved)
			}
			return err
		}
		prompt = "These conflicts are still open: " + strings.Join(paths, ", ") + ". Resolve them as asked."
	}
	return fmt.Errorf("it left conflicts in %s", strings.Join(paths, ", "))
}
