package vcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/jail/forge"
	"nullray/jail/protocol"
	"nullray/jail/wire"
)

// Pulls are the pull requests of a run. Autonomous mode app.Finds it; it is nil without
// the networked tools. No two of its tools run side by side.
type Pulls struct {
	kit
	opened *place
	// due is set from a push or the opening of a pull request until TakeDue.
	due    bool
	pushed map[string]string // each branch's last commit
	told   map[string]bool   // the remarks that the model has seen
}

type createArgs struct {
	Title, Body, Base, Remote string
	Draft                     bool
}

func (p *Pulls) create() agent.Tool {
	return define(p.kit, agent.Tool{
		Name: "vcs_pr_create", Gate: agent.GateShell,
		Description: "Open a GitHub pull request from the current branch, after vcs_push. base is the default branch unless given; remote is where it is opened.",
		Schema: `{"type":"object","properties":{"title":{"type":"string"},"body":{"type":"string"},"base":{"type":"string"},` +
			`"remote":{"type":"string"},"draft":{"type":"boolean"}},"required":["title"]}`,
	}, func(ctx context.Context, repo git.Repo, args createArgs, _ agent.Call) (string, error) {
		if strings.TrimSpace(args.Title) == "" {
			return "", errors.New("the argument title is missing")
		}
		branch, from, err := p.pushedBranch(ctx, repo)
		if err != nil {
			return "", err
		}
		if commitOf(ctx, repo, tracking(from, branch)) != commitOf(ctx, repo, "HEAD") {
			return "", fmt.Errorf("%s is not pushed as it is now; call vcs_push first", branch)
		}
		request := protocol.PullRequest{Remote: cmp.Or(args.Remote, from), Base: args.Base, HeadRemote: from, Head: branch, Title: args.Title, Body: args.Body, Draft: args.Draft}
		opened, err := p.open(ctx, request)
		if err != nil {
			return "", err
		}
		p.opened, p.due = &place{request.Remote, opened.Number}, true
		p.Notice("opened %s", opened.URL)
		return fmt.Sprintf("opened pull request #%d: %s", opened.Number, opened.URL), nil
	})
}

func (p *Pulls) open(ctx context.Context, request protocol.PullRequest) (opened pull, err error) {
	if request.Base == "" {
		type repository struct {
			Default string `json:"default_branch"`
		}
		pages, err := readPages[repository](ctx, p.kit, protocol.ReadRequest{Remote: request.Remote, Resource: forge.Repository})
		if err != nil {
			return opened, err
		}
		request.Base = pages[0].Default
	}
	reply, err := protocol.OpenPull.Call(ctx, p.Supervisor, request)
	if err == nil {
		err = json.Unmarshal(reply, &opened)
	}
	return opened, err
}

// pushedBranch gives the current branch, and the remote that has it: the usual one, or else a fork.
func (p *Pulls) pushedBranch(ctx context.Context, repo git.Repo) (branch, remote string, err error) {
	branch, err = currentBranch(ctx, repo)
	if err != nil {
		return "", "", err
	}
	usual := p.remoteFor(ctx, repo, "", branch)
	names, err := protocol.ListRemotes.Call(ctx, p.Supervisor, wire.None{})
	for _, name := range append([]string{usual}, names...) {
		if commitOf(ctx, repo, tracking(name, branch)) != "" {
			return branch, name, err
		}
	}
	return branch, usual, err
}

type pullArgs struct {
	Number  agent.Number
	Remote  string
	Timeout agent.Number `json:"timeout_s"`
}

const pullProperties = `"number":{"type":"integer"},"remote":{"type":"string"}`

// onPull defines a tool for one pull request: the one named, else this run's, else the current branch's.
func (p *Pulls) onPull(tool agent.Tool, run func(context.Context, place, pullArgs) (string, error)) agent.Tool {
	tool.Gate, tool.Schema = agent.GateShell, cmp.Or(tool.Schema, `{"type":"object","properties":{`+pullProperties+`}}`)
	return define(p.kit, tool, func(ctx context.Context, repo git.Repo, args pullArgs, _ agent.Call) (string, error) {
		if p.opened != nil && args.Remote == "" {
			return run(ctx, place{p.opened.remote, cmp.Or(int(args.Number), p.opened.number)}, args)
		}
		if args.Number != 0 {
			return run(ctx, place{p.remoteFor(ctx, repo, args.Remote, ""), int(args.Number)}, args)
		}
		branch, from, err := p.pushedBranch(ctx, repo)
		if err != nil {
			return "", err
		}
		remote := cmp.Or(args.Remote, from)
		pages, err := readPages[[]pull](ctx, p.kit, protocol.ReadRequest{Remote: remote, Resource: forge.PullsOf, ID: branch, HeadRemote: from})
		if found := slices.Concat(pages...); len(found) > 0 {
			return run(ctx, place{remote, found[0].Number}, args)
		}
		return "", cmp.Or(err, fmt.Errorf("%s has no open pull request on %s; give a number, or open one with vcs_pr_create", branch, remote))
	})
}

func (pr pull) headline() string {
	state := pr.State
	if pr.Merged {
		state = "merged"
	}
	return fmt.Sprintf("pull request #%d (%s, %s into %s) %s", pr.Number, state, pr.Head.Ref, pr.Base.Ref, pr.URL)
}

func (p *Pulls) view() agent.Tool {
	return p.onPull(agent.Tool{Name: "vcs_pr_view", Description: "Show a pull request, by default the current branch's, with its reviews and comments."},
		func(ctx context.Context, at place, _ pullArgs) (string, error) {
			pr, err := p.readPull(ctx, at)
			if err != nil {
				return "", err
			}
			remarks, err := p.readRemarks(ctx, at)
			return pr.headline() + quote(pr.Title+"\n\n"+pr.Body) + p.tell(remarks), err
		})
}

func (p *Pulls) checks() agent.Tool {
	return p.onPull(agent.Tool{Name: "vcs_pr_checks", Description: "Show a pull request's checks, and why any failed."},
		func(ctx context.Context, at place, _ pullArgs) (string, error) {
			pr, err := p.readPull(ctx, at)
			if err != nil {
				return "", err
			}
			checks, err := p.readChecks(ctx, at, pr.Head.SHA)
			return pr.headline() + "\n" + p.describeChecks(ctx, at, checks), err
		})
}

func (p *Pulls) watch() agent.Tool {
	return p.onPull(agent.Tool{
		Name: "vcs_pr_watch", Description: "Wait until a pull request's checks have finished or it has new comments; 30 minutes at most.",
		Schema: `{"type":"object","properties":{` + pullProperties + `,"timeout_s":{"type":"integer"}}}`,
	}, func(ctx context.Context, at place, args pullArgs) (string, error) {
		limit := maxWatch
		if args.Timeout > 0 && args.Timeout < agent.Number(maxWatch/time.Second) {
			limit = time.Duration(args.Timeout) * time.Second
		}
		news, err := p.await(ctx, at, limit)
		return news.Text, err
	})
}

func (r remark) key() string { return fmt.Sprint(r.source, r.ID) }

// tell gives remarks as the model may see them, and notes that it has.
func (p *Pulls) tell(remarks []remark) (text string) {
	withheld := 0
	for _, r := range remarks {
		p.told[r.key()] = true
		if r.trusted() {
			text += "\n" + r.String()
		} else {
			withheld++
		}
	}
	if withheld > 0 {
		text += fmt.Sprintf("\n[not shown: %d from people who are not collaborators]", withheld)
	}
	return text
}
