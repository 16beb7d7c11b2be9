package forge

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/jail/cell"
)

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"https://u:secret@GitHub.com/acme/app.git": "https://github.com/acme/app.git github.com:443 api.github.com:443",
		"git@github.com:acme/app.git":              "git@github.com:acme/app.git github.com:22 api.github.com:443",
		"ssh://git@ssh.github.com:443/acme/app":    "ssh://git@ssh.github.com:443/acme/app ssh.github.com:443 api.github.com:443",
		"https://git.example.com:8443/acme/app":    "https://git.example.com:8443/acme/app git.example.com:8443 git.example.com:8443",
		"example.com:/srv/app.git":                 "ssh://example.com/srv/app.git example.com:22 example.com:443",
		"ext::sh -c x":                             "", "/srv/app.git": "", "../app": "", "file:///srv/app": "", "git://example.com/app": "",
		"ssh://-oProxyCommand=x/app": "", "ssh://-o@example.com/app": "", "https://*.example.com/a": "", "http://169.254.0.1/a": "", "https:///a": "",
	} {
		got := ""
		if a, err := parseAddress(text); err == nil {
			got = a.forGit() + " " + a.host.String() + " " + a.apiHost().String()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("https://u:secret@example.com/a/b")
	f.Add("git@example.com:-a")
	f.Add("host#fragment:")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if _, hasPassword := a.User.Password(); err == nil && (hasPassword || a.forGit()[0] == '-' || a.host.Port == 0) {
			t.Errorf("%q gives %q", text, a.forGit())
		}
	})
}

func TestAPushMovesOneBranchAndNeverForcesMain(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"main", "Master", "x", "refs/heads/", "+", ":", "*", "/", ".", "-", " ", "\n", "@{", "^", ".lock", "é"})
	commit := strings.Repeat("a", 40)
	rapid.Check(t, func(t *rapid.T) {
		request := PushRequest{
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

func TestTheAgentGetsNeitherTheCellNorOtherPaths(t *testing.T) {
	var s Server
	if _, err := s.Policy(nil, cell.Spec{Kind: cell.VCS, Name: "origin"}); err == nil {
		t.Error("a cell was given to whoever asked")
	}
	for _, request := range []ReadRequest{{Resource: "/actions/secrets"}, {Resource: Pull, ID: "../../../user"}} {
		if _, err := s.read(t.Context(), request); err == nil || strings.Contains(err.Error(), "remote") {
			t.Errorf("%+v: %v", request, err)
		}
	}
}
