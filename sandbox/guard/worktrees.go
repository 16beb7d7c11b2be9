package guard

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// addUnseenWorktrees guards the record of each worktree that lies where the cell cannot
// look. Git takes it for deleted, and prune would remove its index and HEAD.
func addUnseenWorktrees(rules *ruleList, gitDir string) {
	records := filepath.Join(gitDir, "worktrees")
	entries, _ := os.ReadDir(records)
	for _, entry := range entries {
		record := filepath.Join(records, entry.Name())
		link, _ := readRegular(filepath.Join(record, "gitdir"), 8<<10)
		if target := absoluteFrom(record, strings.TrimSpace(string(link))); entry.IsDir() && isOutOfSight(target) {
			rules.add(Rule{Path: rules.pinLinks(record), Kind: ReadOnly, Worktree: target})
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
