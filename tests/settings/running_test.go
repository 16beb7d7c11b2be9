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
	home := model.NewHome(t, "NULLRAY_REVIEW_PARALLEL=1")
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

func TestImproveAndTheKeysThatClear(t *testing.T) {
	t.Parallel()
	const f2, f4, f9 = "\x1bOQ", "\x1bOS", "\x1b[20~"
	model := scripted.New(t, scripted.Say("a better one"), scripted.Say("first reply"), scripted.Say("a finer one"), scripted.Say("second reply"))
	home := model.NewHome(t)
	home.Write(home.Dir+"/.config/nullray/keys.ini", "clear_input=f9\n")
	term := terminal.Start(t, home.Command())
	for _, step := range [][2]string{
		{"/improve rough" + terminal.Enter, "a better one"}, {terminal.Enter, "first reply"}, {f4, "new"},
		{"vague" + f2, "a finer one"}, {f9 + "my own" + terminal.Enter, "second reply"},
	} {
		if step[0] != terminal.Enter && !strings.HasPrefix(step[0], f9) { // those two meet a draft
			term.Idle()
		}
		term.Press(step[0], step[1])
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
	home := scripted.New(t, paid).NewHome(t, "NULLRAY_SPLASH=0", "NULLRAY_HIDE_SENSITIVE=1", "NULLRAY_KEYS=neovim")
	term := terminal.Start(t, home.Command())
	term.Prompt("hi", "paid")
	term.Prompt("/usage", "tokens")
	term.Idle()
	harness.Lacks(t, term.Text(), "nullray in", "0.25")
	term.Send("draft" + terminal.Escape)
	term.Expect("NORMAL")

	term = terminal.Start(t, home.Command("--splash"))
	term.Idle()
	harness.Contains(t, term.Text(), "nullray in")
}

// Without a terminal, every run is in print mode.
func TestPrintAnswersAndExitsOnATerminalToo(t *testing.T) {
	t.Parallel()
	home := scripted.New(t, scripted.Say("the answer")).NewHome(t)
	term := terminal.Start(t, home.Command("--print", "hello"))
	if term.Expect("the answer"); term.Wait() != 0 {
		t.Error(term.Text())
	}
}
