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

const unasked = "run confined commands without asking"

func needJail(t *testing.T, term *terminal.Terminal) {
	t.Helper()
	if !strings.Contains(term.Screen(), "jail on") {
		harness.Skip(t, "this host's jail does not keep every promise")
	}
}

func quit(t *testing.T, term *terminal.Terminal) {
	t.Helper()
	term.Send(terminal.CtrlD)
	equal(t, term.Wait(), 0)
}

// declines has the model's next command prompt, and gives the choices.
func (u *user) declines(term *terminal.Terminal, command string) (choices string) {
	u.T.Helper()
	u.model.Queue(scripted.Shell(command), scripted.Say("declined"))
	term.Press("go"+terminal.Enter, "type one")
	choices = term.Text()[strings.LastIndex(term.Text(), "? Allow"):]
	term.Answer("n")
	term.Idle()
	return choices
}

func TestOneAnswerRunsConfinedCommandsForTheRun(t *testing.T) {
	u := newUser(t, scripted.Shell("touch one"), scripted.Shell("touch two"), scripted.Shell("touch denied"), scripted.Say("finished"))
	u.Write(u.config("settings.json"), `{"permissions": {"deny": ["Bash(touch denied)"]}}`)
	term := u.start()
	needJail(t, term)
	term.Complete("go", "finished", "r")
	equal(t, [3]bool{u.exists("one"), u.exists("two"), u.exists("denied")}, [3]bool{true, true, false})
	has(t, term.Screen(), "commands run unasked")
	overGate := u.declines(term, "git reset --hard")
	has(t, overGate, "over gate 2")
	lacks(t, overGate, unasked)
	quit(t, term)
	has(t, u.declines(u.start("-c"), "touch three"), unasked)
}

func TestThatAnswerIsKeptForAProjectWhileTheJailHolds(t *testing.T) {
	u := newUser(t, scripted.Shell("true"), scripted.Say("finished"), scripted.Shell("touch later"), scripted.Say("again"))
	term := u.start()
	needJail(t, term)
	term.Complete("go", "finished", "p")
	entries, _ := os.ReadDir(u.Workspace)
	equal(t, len(entries), 0)

	later := u.start()
	later.Complete("go", "again")
	equal(t, u.exists("later"), true)
	lacks(t, u.declines(u.start("--sandbox", "off"), "touch no"), unasked)
	u.declines(u.start("--perms", "ask"), "touch no")
	later.Complete("/perms", "confined commands")
	later.Complete("/perms forget confined commands", "commands prompt again")
	u.declines(later, "touch no")
}

func TestTheProposedRuleCanBeEdited(t *testing.T) {
	u := newUser(t, scripted.Shell(".venv/bin/pytest unit -x"), scripted.Shell(".venv/bin/pytest unit -q"), scripted.Say("finished"))
	term := u.start()
	term.Press("go"+terminal.Enter, "always in this project: Bash(.venv/bin/pytest:*)")
	term.Answer("e")
	term.Expect("> .venv/bin/pytest:*")
	term.Answer("\x7f\x7f other:*")
	term.Expect("does not cover this command")
	term.Answer("e")
	term.Answer("\x7f\x7f unit:*")
	term.Expect("finished")
	term.Idle()
	term.Complete("/perms", "Bash(.venv/bin/pytest unit:*)")
	lacks(t, strings.SplitAfter(term.Text(), "> /perms")[1], "other")
	u.declines(term, ".venv/bin/pytest slow")
}

func TestAPathIsKeptForAProjectUntilItIsForgotten(t *testing.T) {
	u := newUser(t)
	notes := filepath.Join(u.Dir, "notes")
	u.Write(notes+"/a", "remember")
	read := func() string {
		out, _ := u.Command("exec", "--", "cat", notes+"/a").CombinedOutput()
		return string(out)
	}
	term := u.start()
	term.Press("/grant ro ~/notes"+terminal.Enter, "[a] always in this project")
	term.Complete("a", "kept for this project")
	has(t, read(), "remember")
	elsewhere, _ := u.Command("exec", "-w", harness.TempDir(t), "--", "cat", notes+"/a").CombinedOutput()
	lacks(t, string(elsewhere), "remember")

	later := u.start()
	later.Complete("/sandbox", "kept    "+notes)
	later.Complete("/grant forget ~/notes", "Forgot")
	later.Complete("!cat "+notes+"/a", "exit status 1")
	later.Complete("/grant forget ~/notes", "is not a path")
	lacks(t, read(), "remember")
}

func TestAKeptPathThatHasGoneStopsNoRun(t *testing.T) {
	u := newUser(t)
	notes := filepath.Join(u.Dir, "notes")
	u.Write(notes+"/a", "")
	term := u.start()
	term.Press("/grant rw ~/notes"+terminal.Enter, "[a] always in this project")
	term.Complete("a", "kept for this project")
	quit(t, term)
	equal(t, os.RemoveAll(notes), nil)
	later := u.start()
	later.Expect("not granted: ")
	later.Complete("/grant forget ~/notes", "Forgot")
}
