package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"nullray/agent/internal/git"
)

// Git opens the checkout's repository, whose own config cannot move the work tree elsewhere.
func (c Checkout) Git(ctx context.Context) (git.Repo, error) {
	repo, err := git.Open(ctx, c.Cell, ".")
	// Quoted names are plain ASCII, whatever bytes they hold.
	return repo.With("GIT_WORK_TREE="+cmp.Or(c.Top, c.Path), "GIT_CONFIG_PARAMETERS='core.quotePath=true'", "GIT_DIFF_OPTS="), err
}

func (c Checkout) gitDiff(ctx context.Context, scope Scope) ([]File, error) {
	repo, err := c.Git(ctx)
	if err != nil {
		return nil, err
	}
	files, err := c.changedFiles(ctx, repo, scope)
	return files, repo.Explain(ctx, err)
}

func (c Checkout) changedFiles(ctx context.Context, repo git.Repo, scope Scope) ([]File, error) {
	// --text, since a change to .gitattributes could otherwise pass code off as binary.
	args := []string{"diff", "--relative", "--text", "--find-renames", "--unified=5", "--src-prefix=a/", "--dst-prefix=b/"}
	if scope.Unstaged {
		args = append(args, "-0")
	} else {
		from, err := startingPoint(ctx, repo, scope.Base)
		if err != nil {
			return nil, err
		}
		args = append(args, from)
		if scope.Staged {
			args = append(args, "--cached")
		}
	}
	var patch patchReader
	if err := repo.Run(ctx, nil, &patch, append(args, "--")...); err != nil {
		return nil, err
	}
	files, err := patch.finish()
	if err != nil || !scope.Untracked {
		return files, err
	}
	others, err := repo.Output(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	added, err := c.untracked(ctx, git.Fields(others))
	return append(files, added...), err
}

// startingPoint is the commit that the diff is from, or before the first commit the empty tree.
func startingPoint(ctx context.Context, repo git.Repo, base string) (string, error) {
	head, err := repo.Line(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	switch unborn := git.Status(err) == 1; {
	case unborn && base != "":
		return "", errors.New("the branch has no commit yet, so it has no merge base; leave out --base")
	case unborn:
		return repo.Line(ctx, "hash-object", "-t", "tree", "/dev/null")
	case err != nil || base == "":
		return head, err
	}
	commit, err := repo.Line(ctx, "rev-parse", "--quiet", "--verify", base+"^{commit}")
	problem, fix := "names no commit here", "check its name, or fetch it"
	if err == nil {
		commit, err = repo.Line(ctx, "merge-base", commit, head)
		problem, fix = "has no commit in common with HEAD", "name a branch that this one came from"
	}
	if git.Status(err) <= 0 {
		return commit, err
	}
	if shallow, _ := repo.Line(ctx, "rev-parse", "--is-shallow-repository"); strings.HasPrefix(shallow, "true") {
		fix = "this is a shallow clone: run git fetch --unshallow, and fetch that branch too (in CI, check out with depth 0)"
	}
	return "", fmt.Errorf("--base %s %s; %s", base, problem, fix)
}
