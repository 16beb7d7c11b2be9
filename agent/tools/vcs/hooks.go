package vcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/sandbox/excerpt"
)

const hookTimeout = 10 * time.Minute

// withCommitHooks calls commit with a git that runs the repository's hooks. They are
// programs, so they need what git commit in run_shell would. said is what they printed.
func (k kit) withCommitHooks(ctx context.Context, repo git.Repo, outer agent.Call, commit func(context.Context, git.Repo) error) (said string, err error) {
	hooks, err := repo.Hooks(ctx, cmp.Or(k.RepositoryTop, k.Workspace), "pre-commit", "prepare-commit-msg", "commit-msg", "reference-transaction", "post-commit")
	switch {
	case err != nil:
		return "", err
	case hooks.Unreachable != "":
		why := fmt.Sprintf("git's hooks are at %s, which is missing or outside the jail; the user can grant it with NULLRAY_SANDBOX_EXTRA_RO, or commit", hooks.Unreachable)
		k.Refused(outer.Tool.Name, "", why)
		return "", errors.New("nothing was committed: " + why)
	case len(hooks.Names) == 0:
		return "", commit(ctx, repo)
	}
	names := strings.Join(hooks.Names, ", ")
	shell, err := k.FindTool("run_shell")
	if err != nil {
		return "", fmt.Errorf("nothing was committed, as the repository's hooks (%s) cannot run: %w", names, err)
	}
	var output excerpt.Writer
	tool := *shell
	tool.Run = func(ctx context.Context, _ agent.Call) agent.Result {
		limited, cancel := context.WithTimeout(ctx, hookTimeout)
		defer cancel()
		err = commit(limited, repo.Running(hooks, &output))
		if err != nil && limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("the hooks were still running after %s; see with vcs_log whether the commit was made", hookTimeout)
		}
		return agent.Result{}
	}
	args, _ := json.Marshal(map[string]string{"command": "git commit # runs the hooks " + names})
	if answer := k.RunPermitted(ctx, agent.Call{ID: outer.ID, Tool: &tool, Args: args}); answer.Failed {
		return "", fmt.Errorf("nothing was committed, as the repository's hooks (%s) are commands, and those were %s", names, answer.Text)
	}
	return strings.TrimSpace("the repository's hooks: " + names + "\n" + output.Take()), err
}

// skippedHooks tells the user which hooks git would have run for what a tool has just
// done, and gives the same as a line for the model.
func (k kit) skippedHooks(ctx context.Context, repo git.Repo, call agent.Call, events ...string) string {
	hooks, _ := repo.Hooks(ctx, cmp.Or(k.RepositoryTop, k.Workspace), append(events, "reference-transaction")...)
	names := cmp.Or(hooks.Unreachable, strings.Join(hooks.Names, ", "))
	if names == "" {
		return ""
	}
	note := fmt.Sprintf("%s did not run the repository's hooks: %s", call.Tool.Name, names)
	k.Notice("%s", note)
	return "\n[" + note + "]"
}
