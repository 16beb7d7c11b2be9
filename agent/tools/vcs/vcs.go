// Package vcs holds the vcs_* tools. Those that stay on this machine run git in the
// App's cell; those that reach a remote ask the supervisor, which holds the credentials.
package vcs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/git"
	"nullray/agent/internal/shorten"
	"nullray/profiles/setting"
	"nullray/sandbox/excerpt"
)

type kit struct {
	*app.App
	started time.Time
	noticed *sync.Map // the notes on unsigned commits that the user has had
}

// Repository is the tools for a workspace that is in a git repository. In any other it has none.
type Repository struct {
	kit
	// Pulls is nil unless the tools may reach the remote.
	Pulls *Pulls

	present bool
}

// New looks for the repository.
func New(a *app.App) *Repository {
	r := &Repository{kit: kit{a, time.Now(), new(sync.Map)}, present: a.InRepository()}
	mayPush := setting.VCSNetwork.In(a.Settings()) || !a.Headless && setting.AsksToPush(a.Settings())
	if r.present && a.Parent == nil && mayPush {
		r.Pulls = &Pulls{kit: r.kit, pushed: map[string]string{}, told: map[string]bool{}}
	}
	return r
}

// Tools are vcs_status and the rest.
func (r *Repository) Tools() []agent.Tool {
	if !r.present {
		return nil
	}
	local := []agent.Tool{r.status(), r.diff(), r.log(), r.commit(), r.branch()}
	if r.Pulls == nil {
		return local
	}
	return append(local, r.Pulls.push(), r.fetch(), r.pull(), r.Pulls.create(), r.Pulls.view(), r.Pulls.checks(), r.Pulls.watch())
}

// Prompt says when the tools are to be used in place of commands.
func (r *Repository) Prompt() string {
	if !r.present || r.Mode().ReadOnly {
		return ""
	}
	var lines []string
	if setting.Provenance.In(r.Settings()) {
		lines = append(lines, "Commit only with vcs_commit, which records provenance.")
	}
	switch {
	case r.Pulls != nil && setting.VCSNetwork.In(r.Settings()):
		lines = append(lines, "Commands hold no credentials: reach the remote with vcs_push, vcs_pull and vcs_pr_create, after the tests pass.")
	case r.Pulls != nil:
		lines = append(lines, "Commands hold no credentials: ask for a push by calling vcs_push; it, vcs_pull and vcs_pr_create ask the user.")
	case r.Parent == nil && !r.Lean() && r.Sandbox.Keeps("S2"):
		lines = append(lines, "Commands hold no credentials: for a push, ask the user to make it, or to set NULLRAY_VCS_NETWORK=1.")
	}
	return strings.Join(lines, " ")
}

// define completes a tool that works on the repository.
func define[Args any](k kit, tool agent.Tool, run func(context.Context, git.Repo, Args, agent.Call) (string, error)) agent.Tool {
	tool.Rare = true
	tool.Run = agent.Typed(func(ctx context.Context, args Args, call agent.Call) (string, error) {
		repo, err := git.Open(ctx, k.Cell(), "")
		if err == nil && tool.Gate >= agent.GateWrite {
			repo, err = repo.InertBelow(ctx)
		}
		var text string
		if err == nil {
			text, err = run(ctx, repo, args, call)
		}
		if err != nil {
			return "", errors.New(readable(strings.TrimSpace(repo.Explain(ctx, err).Error())))
		}
		return readable(text), nil
	})
	return tool
}

func readable(text string) string { return strings.ToValidUTF8(shorten.Output(text), "\uFFFD") }

// show gives git's output, of any size, as a command's is kept.
func show(ctx context.Context, repo git.Repo, args ...string) (string, error) {
	var out excerpt.Writer
	err := repo.Run(ctx, nil, &out, args...)
	return strings.TrimRight(out.Take(), "\n"), err
}

// checkRevision keeps a model's word from being an option, or a file in a commit.
func checkRevision(revision string) error {
	if strings.HasPrefix(revision, "-") || strings.ContainsAny(revision, ":\x00") {
		return fmt.Errorf("%q is not a branch, a commit or a range", revision)
	}
	return nil
}

func currentBranch(ctx context.Context, repo git.Repo) (string, error) {
	name, err := repo.Line(ctx, "branch", "--show-current")
	if err == nil && name == "" {
		err = errors.New("HEAD is on no branch; make one with vcs_branch")
	}
	return name, err
}

// commitOf gives "" for a revision that does not exist.
func commitOf(ctx context.Context, repo git.Repo, revision string) string {
	commit, _ := repo.Commit(ctx, revision)
	return commit
}

// refuseFiltered stops a command that would store or check out a file without its filter.
// args are a git command that lists, with -z, the files in question.
func refuseFiltered(ctx context.Context, repo git.Repo, instead string, args ...string) error {
	listed, err := repo.Output(ctx, args...)
	if err != nil {
		return err
	}
	path, filter, err := repo.Filtered(ctx, git.Fields(listed))
	if path != "" {
		return fmt.Errorf("%s needs the %s filter, and this tool runs none of the repository's programs; %s", path, filter, instead)
	}
	return err
}

// refuseFilteredUpTo is refuseFiltered for a move from HEAD to another commit.
func refuseFilteredUpTo(ctx context.Context, repo git.Repo, commit string) error {
	if commitOf(ctx, repo, "HEAD") == "" {
		return errors.New("this branch has no commit yet; use git in run_shell")
	}
	return errors.Join(refuseFiltered(ctx, repo, "use git in run_shell", "diff", "-z", "--relative", "--name-only", "--no-renames", "HEAD", commit, "--"), refuseNewFilters(ctx, repo, commit))
}

// refuseNewFilters covers the attributes that come with the commit itself.
func refuseNewFilters(ctx context.Context, repo git.Repo, commit string) error {
	changed, err := repo.Output(ctx, "diff", "--name-only", "-Gfilter=", "HEAD", commit, "--", ":(glob)**/.gitattributes")
	if changed != "" {
		return errors.New("that commit changes which files need a filter, and this tool runs none; use git in run_shell")
	}
	return err
}
