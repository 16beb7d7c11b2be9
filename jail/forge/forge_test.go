package forge

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/jail/protocol"
)

func TestAPushMovesOneBranchAndNeverForcesMain(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"main", "Master", "x", "refs/heads/", "+", ":", "*", "/", ".", "-", " ", "\n", "@{", "^", ".lock", "é"})
	commit := strings.Repeat("a", 40)
	rapid.Check(t, func(t *rapid.T) {
		request := protocol.PushRequest{
			Branch: strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "branch"), ""), Force: rapid.Bool().Draw(t, "force"),
			Commit: rapid.SampledFrom([]string{commit, commit, "", "+" + commit, strings.Repeat("0", 40)}).Draw(t, "commit"),
		}
		args, err := pushArgs(request, "URL", false)
		if err != nil {
			return
		}
		ref, isMain := "refs/heads/"+request.Branch, slices.Contains([]string{"main", "Master"}, request.Branch)
		if args[len(args)-1] != commit+":"+ref || isMain && request.Force || exec.Command("git", "check-ref-format", ref).Run() != nil {
			t.Fatalf("%q", args)
		}
	})
}

func TestTheAgentGetsNoOtherPaths(t *testing.T) {
	for _, request := range []protocol.ReadRequest{{Resource: "/actions/secrets"}, {Resource: Pull, ID: "../../../user"}, {Resource: PullsOf, ID: "../x"}} {
		if _, err := new(job).read(t.Context(), request); err == nil {
			t.Errorf("%+v was read", request)
		}
	}
}
