package agent_test

import (
	"strings"
	"testing"
)

func TestAReadRuleThatIsSavedInMidRunBindsCommands(t *testing.T) {
	search := shell("grep -r Smith . > found 2>&1; cat found; rm found")
	u := newUser(t, search, say("first answer"), search, say("second answer"), search, say("third answer"))
	u.Write("customers/a", "Smith-7")
	term := u.sitDown("--perms", "yolo")
	for _, step := range []struct {
		command, reply, answer string
		shows                  bool
	}{
		{"/gate 3", "gate 3", "first answer", true},
		{"/deny Read(customers/)", "saved for this project", "second answer", false},
		{"/perms forget Read(customers/)", "forgot", "third answer", true},
	} {
		term.enter(step.command, step.reply)
		term.enter("search", step.answer)
		if news := u.last().News(); strings.Contains(news, "Smith-7") != step.shows {
			t.Errorf("after %s the model was told:\n%s", step.command, news)
		}
	}
}
