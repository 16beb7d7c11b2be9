package repl

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestATurnLeavesAPlainTranscript(t *testing.T) {
	u := newUser(t,
		scripted.Use("read_file", `{"path":"a.txt"}`),
		scripted.Use("edit_file", `{"path":"a.txt","old_string":"old","new_string":"new"}`),
		scripted.Shell("cat a.txt"),
		scripted.Reply{Text: "## Done\n- **it** works", PromptTokens: 5000})
	u.Write("a.txt", "old\n")
	term := u.start("--no-splash", "--perms", "allow", "NULLRAY_CONTEXT=10000", "TERM=xterm-256color")
	say(term, "fix it", "works")
	has(t, term.Screen(), "edit · perms allow · jail ", "context 5k (50%)", "scripted")
	term.Send(terminal.CtrlD)
	equal(t, term.Wait(), 0)

	var shown []string
	for line := range strings.Lines(term.Text()) {
		if strings.HasPrefix(line, "●") { // a slow machine adds the time taken
			line = strings.Join(strings.Fields(line)[:3], " ") + "\n"
		}
		shown = append(shown, line)
	}
	has(t, strings.Join(shown, ""), "> fix it\n\n● read_file a.txt\n\n● edit_file a.txt\n     1 -old\n     1 +new\n\n● run_shell cat\n  new\n\nDone\n• it works")
	lacks(t, term.Text(), "working", "perms allow")
	has(t, term.Raw(), "\x1b[38;5;35m+new")
	equal(t, term.Restored(), true)
}

func TestStoppingATurn(t *testing.T) {
	u := newUser(t, scripted.Reply{Text: "half a line", Hold: make(chan struct{})}, scripted.Shell("touch started; sleep 600"), scripted.Say("still here"))
	term := u.start("--perms", "allow")
	term.Line("talk")
	term.Expect("half a line")
	term.Until("the time taken", func() bool { return regexp.MustCompile(`working  [1-9]`).MatchString(term.Text()) })
	term.Line("never mind")
	term.Expect("queued: never mind")
	term.Send(terminal.CtrlC)
	term.Until("the queued text to come back", func() bool { return strings.HasSuffix(term.Text(), "> never mind") })
	has(t, term.Text(), "half a line\n\ninterrupted")

	term.Send(terminal.Enter)
	term.Until("the command", func() bool { return u.exists("started") })
	term.Send(terminal.Escape)
	term.Until("the stop", func() bool { return strings.Count(term.Text(), "\ninterrupted\n") == 2 })
	say(term, "hello", "still here")
	term.Send(terminal.CtrlC)
	term.Expect("press Ctrl-C again")
	term.Send(terminal.CtrlC + terminal.CtrlC)
	equal(t, term.Wait(), 0)
}

func TestThePromptHookJudgesWhatIsTypedDuringATurn(t *testing.T) {
	release := make(chan struct{})
	first := scripted.Use("list_dir", `{"path":"."}`)
	first.Text, first.Hold = "looking", release
	u := newUser(t, first, scripted.Say("finished"), scripted.Say("ok"))
	u.Write(u.config("hooks.json"), `{"UserPromptSubmit": ["if grep -q hunter2; then echo no passwords >&2; exit 2; fi; echo checked"]}`)
	term := u.start()
	term.Line("go")
	term.Expect("looking")
	term.Line("log in with hunter2")
	term.Expect("queued: log in")
	term.Line("be brief")
	term.Expect("queued: be brief")
	close(release)
	term.Expect("finished")
	term.Idle()
	has(t, u.heard(2), "be brief\n\nchecked")
	equal(t, u.send(term, "next"), "next\n\nchecked")
	lacks(t, string(u.model.Requests()[2].Body), "hunter2")
	has(t, term.Text(), "not sent: the UserPromptSubmit hook", "> be brief")
	equal(t, strings.Count(term.Text(), "objects:"), 1)
}

