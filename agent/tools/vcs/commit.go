package vcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/profiles/setting"
)

type commitArgs struct {
	Message string
	Paths   []string
}

func (k kit) commit() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_commit", Gate: agent.GateWrite,
		Description: "Stage and commit the given paths, or with none every change, new files too.",
		Schema:      `{"type":"object","properties":{"message":{"type":"string"},"paths":{"type":"array","items":{"type":"string"}}},"required":["message"]}`,
	}, func(ctx context.Context, repo git.Repo, args commitArgs, call agent.Call) (string, error) {
		message := strings.TrimSpace(args.Message)
		if message == "" {
			return "", errors.New("the argument message is missing")
		}
		if len(args.Paths) == 0 && k.RepositoryTop != "" {
			args.Paths = []string{"."} // what has changed elsewhere is the user's work
		}
		stamp, stamped := k.provenance()
		if stamped {
			message = stamp.addTrailers(message)
		}
		fromHooks, err := k.withCommitHooks(ctx, repo, call, func(ctx context.Context, committer git.Repo) error {
			literal := repo.With("GIT_LITERAL_PATHSPECS=1")
			paths, err := k.withoutDenied(ctx, literal, args.Paths)
			if err != nil {
				return err
			}
			return commit(ctx, literal, committer, message, paths)
		})
		if err != nil {
			return "", fmt.Errorf("%w\n%s", err, fromHooks)
		}
		branch, _ := currentBranch(ctx, repo)
		signing := k.sign(ctx, repo, branch, k.sinceStart())
		if stamped {
			note, _ := json.Marshal(stamp)
			if err := repo.Run(ctx, bytes.NewReader(note), nil, "notes", "--ref=ai-provenance", "add", "--force", "--file=-", "HEAD"); err != nil {
				return "", fmt.Errorf("committed, but without the provenance note: %w", err)
			}
		}
		summary, err := show(ctx, repo, "show", "--no-notes", "--stat", "--format=committed %h%d %s", "HEAD")
		return strings.TrimSpace(summary + signing + "\n" + fromHooks), err
	})
}

// withoutDenied names the changed files one by one, if git would otherwise have to read one that a deny rule covers.
func (k kit) withoutDenied(ctx context.Context, repo git.Repo, paths []string) ([]string, error) {
	rules := k.Denied()
	if len(rules) == 0 {
		return paths, nil
	}
	isDenied := func(name string) bool { return rules.Match(filepath.Join(k.Workspace, name)) != "" }
	list := func(args ...string) ([]string, error) {
		names, err := repo.Output(ctx, slices.Concat(args, []string{"-z", "--"}, paths)...)
		return git.Fields(names), err
	}
	read, err := list("ls-files", filesRead(paths))
	if err != nil || !slices.ContainsFunc(read, isDenied) {
		return paths, err
	}
	changed, diffErr := list("diff", "--name-only", "--relative", "--no-renames", "HEAD")
	untracked, listErr := list("ls-files", "--others", "--exclude-standard")
	changed = slices.DeleteFunc(append(changed, untracked...), isDenied)
	err = cmp.Or(diffErr, listErr)
	if err == nil && len(changed) == 0 {
		err = errors.New("nothing to commit, but for what a deny rule covers")
	}
	return changed, err
}

// filesRead is the option by which ls-files lists the tracked files that a commit reads.
func filesRead(paths []string) string {
	if len(paths) > 0 {
		return "--cached" // a commit of some paths reads every file under them anew, changed or not
	}
	return "--modified"
}

// commit leaves the staging to git commit, which keeps the user's index as it was if a hook blocks it.
func commit(ctx context.Context, repo, committer git.Repo, message string, paths []string) error {
	if err := refuseUnfit(ctx, repo, paths); err != nil {
		return err
	}
	untracked, err := repo.Output(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, paths...)...)
	if err != nil {
		return err
	}
	onUntracked := func(ctx context.Context, args ...string) error {
		if untracked == "" {
			return nil
		}
		return repo.Run(ctx, strings.NewReader(untracked), nil, append(args, "--force", "--pathspec-from-file=-", "--pathspec-file-nul")...)
	}
	if err := onUntracked(ctx, "add", "--intent-to-add"); err != nil {
		return err
	}
	args := []string{"commit", "--quiet", "--cleanup=whitespace", "--file=-"}
	if len(paths) == 0 {
		args = append(args, "--all")
	}
	for _, path := range paths {
		args = append(args, ":(literal)"+path) // a hook's own git would inherit GIT_LITERAL_PATHSPECS
	}
	head := commitOf(ctx, repo, "HEAD")
	var said strings.Builder
	err = committer.Run(ctx, strings.NewReader(message+"\n"), &said, args...)
	if err == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if commitOf(ctx, repo, "HEAD") == head {
		err = errors.Join(err, onUntracked(ctx, "rm", "--cached", "--quiet", "-r"))
	}
	return fmt.Errorf("%w\n%s", err, strings.TrimSpace(said.String()))
}

