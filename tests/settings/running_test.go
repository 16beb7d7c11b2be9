package settings

import (
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestPartsOfAReviewCanTakeTurns(t *testing.T) {
	t.Parallel()
	var open atomic.Int32
	model := scripted.NewFunc(t, func(*scripted.Request) scripted.Reply {
		defer open.Add(-1)
		if open.Add(1) > 1 {
			t.Error("two parts ran at once")
		}
		time.Sleep(50 * time.Millisecond) // room for a second part to arrive, if one may
		return scripted.Say("SUMMARY: Fine.\nFINDINGS: 0")
	})
	home := harness.NewHome(t)
	home.Env = append(append(home.Env, model.Env(scripted.Chat)...), "NULLRAY_REVIEW_PARALLEL=1")
	prepare := exec.Command("bash", "-ec", "git init -q; git commit -qm first --allow-empty; seq 20000 >big; git add -A")
	prepare.Dir, prepare.Env = home.Workspace, home.Env
	for _, cmd := range []*exec.Cmd{prepare, home.Command("--review")} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	if parts := len(model.Requests()); parts < 2 {
		t.Errorf("the diff had %d parts", parts)
	}
}

// press sends keys, and waits until text is shown once more.
func press(term *terminal.Terminal, keys, text string) {
	seen := strings.Count(term.Text(), text)
	term.Send(keys)
	term.Until(text, func() bool { return strings.Count(term.Text(), text) > seen })
}

func TestImproveAndTheKeysThatClear(t *testing.T) {
	t.Parallel()
	const f2, f4, f9 = "\x1bOQ", "\x1bOS", "\x1b[20~"
	home := harness.NewHome(t)
	model := scripted.New(t, scripted.Say("a better one"), scripted.Say("first reply"), scripted.Say("a finer one"), scripted.Say("second reply"))
	home.Env = append(home.Env, model.Env(scripted.Chat)...)
	home.Write(home.Dir+"/.config/nullray/keys.ini", "clear_input=f9\n")
	term := terminal.Start(t, home.Command())
	for _, step := range [][2]string{
		{"/improve rough" + terminal.Enter, "a better one"}, {terminal.Enter, "first reply"}, {f4, "new"},
		{"vague" + f2, "a finer one"}, {f9 + "my own" + terminal.Enter, "second reply"},
	} {
		if step[0] != terminal.Enter && !strings.HasPrefix(step[0], f9) { // those two meet a draft
			term.Idle()
		}
		press(term, step[0], step[1])
	}
	for i, want := range []string{"rough", "a better one", "vague", "my own"} {
		if got := strings.TrimSpace(model.Requests()[i].History()); got != want {
			t.Errorf("request %d held %q, want %q", i+1, got, want)
		}
	}
}

func TestVariablesOfTheREPL(t *testing.T) {
	t.Parallel()
	paid := scripted.Reply{Header: map[string]string{"Content-Type": "application/json"}, Status: 200,
		Raw: `{"choices":[{"message":{"content":"paid"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":1,"cost":0.25}}`}
	home, model := harness.NewHome(t), scripted.New(t, paid)
	home.Env = append(append(home.Env, model.Env(scripted.Chat)...), "NULLRAY_SPLASH=0", "NULLRAY_HIDE_SENSITIVE=1", "NULLRAY_KEYS=neovim")
	term := terminal.Start(t, home.Command())
	for _, step := range [][2]string{{"hi", "paid"}, {"/usage", "tokens"}} {
		term.Idle()
		term.Line(step[0])
		term.Expect(step[1])
	}
	term.Idle()
	if text := term.Text(); strings.Contains(text, "nullray in") || strings.Contains(text, "0.25") {
		t.Errorf("the banner or the cost is shown:\n%s", text)
	}
	term.Send("draft" + terminal.Escape)
	term.Expect("NORMAL")

	term = terminal.Start(t, home.Command("--splash"))
	if term.Idle(); !strings.Contains(term.Text(), "nullray in") {
		t.Errorf("--splash shows no banner:\n%s", term.Text())
	}
}

// Without a terminal, every run is in print mode.
func TestPrintAnswersAndExitsOnATerminalToo(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Env = append(home.Env, scripted.New(t, scripted.Say("the answer")).Env(scripted.Chat)...)
	term := terminal.Start(t, home.Command("--print", "hello"))
	if term.Expect("the answer"); term.Wait() != 0 {
		t.Error(term.Text())
	}
}
