package repl

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestColours(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "TERM=xterm")
	accent := regexp.MustCompile("(?:\x1b\\[([0-9;]+)m)?nullray(?:\x1b\\[0m)? in ")
	banner := func(words ...string) (style, raw string) {
		term := u.start(words...)
		return accent.FindStringSubmatch(term.Raw())[1], term.Raw()
	}
	for words, want := range map[string]string{
		"--splash":                         "34;1",
		"TERM=xterm-256color":              "38;5;68;1",
		"COLORTERM=truecolor":              "38;2;79;143;230;1",
		"NULLRAY_COLOR=16 NO_COLOR=1":      "34;1",
		"NO_COLOR=1":                       "",
		"NULLRAY_COLOR=none":               "",
		"--theme mono TERM=xterm-256color": "1;1",
	} {
		style, raw := banner(strings.Fields(words)...)
		if equal(t, style, want); want == "" && regexp.MustCompile("\x1b\\[[0-9;]*[1-9][0-9;]*m").MatchString(raw) {
			t.Errorf("%s: styles in %q", words, raw)
		}
	}
	seen := map[string]bool{}
	for theme := range strings.FieldsSeq("ink ember moss slate rose mono dusk") {
		style, _ := banner("NULLRAY_THEME="+theme, "NULLRAY_COLOR=256")
		seen[style] = true
	}
	equal(t, len(seen), 7)
	lacks(t, u.start("--no-splash").Text(), "nullray in")
}

func TestADumbTerminal(t *testing.T) {
	u := newUser(t, scripted.Shell("touch ran"), scripted.Say("**done**"), scripted.Reply{Text: "on and on", Hold: make(chan struct{})})
	term := u.start("TERM=dumb")
	term.Line("one\rtwo") // at once, as a paste comes
	term.Until("the question", func() bool { return strings.HasSuffix(term.Text(), "\n?") })
	say(term, "y", "**done**")
	equal(t, u.heard(1), "one\ntwo")
	equal(t, u.exists("ran"), true)
	term.Line("more")
	term.Expect("on and on")
	term.Send(terminal.CtrlC)
	term.Expect("interrupted")
	term.Idle()
	term.Send(terminal.CtrlD)
	equal(t, term.Wait(), 0)
	equal(t, strings.ContainsFunc(term.Raw(), func(r rune) bool { return r == 0x1b || r > 0x7f }), false)
}

func TestFolding(t *testing.T) {
	turn := []scripted.Reply{scripted.Shell("seq 100 150"), scripted.Use("write_file", `{"path":"a.txt","content":"written\n"}`), {Reasoning: "r1\nr2\nr3\nr4\nr5", Text: "done"}}
	u := newUser(t, slices.Concat(turn, turn)...)
	term := u.start("--perms", "allow")
	say(term, "go", "done")
	has(t, term.Text(), "  101\n  ... 45 lines, /expand 1\n  147", "+written", "r2\n  ... 3 lines")
	say(term, "/expand 1", "\n  125\n")
	term.Send("\x0f")
	term.Expect("r5")

	equal(t, os.Remove(filepath.Join(u.Workspace, "a.txt")), nil)
	term = u.start("--perms", "allow", "NULLRAY_COLLAPSE=0", "NULLRAY_VIEW_AUTO=0")
	say(term, "go", "done")
	has(t, term.Text(), "\n  125\n", "r5", "a.txt  +1 -0")
	lacks(t, term.Text(), "+written")
	term.Line("/view")
	term.Expect("+written")
}

