package identity

import (
	"slices"
	"strings"
	"testing"

	"nullray/profiles"
	"nullray/sandbox/gitconfig"
)

const (
	hash   = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	people = "author A <a@example.com> 1 +0000\ncommitter C <c@example.com> 1 -0130\n"
	commit = "tree " + hash + "\nparent " + hash + "\n" + people + "\nsubject\n"
)

func TestOnlyACommitIsSignable(t *testing.T) {
	with := func(header string) string { return strings.Replace(commit, people, people+header, 1) }
	for text, want := range map[string]bool{
		commit: true, with("encoding ISO-8859-1\n") + "\xe9": true, with("mergetag object " + hash + "\n type commit\n \n text\n"): true,
		"": false, "I owe you\n": false, "\n" + commit: false, commit + "\x00": false, with("gpgsig x\n"): false, with(people): false,
		"tree " + hash + "\n\n" + people: false, strings.Replace(commit, hash, "abc", 1): false, commit + strings.Repeat("x", maxCommit): false,
	} {
		if got, err := Signable([]byte(text)); got != want || (err == nil) != want {
			t.Errorf("%.200q: %v, %v", text, got, err)
		}
	}
}

func FuzzSignable(f *testing.F) {
	f.Add([]byte(commit))
	f.Fuzz(func(t *testing.T, text []byte) {
		header, _, hasMessage := strings.Cut(string(text), "\n\n")
		ok, _ := Signable(text)
		if ok && (!hasMessage || !strings.HasPrefix(header, "tree ") || strings.Count(header, "\ncommitter ") != 1 || strings.Contains(header, "\ngpgsig")) {
			t.Errorf("%q would be signed", text)
		}
	})
}

func TestTheSignerIsTheOneThatGitWouldUse(t *testing.T) {
	for text, want := range map[string][3]string{
		"[user]\nname=A\nemail=a@example.com":                                          {"gpg", "A <a@example.com>", ""},
		"[gpg]\nprogram=gpg2\n[gpg \"ssh\"]\nprogram=other\n[user]\nsigningkey=AB12":   {"gpg2", "AB12", ""},
		"[gpg]\nformat=ssh\nprogram=gpg2\n[user]\nsigningkey=~/.ssh/k.pub":             {"ssh-keygen", "/h/.ssh/k.pub", ""},
		"[gpg]\nformat=ssh\n[gpg \"ssh\"]\nprogram=~/s\n[user]\nsigningkey=key::ecdsa": {"/h/s", "", "ecdsa"},
	} {
		user, _ := gitconfig.Parse(text)
		id := signerIn(user, "/h")
		if got := [3]string{id.Program, id.Key, id.PublicKey}; got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestSSHKeepsNoProgram(t *testing.T) {
	host := SSH(profiles.SSHQuestion{Alias: "work", Home: "/h", Printed: "user git\nhostname example.com\nport 2222\nproxycommand planted\n" +
		"localcommand planted\npkcs11provider planted\nforwardagent yes\nidentityfile ~/.ssh/%n key\nidentityfile relative\nuserknownhostsfile /a b/1 /2\n"})
	files := []string{"/h/.ssh/work key", "/h/.ssh/work key.pub", "/h/.ssh/work key-cert.pub", "/a b/1", "/2"}
	if host.HostPort != "example.com:2222" || !host.Proxied || host.Agent != "$SSH_AUTH_SOCK" || !slices.Equal(host.Files, files) ||
		strings.Contains(host.Config, "planted") || strings.Contains(host.Config, "forward") {
		t.Errorf("%+v", host)
	}
}
