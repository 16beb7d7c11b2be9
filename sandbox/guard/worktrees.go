package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo"
)

// addUnseenWorktrees guards the record of each worktree that lies where the cell cannot
// look. Git takes it for deleted, and prune would remove its index and HEAD. It also guards those that lie in the git folder.
func addUnseenWorktrees(rules *ruleList, gitDir string) {
	for _, worktree := range gitrepo.Worktrees(gitDir) {
		_, err := os.Lstat(worktree.Link)
		if errors.Is(err, fs.ErrPermission) || rules.reveal(worktree.Link) {
			rules.add(Rule{Path: rules.pinLinks(worktree.Record), Kind: ReadOnly, Worktree: worktree.Link})
		}
		if top := filepath.Dir(worktree.Link); err == nil && filepath.Base(worktree.Link) == ".git" && isOnlyWritableWithGit(rules.policy, top, gitDir) {
			rules.add(Rule{Path: rules.pinLinks(top), Kind: ReadOnly, InGitFolder: true})
		}
	}
}

// isOnlyWritableWithGit holds for another worktree that lies inside the git folder, where no undo would bring its files back.
func isOnlyWritableWithGit(policy *sandbox.Policy, top, gitDir string) bool {
	isOfWorkspace := slices.Contains(policy.GitDirs, gitDir) || gitDir == filepath.Join(policy.Workspace, ".git")
	isGranted := slices.ContainsFunc(policy.Grants, func(g sandbox.Grant) bool {
		isUsers := g.Access == sandbox.Write && g.Origin != "git" && g.Origin != sandbox.WorkspaceOrigin
		return isUsers && (sandbox.Within(top, g.Path) || sandbox.Within(g.Path, top))
	})
	return isOfWorkspace && sandbox.Within(top, gitDir) && !sandbox.Within(policy.Workspace, top) && !isGranted
}
