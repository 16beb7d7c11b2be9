package vcs

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

type remoteArgs struct {
	Remote, Branch string
	Force, Rebase  bool
}

// remoteFor is chooseRemote for a call that is about to reach it.
func (k kit) remoteFor(ctx context.Context, repo git.Repo, named, branch string) string {
	if !setting.VCSNetwork.In(k.Settings()) {
		// A remote that a command has just added exists outside the jail only once the user has kept it.
		_, _ = protocol.OfferGitChanges.Call(ctx, k.Supervisor, wire.None{})
	}
	return k.chooseRemote(ctx, repo, named, branch)
}

// chooseRemote is the remote that was named, else the branch's own, else the only one, else origin.
func (k kit) chooseRemote(ctx context.Context, repo git.Repo, named, branch string) string {
	if named != "" {
		return named
	}
	names, _ := protocol.ListRemotes.Call(ctx, k.Supervisor, wire.None{})
	if own, _ := repo.Line(ctx, "config", "--get", "branch."+branch+".remote"); slices.Contains(names, own) {
		return own
	}
	if len(names) == 1 {
		return names[0]
	}
	return "origin"
}

func tracking(remote, branch string) string { return "refs/remotes/" + remote + "/" + branch }

// shallowEnds lists the commits whose parents a shallow clone lacks.
func shallowEnds(ctx context.Context, repo git.Repo) ([]string, error) {
	if shallow, err := repo.Line(ctx, "rev-parse", "--is-shallow-repository"); shallow != "true" {
		return nil, err
	}
	roots, err := repo.Output(ctx, "rev-list", "--all", "--max-parents=0")
	var ends []string
	for root := range strings.FieldsSeq(roots) {
		commit, _ := repo.Output(ctx, "cat-file", "commit", root)
		if header, _, _ := strings.Cut(commit, "\n\n"); strings.Contains(header, "\nparent ") {
			ends = append(ends, root)
		}
	}
	return ends, err
}

func (p *Pulls) push() agent.Tool {
	return define(p.kit, agent.Tool{
		Name: "vcs_push", Gate: agent.GateShell,
		Description: "Push a branch, by default the current one, to the branch of the same name on a remote.",
		Schema:      `{"type":"object","properties":{"remote":{"type":"string"},"branch":{"type":"string"},"force":{"type":"boolean"}}}`,
		Touches: func(raw json.RawMessage) (action agent.Action, err error) {
			args, err := agent.Decode[remoteArgs](raw)
			if args.Force {
				action.Destroys = "it overwrites history on the remote"
			}
			action.Describe = func(ctx context.Context) string { return p.describePush(ctx, args) }
			return action, err
		},
	}, func(ctx context.Context, repo git.Repo, args remoteArgs, call agent.Call) (said string, err error) {
		if args.Branch == "" {
			args.Branch, err = currentBranch(ctx, repo)
			if err != nil {
				return "", err
			}
		}
		signing := p.sign(ctx, repo, args.Branch, "--max-count=1000")
		request := protocol.PushRequest{Remote: p.remoteFor(ctx, repo, args.Remote, args.Branch), Branch: args.Branch, Force: args.Force}
		request.Commit = commitOf(ctx, repo, "refs/heads/"+args.Branch)
		if request.Commit == "" {
			return "", fmt.Errorf("there is no branch %q with a commit", args.Branch)
		}
		request.Expected = commitOf(ctx, repo, tracking(request.Remote, args.Branch))
		request.Shallow, err = shallowEnds(ctx, repo)
		if err != nil {
			return "", err
		}
		said, err = protocol.Push.Call(ctx, p.Supervisor, request)
		if err != nil {
			return "", fmt.Errorf("%w%s", err, signing)
		}
		p.pushed[args.Branch], p.due = request.Commit, true
		said = fmt.Sprintf("pushed %s to %s\n%s", args.Branch, request.Remote, strings.ReplaceAll(said, request.Commit+" ->", args.Branch+" ->"))
		if err := repo.Run(ctx, nil, nil, "update-ref", "-m", "update by push", tracking(request.Remote, args.Branch), request.Commit); err != nil {
			said += "\n" + err.Error()
		}
		if upstream, _ := repo.Line(ctx, "config", "--get", "branch."+args.Branch+".merge"); upstream == "" {
			_ = repo.Run(ctx, nil, nil, "branch", "--set-upstream-to", tracking(request.Remote, args.Branch), "--", args.Branch) // the push has succeeded
		}
		return said + signing + p.skippedHooks(ctx, repo, call, "pre-push"), nil
	})
}

// describePush names the branch, the remote and the commits that it is not known to have.
// It gives "" for a push that cannot be made.
func (k kit) describePush(ctx context.Context, args remoteArgs) string {
	const most = 20
	repo, err := git.Open(ctx, k.Cell(), "")
	if err == nil && args.Branch == "" {
		args.Branch, err = currentBranch(ctx, repo)
	}
	if err != nil {
		return ""
	}
	remote := k.chooseRemote(ctx, repo, args.Remote, args.Branch)
	listed, err := repo.Output(ctx, "rev-list", "--oneline", fmt.Sprint("--max-count=", most+1), "refs/heads/"+args.Branch, "--not", "--remotes="+remote, "--")
	if err != nil {
		return ""
	}
	commits := slices.Collect(strings.Lines(listed))
	if len(commits) > most {
		commits[most] = "and more"
	}
	verb := "push"
	if args.Force {
		verb = "force-push"
	}
	return readable(strings.TrimSpace(fmt.Sprintf("%s %s to %s\n%s", verb, args.Branch, remote, strings.Join(commits, ""))))
}

