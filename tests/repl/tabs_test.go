package repl

import (
	"os"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestTabsKeepConversationsApartAndComeBack(t *testing.T) {
	u := newUser(t, scripted.Say("red apples"), scripted.Say("green pears"), scripted.Say("more apples"), scripted.Say("elsewhere"))
	term := u.start("--session", "apples")
	say(term, "first", "red apples")
	say(term, "/tab new fruit", "tab 2/2")
	say(term, "second", "green pears")
	lacks(t, u.model.Requests()[1].History(), "first")
	say(term, "/name pears", "pears\n")
	say(term, "/tab 9", "neither a tab nor a session")
	say(term, "/tab 1", "* 1  apples  first\n  2  pears   second")
	term.Send(terminal.CtrlD)
	equal(t, term.Wait(), 0)
	saved, _ := os.ReadFile(u.config("open_tabs"))
	equal(t, string(saved), "0\napples\npears\n")

	term = u.start()
	has(t, term.Text(), "> first\n\nred apples", "tab 1/2")
	say(term, "third", "more apples")
	has(t, u.model.Requests()[2].History(), "red apples")
	term.Send("\x1b[19~")
	term.Expect("green pears")
	term.Idle()
	term.Send(terminal.CtrlD)
	equal(t, term.Wait(), 0)

	u.Workspace += "/other"
	u.Write("a.txt", "")
	term = u.start()
	say(term, "fourth", "elsewhere")
	equal(t, strings.TrimSpace(u.model.Requests()[3].History()), "fourth")
	say(term, "/tab pears", "green pears")
	say(term, "/tab close", "tab 1/2")
}

func TestTabsFileAsPeopleSaveIt(t *testing.T) {
	u := newUser(t, oks(2)...)
	for _, name := range []string{"one", "two"} {
		equal(t, u.Command("--print", "--session", name, "said in "+name).Run(), nil)
	}
	u.Write(u.config("open_tabs"), "\ufeff 2 \r\ngone\r\n\r\none\r\ntwo \r\n")
	has(t, u.start().Text(), "said in two", "tab 2/2")
	u.Write(u.config("open_tabs"), "one\ntwo\n")
	has(t, u.start().Raw(), "open_tabs: line 1")
	say(u.start("--ephemeral"), "/tab new", "this run saves none")
}