func TestView(t *testing.T) {
	const mouse, alternate = 1000, 1049
	u := newUser(t)
	u.Write("long.txt", strings.Repeat("row\n", 200)+"needle\x1b[2J\n")
	term := u.start()
	term.Line("/view long.txt")
	term.Expect("1-29 of 201")
	equal(t, slices.Contains(term.Modes(), mouse), true)
	term.Send("\x1b[<65;1;1M")
	term.Expect("4-32 of 201")
	term.Line("/NEEDLE")
	term.Expect(`201 needle\x1b[2J`)
	term.Send("q")
	term.Idle()
	equal(t, slices.Contains(term.Modes(), mouse) || slices.Contains(term.Modes(), alternate), false)
	say(term, "/view gone.txt", "gone.txt cannot be read: no such file")

	term = u.start("NULLRAY_MOUSE=0", "NULLRAY_ALT_SCREEN=1")
	equal(t, slices.Contains(term.Modes(), alternate), true)
	term.Line("/view long.txt")
	term.Expect("1-29 of 201")
	equal(t, slices.Contains(term.Modes(), mouse), false)
	term.Send("q")
	term.Idle()
	term.Send(terminal.CtrlD)
	equal(t, term.Wait(), 0)
	equal(t, term.Restored(), true)
	lacks(t, term.Text(), "nullray in")
}

func TestCopyAndHelp(t *testing.T) {
	u := newUser(t, scripted.Say("Run:\n```sh\nmake test\n```"))
	term := u.start()
	say(term, "/copy", "no reply to copy")
	say(term, "how?", "make test")
	say(term, "/copy code", "clipboard")
	has(t, term.Raw(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("make test"))+"\a")
	say(term, "/help", "run a command in the jail")
	has(t, term.Text(), "/mode", "/theme")
	say(term, "/help theme", "/theme [NAME]")
	say(term, "/doctor", "latest crash")
	lacks(t, term.Raw(), scripted.Key)
	say(term, "/hepl", "did you mean /help?")
	say(term, "/theme pink", "use one of ink")
}

func TestHidingCosts(t *testing.T) {
	paid := scripted.Reply{Header: map[string]string{"Content-Type": "application/json"}, Status: 200,
		Raw: `{"choices":[{"message":{"content":"paid"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":1,"cost":0.25}}`}
	u := newUser(t, paid)
	term := u.start("--hide-sensitive")
	say(term, "hi", "paid")
	say(term, "/usage", "tokens")
	lacks(t, term.Raw(), "0.25")
	say(term, "/hide", "$0.25")
}

func TestNotifications(t *testing.T) {
	u := newUser(t, oks(7)...)
	raw := func(keys string, words ...string) *terminal.Terminal {
		term := u.start(words...)
		u.send(term, keys+"hi")
		return term
	}
	const focusIn, focusOut = "\x1b[I", "\x1b[O"
	has(t, raw("", "NULLRAY_NOTIFY=bell").Raw(), "\a")
	has(t, raw("", "NULLRAY_NOTIFY=osc").Raw(), "\x1b]9;nullray: the turn has ended\a")
	has(t, raw(focusOut, "TERM=xterm-kitty").Raw(), "\x1b]9;")
	lacks(t, raw(focusIn, "TERM=xterm-kitty").Raw(), "\a")
	lacks(t, raw(focusOut, "NULLRAY_NOTIFY=off").Raw(), "\a")

	for _, dir := range []string{u.Dir, u.Workspace} {
		u.Write(dir+"/bin/notify-send", "#!/bin/sh\necho \"$@\" > "+dir+"/notified\n")
		equal(t, os.Chmod(dir+"/bin/notify-send", 0o755), nil)
	}
	raw("", "NULLRAY_NOTIFY=desktop", "PATH="+u.Dir+"/bin:/bin").Until("the notification", func() bool {
		said, _ := os.ReadFile(u.Dir + "/notified")
		return strings.Contains(string(said), "the turn has ended")
	})
	raw("", "NULLRAY_NOTIFY=desktop", "PATH="+u.Workspace+"/bin:/bin").Expect("no desktop notification")
	equal(t, u.exists("notified"), false)
}

func TestANarrowedWindowKeepsTheDraft(t *testing.T) {
	u := newUser(t, oks(1)...)
	term := u.start()
	term.Send("some")
	term.Expect("> some")
	term.Resize(8, 10)
	term.Send(terminal.ShiftTab + " words")
	term.Expect("▏")
	term.Resize(60, 20)
	term.Line("!")
	equal(t, u.heard(1), "some words!")
}
