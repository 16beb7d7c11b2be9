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

// skip keeps the worktree's git from taking what was not copied for changed or deleted.
func (t *Tree) skip(ctx context.Context, pathspecs ...string) error {
	repo, err := git.Open(ctx, t.run.workspace.Cell, t.Dir())
	if err != nil {
		return err
	}
	tracked, err := repo.Output(ctx, append([]string{"ls-files", "-z", "--"}, pathspecs...)...)
	if err != nil {
		return err
	}
	return repo.Run(ctx, strings.NewReader(tracked), nil, "update-index", "--skip-worktree", "-z", "--stdin")
}

func literally(paths []string) (pathspecs []string) {
	for _, path := range paths {
		pathspecs = append(pathspecs, ":(literal)"+path)
	}
	return pathspecs
}
