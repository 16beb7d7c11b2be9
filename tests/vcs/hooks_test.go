package vcs

import (
	"os"
	"path/filepath"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestHooksAreAskedForAsACommandIs(t *testing.T) {
	t.Parallel()
	commit := scripted.Use("vcs_commit", `{"message":"first"}`)
	model := scripted.New(t, commit, scripted.Say("refused"), commit, scripted.Say("finished"))
	home := model.NewHome(t)
	asUser(home, `git init -q; git config user.name U; git config user.email u@example.com
		mkdir -p .git/hooks; printf '#!/bin/sh\ntouch ran\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; touch a`)
	term := terminal.Start(t, home.Command())
	term.Idle()
	for _, turn := range []struct{ answer, reply string }{{"n", "refused"}, {"y", "finished"}} {
		term.Complete("commit", turn.reply, turn.answer)
		if _, err := os.Stat(filepath.Join(home.Workspace, "ran")); (err == nil) != (turn.answer == "y") {
			t.Errorf("after %s, the hook's file: %v", turn.answer, err)
		}
	}
	term.Expect("git commit # runs the hooks pre-commit")
}
