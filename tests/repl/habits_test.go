package repl

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

const ctrlG = "\x07"

func (u *user) run(args ...string) string {
	out, _ := u.Command(args...).CombinedOutput()
	return string(out)
}

func TestContinueAndResume(t *testing.T) {
	u := newUser(t, oks(4)...)
	has(t, u.run("-c"), "no session began in")
	term := u.start("--session", "first one")
	u.send(term, "apples")
	quit(t, term)
	has(t, term.Text(), "nullray --resume 'first one'")
	u.run("-P", "--session", "second", "pears")
	u.run("-P", "-w", harness.TempDir(t), "--session", "foreign", "plums")

	u.run("-P", "-c", "more")
	has(t, u.model.Requests()[3].History(), "pears")
	has(t, u.run("-P", "--resume", "secnd", "more"), "did you mean second?")
	has(t, u.run("-P", "more", "--resume"), "nobody to pick")
	has(t, u.run("-P", "-c", "--session", "x", "more"), "give one of")

	picking := terminal.Start(t, u.Command("--resume"))
	picking.Expect("2  first one")
	lacks(t, picking.Text(), "foreign")
	picking.Answer("2")
	picking.Expect("resumed first one")
}

func TestAResumedSessionKeepsItsModeAndPerms(t *testing.T) {
	u := newUser(t, oks(1)...)
	term := u.start("--session", "s", "--perms", "allow")
	needJail(t, term)
	u.send(term, "hello")
	term.Complete("/mode plan", "mode plan")
	quit(t, term)
	has(t, u.run("--import-session", u.config("sessions/s.msgpack"), "--as", "imported"), "imported")

	shows := func(status string, words ...string) {
		t.Helper()
		term := u.start(words...)
		term.Expect("resumed")
		term.Expect(status)
		quit(t, term)
	}
	shows("plan · perms allow", "--resume", "s")
	shows("edit · perms ask", "--resume", "imported")
	shows("edit · perms ask", "--ephemeral", "--resume", "s", "-w", harness.TempDir(t))
	shows("plan · perms ask", "--ephemeral", "--resume", "s", "--sandbox", "off")
	shows("plan · perms standard", "--resume", "s", "--perms", "standard")
}

func TestEverydayCommands(t *testing.T) {
	u := newUser(t, oks(2)...)
	u.Write("a.txt", "one\ntwo\nthree\nfour\n")
	term := u.start()
	heard := u.send(term, "see @a.txt:2-3, and @a.txt:3-1")
	has(t, heard, "2\ttwo\n3\tthree\n</attached>")
	lacks(t, heard, "one", "four")
	has(t, term.Text(), "attached a.txt:2-3 (2 lines)", "first line before the last")
	term.Complete("/cost", "requests")
	term.Complete("/clear", "started a new session")
	lacks(t, term.Screen(), "a.txt")
	has(t, u.send(term, "/init mention make"), "Write AGENTS.md", "mention make")
	lacks(t, u.model.Requests()[1].History(), "a.txt")

	term.Complete("/settings agent_steps 7", "NULLRAY_AGENT_STEPS  7  this run")
	term.Complete("/settings sandbox_net full", "does not change here")
	term.Complete("/settings colapse", "did you mean collapse?")
	term.Complete("/smartshift", "SmartShift is on")
	term.Complete("/settings", "NULLRAY_SMARTSHIFT")
	lacks(t, term.Raw(), scripted.Key)
	term.Complete("/help", "Permissions and the jail\n/perms")
	lacks(t, term.Text(), "Your own")
}

func TestTheJailsStateHasOneWord(t *testing.T) {
	u := newUser(t)
	term := u.start("--sandbox", "off")
	has(t, term.Screen(), "jail off")
	for _, command := range []string{"/status", "/sandbox", "/doctor"} {
		term.Complete(command, "> "+command)
		_, shown, _ := strings.Cut(term.Text(), "> "+command)
		shown = shown[:strings.LastIndex(shown, "edit · ")]
		has(t, strings.Join(strings.Fields(shown), " "), "jail off")
	}
}

func (u *user) program(path, script string) string {
	u.Write(path, "#!/bin/sh\n"+script+"\n")
	if err := os.Chmod(path, 0o755); err != nil {
		u.T.Fatal(err)
	}
	return path
}

func TestTheEditorWritesTheDraft(t *testing.T) {
	u := newUser(t, oks(1)...)
	editor := u.program(u.Dir+"/tools/ed", `{ pwd; env; } >"$HOME/seen"; printf 'add: '; read word; echo " $1 $word" >>"$2"; [ "$word" != fail ]`)
	term := u.start("EDITOR=" + editor + " -x")
	term.Press("draft"+ctrlG, "add:")
	term.Press("fail"+terminal.Enter, "exit status 1")
	term.Expect("> draft")
	term.Press(ctrlG, "add:")
	term.Press("more"+terminal.Enter, "> draft -x more")
	equal(t, u.send(term, "!"), "draft -x more!")

	seen, _ := os.ReadFile(u.Dir + "/seen")
	folder, _, _ := strings.Cut(string(seen), "\n")
	lacks(t, folder, u.Workspace)
	lacks(t, string(seen), scripted.Key)
	_, err := os.Stat(folder)
	equal(t, os.IsNotExist(err), true)
	quit(t, term)
	equal(t, term.Restored(), true)
}

func TestTheEditorTakesNoCodeFromTheWorkspace(t *testing.T) {
	u := newUser(t)
	const script = `touch "$HOME/ran"`
	inside, outside := u.program(u.Workspace+"/ed", script), u.program(u.Dir+"/tools/ed", script)
	refuses := func(why string, words ...string) {
		t.Helper()
		term := u.start(words...)
		term.Press("draft"+ctrlG, "error: ")
		term.Expect("> draft")
		has(t, strings.ReplaceAll(term.Text(), "\n", " "), why)
	}
	refuses("outside the commands' reach", "EDITOR="+inside)
	refuses("commands can change", "EDITOR=/bin/sh "+inside)
	equal(t, os.MkdirAll(u.Dir+"/tmp", 0o700), nil)
	refuses("set TMPDIR", "EDITOR="+outside, "TMPDIR="+u.Dir+"/tmp", "NULLRAY_SANDBOX_EXTRA_RW="+u.Dir+"/tmp")
	equal(t, os.Symlink(inside, u.Dir+"/.vimrc"), nil)
	refuses(".vimrc", "EDITOR="+outside)
	_, err := os.Stat(u.Dir + "/ran")
	equal(t, os.IsNotExist(err), true)
}

func TestAnEditorMayTidyUpWhenTheRunIsEnded(t *testing.T) {
	u := newUser(t)
	term := u.start("EDITOR=" + u.program(u.Dir+"/tools/ed", "trap 'echo tidied; exit 1' TERM; echo editing; while sleep 0.05; do :; done"))
	term.Press(ctrlG, "editing")
	equal(t, term.Cmd.Process.Signal(syscall.SIGTERM), nil)
	equal(t, term.Wait(), 128+int(syscall.SIGTERM))
	has(t, term.Text(), "tidied")
}