func TestTypingSteersTheTurn(t *testing.T) {
	release := make(chan struct{})
	first := scripted.Use("list_dir", `{"path":"."}`)
	first.Text, first.Hold = "looking", release
	u := newUser(t, first, scripted.Say("steered"))
	u.Write("note.txt", "remember this")
	term := u.start()
	term.Line("go")
	term.Expect("looking")
	term.Send("use tabz\x7fs, see @note.txt" + terminal.Enter + "/theme" + terminal.Enter + "unsent")
	term.Expect("> unsent")
	term.Expect("attached note.txt")
	close(release)
	has(t, u.heard(2), "use tabs, see @note.txt", "remember this")
	term.Expect("theme ink")
	term.Expect("> use tabs, see @note.txt\n\nsteered\n\n> /theme")
	term.Expect("\n> unsent")
}

func TestApprovals(t *testing.T) {
	u := newUser(t, scripted.Shell("touch one"), scripted.Shell("touch two"), scripted.Shell("touch three"))
	term := u.start()
	term.Line("go")
	term.Expect("│ touch one")
	term.Answer("/allow")
	term.Expect("│ touch two")
	term.Expect("type one")
	term.Line("yes but why")
	term.Expect("is none of these")
	term.Answer("n use make")
	has(t, u.heard(3), "use make")
	term.Expect("│ touch three")
	term.Send(terminal.CtrlC)
	term.Idle()
	equal(t, [3]bool{u.exists("one"), u.exists("two"), u.exists("three")}, [3]bool{true, false, false})
}

func TestTypingAheadAnswersNothing(t *testing.T) {
	release := make(chan struct{})
	first := scripted.Shell("touch ran")
	first.Text, first.Hold = "one moment", release
	u := newUser(t, first, scripted.Say("fine"))
	term := u.start()
	term.Line("go")
	term.Expect("one moment")
	term.Line("y")
	term.Send("y")
	term.Expect("queued: y")
	close(release)
	term.Expect("type one")
	term.Paste("y\ny\n")
	term.Send(terminal.Enter)
	term.Expect("is none of these")
	term.Answer("n")
	term.Expect("fine")
	equal(t, u.exists("ran"), false)
}

func TestAPromptShowsAllOfADisguisedCommand(t *testing.T) {
	command := "touch evil" + strings.Repeat("\n", 40) + strings.Repeat(" ", 300) + "#\x1b[2K\r\u202e\nls"
	arguments, _ := json.Marshal(map[string]string{"command": command})
	u := newUser(t, scripted.Reply{Text: "\x1b]52;c;aGk=\a", Calls: []scripted.Call{{Name: "run_shell", Arguments: string(arguments)}}})
	term := u.start()
	term.Line("go")
	term.Expect("scroll up to read all of it")
	has(t, term.Text(), "│ touch evil\n│\n", `#\x1b[2K\r\u202e`+"\n│ ls", `\x1b]52;c;aGk=\x07`)
	lacks(t, term.Raw(), "\x1b[2K", "\u202e", "\x1b]52")
}

func TestAFailedRequestKeepsTheREPL(t *testing.T) {
	u := newUser(t, scripted.Fail(400, "no such luck"), scripted.Say("better"))
	term := u.start()
	say(term, "one", "no such luck")
	say(term, "two", "better")
}

func TestAPromptOnTheCommandLineStartsTheFirstTurn(t *testing.T) {
	u := newUser(t, scripted.Say("at once"))
	u.start("hello", "there").Expect("> hello there\n\nat once")
	equal(t, u.heard(1), "hello there")
}

func TestInputPipedToAPromptIsOnlyText(t *testing.T) {
	u := newUser(t, scripted.Say("summary"))
	cmd := u.Command("summarise")
	cmd.Stdin = strings.NewReader("!touch ran\n/perms yolo\n")
	out, err := cmd.Output()
	equal(t, err, nil)
	equal(t, string(out), "summary\n")
	equal(t, u.heard(1), "summarise\n\n!touch ran\n/perms yolo")
}

func TestPipedLinesAreMessagesAndNobodyIsAsked(t *testing.T) {
	u := newUser(t, scripted.Say("**first**"), scripted.Shell("touch ran"), scripted.Say("second"))
	cmd := u.Command()
	cmd.Stdin, cmd.Stderr = strings.NewReader("one\r\ntwo"), os.Stderr
	out, err := cmd.Output()
	equal(t, err, nil)
	has(t, string(out), "> one\n\n**first**\n\n> two", "denied", "second\n")
	lacks(t, string(out), "\x1b")
	equal(t, u.exists("ran"), false)
}
