package guard

import (
	"errors"
	"io/fs"
	"os"

	"nullray/sandbox/gitrepo"
)

// addUnseenWorktrees guards the record of each worktree that lies where the cell cannot
// look. Git takes it for deleted, and prune would remove its index and HEAD.
func addUnseenWorktrees(rules *ruleList, gitDir string) {
	for _, worktree := range gitrepo.Worktrees(gitDir) {
		_, err := os.Lstat(worktree.Link)
		if errors.Is(err, fs.ErrPermission) || rules.reveal(worktree.Link) {
			rules.add(Rule{Path: rules.pinLinks(worktree.Record), Kind: ReadOnly, Worktree: worktree.Link})
		}
	}
}
