// Package repl drives the built binary on a pty.
package repl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// user is a home and a scripted model.
type user struct {
	*harness.Home
	model *scripted.Server
}

func newUser(t *testing.T, replies ...scripted.Reply) *user {
	t.Helper()
	t.Parallel()
	model := scripted.New(t, replies...)
	return &user{model.NewHome(t), model}
}

// start runs nullray until its first prompt. Words with an = are variables.
func (u *user) start(words ...string) *terminal.Terminal {
	u.T.Helper()
	cmd := u.Command()
	for _, word := range words {
		if strings.Contains(word, "=") {
			cmd.Env = append(cmd.Env[:len(cmd.Env):len(cmd.Env)], word)
		} else {
			cmd.Args = append(cmd.Args, word)
		}
	}
	term := terminal.Start(u.T, cmd)
	term.Idle()
	return term
}

func (u *user) config(name string) string { return filepath.Join(u.Dir, ".config/nullray", name) }

func (u *user) exists(path string) bool {
	_, err := os.Stat(filepath.Join(u.Workspace, path))
	return err == nil
}

// heard waits for the model's nth request, from 1, and gives what was new in it.
func (u *user) heard(n int) string {
	u.T.Helper()
	harness.Eventually(u.T, "the model is asked", func() bool { return len(u.model.Requests()) >= n })
	return strings.TrimSpace(u.model.Requests()[n-1].News())
}

var say = (*terminal.Terminal).Say

// send types keys and Enter, waits for the model's "ok" and the prompt, and gives what the model heard.
func (u *user) send(term *terminal.Terminal, keys string) string {
	u.T.Helper()
	answered := strings.Count(term.Text(), "\nok\n")
	term.Line(keys)
	term.Until("the reply", func() bool { return strings.Count(term.Text(), "\nok\n") > answered })
	term.Idle()
	return u.heard(len(u.model.Requests()))
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

var has, lacks = harness.Contains, harness.Lacks

func oks(n int) (replies []scripted.Reply) {
	for range n {
		replies = append(replies, scripted.Say("ok"))
	}
	return replies
}