func refuseUnfit(ctx context.Context, repo git.Repo, paths []string) error {
	// git would take a file with conflict markers for resolved.
	if unmerged, err := repo.Output(ctx, "diff", "--name-only", "--diff-filter=U"); err != nil || unmerged != "" {
		return cmp.Or(err, fmt.Errorf("these files have conflicts; resolve them and git add them first:\n%s", unmerged))
	}
	const instead = "use git add and git commit in run_shell, which apply it, or give paths that leave such files out"
	return refuseFiltered(ctx, repo, instead, append([]string{"ls-files", "-z", filesRead(paths), "--others", "--exclude-standard", "--"}, paths...)...)
}

// stamp is a commit's provenance, as its note holds it.
type stamp struct {
	Harness string `json:"harness"`
	Model   string `json:"model"`
	Method  string `json:"method"`
	Time    string `json:"ts"`
}

func (k kit) provenance() (_ stamp, wanted bool) {
	settings, method := k.Settings(), "assisted"
	if setting.Auto.In(settings) {
		method = "autonomous"
	}
	label := func(setting setting.Setting[string], otherwise string) string {
		return strings.Join(strings.Fields(cmp.Or(setting.In(settings), otherwise)), " ")
	}
	return stamp{label(setting.ProvenanceHarness, ""), label(setting.ProvenanceModel, k.Client.Name()), label(setting.ProvenanceMethod, method),
		time.Now().UTC().Format(time.RFC3339)}, setting.Provenance.In(settings)
}

// addTrailers joins the message's own trailers, if it has some, and replaces those of
// ours that the model wrote. git's --trailer would run the repository's trailer commands.
func (s stamp) addTrailers(message string) string {
	var trailers []string
	if at := strings.LastIndex(message, "\n\n"); at >= 0 {
		if last := strings.Split(message[at+2:], "\n"); !slices.ContainsFunc(last, func(line string) bool { return trailerKey(line) == "" }) {
			message, trailers = message[:at], slices.DeleteFunc(last, func(line string) bool {
				return slices.Contains([]string{"harness", "model", "method"}, trailerKey(line))
			})
		}
	}
	return message + "\n\n" + strings.Join(append(trailers, "Harness: "+s.Harness, "Model: "+s.Model, "Method: "+s.Method), "\n")
}

func trailerKey(line string) string {
	key, _, found := strings.Cut(strings.ToLower(line), ": ")
	if !found || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return ""
	}
	return key
}

type branchArgs struct{ Name, From string }

func (k kit) branch() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_branch", Gate: agent.GateWrite,
		Description: "Switch to a git branch, making it (at from, or HEAD) if it is new. With no name, list the branches.",
		Schema:      `{"type":"object","properties":{"name":{"type":"string"},"from":{"type":"string"}}}`,
	}, func(ctx context.Context, repo git.Repo, args branchArgs, call agent.Call) (string, error) {
		if args.Name == "" {
			return show(ctx, repo, "branch", "--all", "--verbose")
		}
		if err := errors.Join(checkRevision(args.Name), checkRevision(args.From)); err != nil {
			return "", err
		}
		command := []string{"switch", "--no-overwrite-ignore", "--create", args.Name}
		target := commitOf(ctx, repo, "refs/heads/"+args.Name)
		switch {
		case target != "" && args.From == "":
			command = []string{"switch", "--no-guess", "--no-overwrite-ignore", args.Name}
		case args.From != "":
			target = commitOf(ctx, repo, args.From)
			if target == "" {
				return "", fmt.Errorf("there is no commit %q", args.From)
			}
			command = append(command, target)
		default:
			target = commitOf(ctx, repo, "refs/remotes/origin/"+args.Name)
			if target != "" {
				command = append(command, "--track", "refs/remotes/origin/"+args.Name)
			}
		}
		if target != "" {
			if err := refuseFilteredUpTo(ctx, repo, target); err != nil {
				return "", err
			}
		}
		if err := repo.Run(ctx, nil, nil, command...); err != nil {
			return "", err
		}
		return "on branch " + args.Name + k.skippedHooks(ctx, repo, call, "post-checkout"), nil
	})
}