// download brings a remote's branch, or all of them, into refs/remotes, and says which moved.
func (k kit) download(ctx context.Context, repo git.Repo, remote, branch string) (string, error) {
	listed, err := repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes")
	if err != nil {
		return "", err
	}
	known := map[string]string{}
	for line := range strings.Lines(listed) {
		commit, ref, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		known[ref] = commit
	}
	request := protocol.FetchRequest{Remote: remote, Branch: branch, Have: slices.Compact(slices.Sorted(maps.Values(known)))}
	request.Shallow, err = shallowEnds(ctx, repo)
	if err != nil {
		return "", err
	}
	branches, err := k.fetchPack(ctx, repo, request)
	if err != nil {
		return "", err
	}
	var updates, moved strings.Builder
	for _, name := range slices.Sorted(maps.Keys(branches)) {
		if ref := tracking(remote, name); known[ref] != branches[name] && name != "HEAD" {
			fmt.Fprintf(&updates, "update %s %s\n", ref, branches[name])
			fmt.Fprintf(&moved, "%s/%s is now at %.12s\n", remote, name, branches[name])
		}
	}
	err = repo.Run(ctx, strings.NewReader(updates.String()), nil, "update-ref", "-m", "fetch", "--stdin")
	return cmp.Or(moved.String(), "nothing new on "+remote+"\n"), err
}

// fetchPack stores the commits as they arrive, and gives the remote's branches.
func (k kit) fetchPack(ctx context.Context, repo git.Repo, request protocol.FetchRequest) (map[string]string, error) {
	source, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stored := make(chan error, 1)
	go func() {
		defer source.Close()
		pack := bufio.NewReader(source)
		if _, err := pack.Peek(1); err != nil { // nothing is new
			stored <- nil
			return
		}
		stored <- repo.Run(ctx, pack, nil, "index-pack", "--stdin")
	}()
	branches, err := protocol.Fetch.CallWith(ctx, k.Supervisor, request, wire.Files{sink})
	_ = sink.Close()
	return branches, errors.Join(<-stored, err)
}

func (k kit) fetch() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_fetch", Gate: agent.GateShell,
		Description: "Fetch a remote's branches, or one of them, to REMOTE/BRANCH.",
		Schema:      `{"type":"object","properties":{"remote":{"type":"string"},"branch":{"type":"string"}}}`,
	}, func(ctx context.Context, repo git.Repo, args remoteArgs, _ agent.Call) (string, error) {
		current, _ := currentBranch(ctx, repo)
		return k.download(ctx, repo, k.remoteFor(ctx, repo, args.Remote, current), args.Branch)
	})
}

func (k kit) pull() agent.Tool {
	return define(k, agent.Tool{
		Name: "vcs_pull", Gate: agent.GateShell,
		Description: "Fetch a remote branch, by default the current one's, and fast-forward to it; with rebase, replay the local commits on it.",
		Schema:      `{"type":"object","properties":{"remote":{"type":"string"},"branch":{"type":"string"},"rebase":{"type":"boolean"}}}`,
	}, func(ctx context.Context, repo git.Repo, args remoteArgs, call agent.Call) (string, error) {
		current, err := currentBranch(ctx, repo)
		if err != nil {
			return "", err
		}
		upstream, _ := repo.Line(ctx, "config", "--get", "branch."+current+".merge")
		remote, branch := k.remoteFor(ctx, repo, args.Remote, current), cmp.Or(args.Branch, strings.TrimPrefix(upstream, "refs/heads/"), current)
		if _, err := k.download(ctx, repo, remote, branch); err != nil {
			return "", err
		}
		target := tracking(remote, branch)
		if err := refuseFilteredUpTo(ctx, repo, target); err != nil {
			return "", fmt.Errorf("%s/%s was fetched, but %w", remote, branch, err)
		}
		if args.Rebase {
			said, err := rebase(ctx, repo, target)
			if err != nil {
				return "", err
			}
			return said + k.skippedHooks(ctx, repo, call, "pre-rebase", "post-checkout", "post-rewrite"), nil
		}
		said, err := show(ctx, repo, "merge", "--ff-only", "--no-overwrite-ignore", target)
		if err != nil {
			return "", fmt.Errorf("%w\nif the branches have diverged, pass rebase, or merge %s/%s in run_shell", err, remote, branch)
		}
		return said + k.skippedHooks(ctx, repo, call, "post-merge"), nil
	})
}

// rebase leaves the branch as it was if there is a conflict.
func rebase(ctx context.Context, repo git.Repo, onto string) (string, error) {
	said, err := show(ctx, repo, "rebase", "--no-autostash", onto)
	if err == nil {
		return "rebased on " + strings.TrimPrefix(onto, "refs/remotes/"), nil
	}
	// With HEAD still on its branch this one never began, and --abort would end an older one of the user's.
	ctx = context.WithoutCancel(ctx)
	if _, detached := currentBranch(ctx, repo); detached != nil && repo.Run(ctx, nil, nil, "rebase", "--abort") == nil {
		return "", errors.New(said + "\nthe rebase was undone; to resolve the conflicts, rebase in run_shell")
	}
	return "", err
}
