package rewind

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/agent/internal/git"
	"nullray/agent/store/checkpoint"
)

// In a subfolder, a linked worktree or a submodule, git's folder lies outside the workspace, and so in no
// checkpoint. A turn then records what it has changed there, for an undo to say how that is had back.

// history is where a repository's HEAD, branches, tags and stashes stand.
type history struct {
	head    string            // a branch's name, or else a commit
	refs    map[string]string // their objects, by full name
	stashes []string
}

func (c *Checkpoints) hasGitOutside() bool {
	info, err := c.root.Lstat(".git")
	return c.app.RepositoryTop != "" || err == nil && !info.IsDir()
}

// readHistory gives nil where checkpoints hold the history, or git cannot tell it.
// It must not be called with c.mu, which Held needs while all commands are stopped.
func (c *Checkpoints) readHistory(ctx context.Context) *history {
	if c.off != nil || !c.hasGitOutside() {
		return nil
	}
	repo, err := git.Open(ctx, c.app.Cell(), ".")
	if err != nil {
		return nil
	}
	listed, err := repo.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(HEAD)", "refs/heads", "refs/tags", "refs/stash")
	if err != nil {
		return nil
	}
	h := &history{refs: map[string]string{}}
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case fields[0] == "refs/stash":
			stashes, _ := repo.Output(ctx, "rev-list", "--walk-reflogs", "refs/stash", "--")
			h.stashes = strings.Fields(stashes)
		case len(fields) > 2:
			h.head = strings.TrimPrefix(fields[0], "refs/heads/")
			fallthrough
		default:
			h.refs[fields[0]] = fields[1]
		}
	}
	if h.head == "" {
		h.head, _ = repo.Commit(ctx, "HEAD")
	}
	return h
}

// movesTo says what is no longer as it was in h. Either may be nil.
func (h *history) movesTo(now *history) (moves []string) {
	if h == nil || now == nil {
		return nil
	}
	for name, object := range h.refs {
		if now.refs[name] != object {
			moves = append(moves, fmt.Sprintf("%s was at %.12s", strings.TrimPrefix(name, "refs/heads/"), object))
		}
	}
	slices.Sort(moves)
	for _, stash := range h.stashes {
		if !slices.Contains(now.stashes, stash) {
			moves = slices.Insert(moves, 0, fmt.Sprintf("a stash is gone; git stash store %.12s brings it back", stash))
		}
	}
	if slices.ContainsFunc(now.stashes, func(stash string) bool { return !slices.Contains(h.stashes, stash) }) {
		moves = append(moves, "there is a new stash")
	}
	if h.head != now.head {
		moves = slices.Insert(moves, 0, "HEAD was on "+cmp.Or(h.head, "a branch with no commit"))
	}
	return moves
}

func historyMoves(turns []checkpoint.Turn) (moves []string) {
	for _, turn := range turns {
		moves = append(moves, turn.Moves...)
	}
	return moves
}
