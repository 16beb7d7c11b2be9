package vcs

import (
	"context"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/git"
	"nullray/jail/cell"
)

// WarnUnsigned tells a user who signs their commits, once, after a call that may have made one.
// A subagent's commits are not brought back.
func (r *Repository) WarnUnsigned(ctx context.Context, call agent.Call, result agent.Result) {
	if !r.present || r.Parent != nil || result.Failed || !r.mayHaveCommitted(call) {
		return
	}
	if r.signsChecked.CompareAndSwap(false, true) && r.wantsSignatures(ctx) {
		r.Notice("%s", cell.UnsignedNote)
	}
}

func (k kit) mayHaveCommitted(call agent.Call) bool {
	switch call.Tool.Name {
	case "vcs_commit":
		return true
	case "vcs_pull":
		args, _ := agent.Decode[remoteArgs](call.Args)
		return args.Rebase
	case "run_shell":
		_, rest, _ := strings.Cut(call.Subject(), "git ")
		return strings.Contains(rest, "commit") && k.Sandbox.Keeps("S2") // else it may reach the user's key
	}
	return false
}

// wantsSignatures reads the files alone, past the override that our own git has. The
// user's global setting reaches a cell as nullray.gpgsign.
func (k kit) wantsSignatures(ctx context.Context) bool {
	repo, err := git.Open(ctx, k.Cell(), "")
	if err != nil {
		return false
	}
	values, _ := repo.With("GIT_CONFIG_COUNT=0").Line(ctx, "config", "--type=bool", "--get-regexp", `^(commit|nullray)\.gpgsign$`)
	return strings.HasSuffix(values, " true")
}
