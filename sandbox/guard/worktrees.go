package guard

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/sandbox/gitrepo"
)

// addUnseenWorktrees guards the record of each worktree that lies where the cell cannot
// look. Git takes it for deleted, and prune would remove its index and HEAD.
func addUnseenWorktrees(rules *ruleList, gitDir string) {
	for _, worktree := range gitrepo.Worktrees(gitDir) {
		if isOutOfSight(worktree.Link) {
			rules.add(Rule{Path: rules.pinLinks(worktree.Record), Kind: ReadOnly, Worktree: worktree.Link})
		}
	}
}

// isOutOfSight tells a path that the cell's root leaves out from one that a command has removed.
func isOutOfSight(path string) bool {
	if exists(path) {
		return false
	}
	for !exists(path) && path != "/" {
		path = filepath.Dir(path)
	}
	return unix.Access(path, unix.W_OK) == unix.EROFS
}
