package repl

import (
	"image"
	"image/png"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestEditing(t *testing.T) {
	long := strings.Repeat("界x ", 70)
	steps := []struct{ keys, want string }{
		{"world\x01hello \x05!", "hello world!"},
		{"one two\x17\x01\x19 \x04", "two ne"},
		{"first\\\rsecond\x1b[13;2uthird\x1b\rfourth", "first\nsecond\nthird\nfourth"},
		{terminal.Up + "!", "first\nsecond\nthird\nfourth!"},
		{"\x12hello", "hello world!"},
		{"dropped" + terminal.CtrlC + "kept", "kept"},
		{long + "\x01" + terminal.ShiftTab + "<", "<" + strings.TrimSpace(long)},
	}
	u := newUser(t, oks(len(steps))...)
	term := u.start("--no-splash")
	for _, step := range steps {
		heard := strings.Split(u.send(term, step.keys), "\n\n") // a new mode is told first
		equal(t, heard[len(heard)-1], step.want)
	}
	has(t, term.Text(), "> kept\n\nok\n\n> <界x")
	equal(t, strings.Count(term.Text(), "界"), 70)
	equal(t, strings.Count(term.Text(), "perms ask"), 1)
}

func TestHistoryOutlivesTheRunUnlessEphemeral(t *testing.T) {
	u := newUser(t, oks(3)...)
	for _, flag := range []string{"--splash", "--ephemeral"} {
		term := u.start(flag)
		u.send(term, "said with "+flag)
		term.Line("/quit")
		equal(t, term.Wait(), 0)
	}
	u.start().Line("sa" + terminal.Up)
	equal(t, u.heard(3), "said with --splash")
}

func TestAPasteIsOneMessageAndOnlyText(t *testing.T) {
	u := newUser(t, oks(1)...)
	u.Write("a.txt", "private words")
	term := u.start()
	block := "!touch ran\n\t@a.txt\n/quit\n" + strings.Repeat("line\n", 5000)
	term.Paste(block)
	term.Expect("> [paste #1, 5003 lines]")
	term.Line("why?")
	equal(t, u.heard(1), block+"why?")
	equal(t, u.exists("ran"), false)
}

func TestAPasteWithoutBracketsIsOneMessageToo(t *testing.T) {
	u := newUser(t, oks(1)...)
	term := u.start()
	term.Send("!touch ran\r\tindented\r/quit\r")
	term.Expect("> [paste #1, 3 lines]")
	term.Line("why?")
	equal(t, u.heard(1), "!touch ran\n\tindented\n/quit\nwhy?")
	equal(t, u.exists("ran"), false)
}

func TestCompletion(t *testing.T) {
	u := newUser(t, oks(1)...)
	u.Write("src/deep/parser.go", "package deep")
	u.Write("src/my notes.md", "the notes")
	term := u.start()
	term.Send("/the" + terminal.Tab + "mo" + terminal.Tab)
	term.Expect("mono  moss")
	say(term, "s"+terminal.Tab, "theme moss")
	term.Send("@s" + terminal.Tab + "m" + terminal.Tab + "@pars" + terminal.Tab)
	term.Expect(`> @"src/my notes.md" @src/deep/parser.go`)
	term.Send(terminal.Enter)
	has(t, u.heard(1), "the notes", "package deep")
}

func TestShiftTabCyclesTheModeAndKeepsTheDraft(t *testing.T) {
	u := newUser(t, oks(1)...)
	term := u.start()
	term.Send("ac" + terminal.Left + terminal.ShiftTab)
	term.Expect("ask · perms")
	term.Line("b")
	equal(t, u.heard(1), "abc")
	has(t, u.model.Requests()[0].System, "ask mode")
}

func TestKeysFile(t *testing.T) {
	u := newUser(t, oks(1)...)
	u.Write(u.config("keys.ini"), "\ufeff# mine\r\npreset = emacs\r\nsubmit = Ctrl+S\r\nnewline = enter\r\nquit = f10\r\n")
	term := u.start()
	term.Send("one\rtwo\x13")
	equal(t, u.heard(1), "one\ntwo")
	term.Send("/keys\x13")
	term.Expect("key preset emacs")
	term.Send("\x1b[21~")
	equal(t, term.Wait(), 0)

	u.Write(u.config("keys.ini"), "\nhepl=f1\n")
	term = terminal.Start(t, u.Command())
	equal(t, term.Wait(), 2)
	has(t, term.Raw(), "keys.ini: line 2", "did you mean help?")
}

func TestNeovimPreset(t *testing.T) {
	u := newUser(t, oks(1)...)
	term := u.start("--keys", "neovim")
	term.Send("one two three" + terminal.Escape)
	term.Expect("NORMAL")
	term.Line("0dwA!")
	equal(t, u.heard(1), "two three!")
}

func TestAttachmentsAreReadInTheCell(t *testing.T) {
	u := newUser(t, oks(1)...)
	u.Write("a.txt", "alpha")
	u.Write("b.txt", "beta")
	u.Write(".env", "TOKEN=hunter2")
	u.Write("denied.txt", "ruled out")
	u.Write(u.Dir+"/outside.txt", "far away")
	u.Write(u.config("settings.json"), `{"permissions":{"deny":["Read(denied.txt)"]}}`)
	term := u.start()
	say(term, "/attach a.txt", "1 attachment")
	news := u.send(term, "@Override see @b.txt, @.env @denied.txt @~/outside.txt @gone.txt")
	has(t, news, "alpha", "beta", "NULLRAY_SECRETS_ALLOW")
	lacks(t, news, "hunter2", "ruled out", "far away")
	has(t, term.Text(), "@gone.txt is not attached", "@denied.txt is not attached")
	lacks(t, term.Text(), "@Override is not")
}

func TestMentionsAfterACommandAreAttached(t *testing.T) {
	u := newUser(t, oks(2)...)
	u.Write("a.txt", "alpha\nbeta\ngamma\n")
	u.Write(u.config("commands/fix.md"), "Fix this: $ARGUMENTS")
	term := u.start()
	news := u.send(term, "/fix see @a.txt:2")
	has(t, news, "Fix this: see", "beta")
	lacks(t, news, "alpha")
	has(t, u.send(term, "/ask what is in @a.txt?"), "gamma")
}

func TestAnImageIsAttachedAsMedia(t *testing.T) {
	u := newUser(t, oks(1)...)
	var shot strings.Builder
	if err := png.Encode(&shot, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	u.Write("shot.png", shot.String())
	u.Write("blob", "\x00\x01")
	term := u.start()
	say(term, "/attach blob", "blob is not a PNG")
	say(term, "what is @shot.png?", "attached shot.png (image/png)")
	u.heard(1)
	has(t, string(u.model.Requests()[0].Body), "data:image/png;base64,iVBOR")
}

func TestShellLines(t *testing.T) {
	u := newUser(t, oks(1)...)
	term := u.start()
	say(term, `!printf 'a\033[31mb\n'; test -t 1 || exit 3`, "exit status 3")
	has(t, term.Text(), `a\x1b[31mb`)
	term.Line("!echo run$((1))ning; sleep 600")
	term.Expect("run1ning")
	term.Send(terminal.CtrlC)
	term.Expect("interrupted")
	term.Line("explain")
	has(t, u.heard(1), "$ printf", "exit status 3", "explain")
}

func TestImproveWaitsForTheUser(t *testing.T) {
	u := newUser(t, scripted.Say("!Fix the login bug."), scripted.Say("ok"))
	term := u.start()
	term.Send("fix login\x1bOQ")
	term.Expect("rewritten")
	equal(t, u.heard(1), "fix login")
	equal(t, len(u.model.Requests()[0].Tools), 0)
	term.Line(" Quickly.")
	u.heard(2)
	equal(t, strings.TrimSpace(u.model.Requests()[1].History()), "Fix the login bug. Quickly.")
}
