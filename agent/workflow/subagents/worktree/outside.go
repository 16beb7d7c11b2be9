package worktree

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"nullray/agent/internal/git"
)

// linkOutside surrounds the copy of a subfolder with links to the rest of the user's
// repository, so that "../../tsconfig.json" is found. It gives the links' paths from top.
func (s *site) linkOutside(top *os.Root) (links []string, err error) {
	dir := ""
	for step := range strings.SplitAfterSeq(s.store.Within.Prefix, "/") {
		if step == "" {
			break
		}
		entries, _ := os.ReadDir(filepath.Join(s.files.Top(), dir))
		for _, entry := range entries {
			name := dir + entry.Name()
			switch original := filepath.Join(s.files.Top(), name); entry.Name() {
			case ".git", strings.TrimSuffix(step, "/"):
			case ".gitignore", ".gitattributes": // git follows no link to these
				err = cmp.Or(err, s.copyIfPresent(top, original, name))
			default:
				err = cmp.Or(err, top.Symlink(original, name))
				links = append(links, name)
			}
		}
		dir += step
	}
	return links, err
}

// skipOutside keeps the worktree's git from taking those links for changes.
func (t *Tree) skipOutside(ctx context.Context) error {
	repo, err := git.Open(ctx, t.run.workspace.Cell, t.Dir())
	if err != nil {
		return err
	}
	outside, err := repo.Output(ctx, "ls-files", "-z", "--", ":/", ":(exclude).")
	if err != nil {
		return err
	}
	return repo.Run(ctx, strings.NewReader(outside), nil, "update-index", "--skip-worktree", "-z", "--stdin")
}
