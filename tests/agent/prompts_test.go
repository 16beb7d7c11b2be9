package agent_test

import (
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

type repl struct{ *terminal.Terminal }

func (u user) sitDown(args ...string) repl { return repl{terminal.Start(u.T, u.Command(args...))} }

func (r repl) enter(line, result string) { r.Prompt(line, result) }

func TestOnceAlwaysAndNo(t *testing.T) {
	u := newUser(t, shell("echo 1 >> once"), shell("touch refused # \x1b[2K"), shell("touch always"), shell("touch always"), say("finished"))
	term := u.sitDown("do it")
	term.Expect("Allow run_shell?")
	term.Answer("/allow")
	term.Expect(`touch refused # \x1b[2K`)
	term.Answer("n use make")
	term.Expect("always in this project: Bash(touch always)")
	term.Answer("a")
	term.Expect("finished")
	u.has("once always", "refused "+projectSettings)
	contains(t, u.last().History(), "the user said no: use make")

	u.model.Queue(shell("touch always"), say("ok"))
	u.edit("silentDeny", "--print-strict").exits(0)
	u.run("-P", "/perms forget Bash(touch always)").exits(0)
	contains(t, u.run("-P", "/perms").stdout, "no rules")
}

func TestACallOverTheGateRunsOnTheUsersYes(t *testing.T) {
	u := newUser(t, write("a"), say("finished"))
	term := u.sitDown("--gate", "0", "do it")
	term.Expect("over gate 0")
	term.Expect("+new")
	term.Answer("y")
	term.Expect("finished")
	u.has("a", "")
}

func TestSurveyAsksBeforeEachRead(t *testing.T) {
	read := func(path string) scripted.Call {
		return scripted.Call{Name: "read_file", Arguments: `{"path":"` + path + `"}`}
	}
	u := newUser(t, scripted.Reply{Calls: []scripted.Call{read("a"), read("b")}}, say("finished"))
	u.Write("a", "some content")
	u.Write("b", "some content")
	term := u.sitDown("--perms", "survey", "do it")
	term.Answer("y")
	term.Answer("n")
	term.Expect("finished")
	if told := u.last().News(); strings.Count(told, "some content") != 1 || strings.Count(told, "the user said no") != 1 {
		t.Errorf("the model was told: %s", told)
	}
}

func TestCtrlCAtAPromptRunsNothingAndTheConversationGoesOn(t *testing.T) {
	u := newUser(t, shell("touch a"), say("finished"))
	term := u.sitDown("do it")
	term.Expect("yes, once")
	term.Send(terminal.CtrlC)
	term.enter("never mind", "finished")
	u.has("", "a")
}

func TestTheSupervisorAsksForTrust(t *testing.T) {
	u := newUser(t, shell("touch a"), say("finished"))
	u.Write(projectSettings, `{"permissions": {"allow": ["Bash(touch:*)"]}}`)
	term := u.sitDown()
	term.Expect("is not trusted")
	term.enter("/trust", "[y/N]")
	term.Expect("Bash(touch:*)")
	term.Line("")
	term.Expect("settings.json: not trusted")
	term.Idle()
	term.Line("/trust")
	term.Until("a second question", func() bool { return strings.Count(term.Text(), "[y/N]") == 2 })
	term.Line("y")
	term.Expect("settings.json: trusted")
	term.enter("do it", "finished")
	u.has("a", "")
}

func TestDialsRetryAndContinue(t *testing.T) {
	u := newUser(t, scripted.Fail(400, "try later"), say("first answer"), say("second answer"), shell("touch a"), say("finished"))
	term := u.sitDown()
	term.enter("/ask why", "try later")
	term.enter("/continue", "first answer")
	term.enter("/retry", "second answer")
	if last := u.last(); last.History() != "why" || !strings.Contains(last.System, "ask mode") {
		t.Errorf("the retry sent %s", last.Body)
	}
	term.enter("/mode agent", "mode edit: ")
	term.enter("/permissions fullAccess", "perms yolo; gate 3")
	term.enter("/gate shell", "gate 2: ")
	term.enter("/gate 7", "use one of")
	term.enter("/deny ls", "write Bash(ls:*)")
	term.enter("/continue", "finished")
	term.enter("/usage", "requests  4")
	term.enter("/tools", "glob_files")
	u.has("a", "")
}
