package crew

import (
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/setups"
	"nullray/tests/terminal"
)

func (p *project) open(args ...string) *terminal.Terminal {
	term := terminal.Start(p.T, p.Command(args...))
	term.Resize(160, 50)
	term.Idle()
	return term
}

var enter = (*terminal.Terminal).Complete

func TestPickAnotherAndUndo(t *testing.T) {
	p := plain(t, candidates())
	p.Set(check)
	term := p.open("--perms", "yolo")
	enter(term, "/peak 9", "2 to 8")
	enter(term, "/peak 3 write the answer", "/pick N takes another")
	third := " M numbers.txt\n D old.txt\n?? a/\n?? answer\n"
	p.status(third)
	enter(term, "/agents 2", "2 is done")
	enter(term, "/pick 2", "* candidate 2")
	p.status("?? answer\n?? two\n")
	enter(term, "/undo", "back to before", "y")
	p.status(third)
	enter(term, "/pick", "* candidate 3")
	enter(term, "/pick 2", "* candidate 2")
	p.status("?? answer\n?? two\n")
	enter(term, "/undo", "back to before", "y")
	enter(term, "/undo", "back to before", "y")
	p.status("")
	enter(term, "/pick 1", "* candidate 1")
	p.holds("answer", "wrong\n")
	p.Do("echo mine >answer")
	enter(term, "/pick 3", "would overwrite later changes to answer")
	p.status("?? answer\n")
	term.Line("/quit")
	term.Wait()
	p.cleared()
}

func TestTheFirstCheckpointIsTakenWhileTheCoordinatorThinks(t *testing.T) {
	p := plain(t, script{"main": {stall()}})
	term := p.open("--mode", "orchestrate")
	term.Line("think")
	term.Until("a checkpoint", func() bool {
		heads, _ := filepath.Glob(p.Path(".local/state/nullray/agent/checkpoints/*.head"))
		return len(heads) > 0
	})
	term.Send("\x03")
	term.Idle()
}

func TestPromptsComeOneAtATimeWithALabel(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a", "b")}, "a": {shell("touch a")}, "b": {shell("touch b")}})
	p.config("settings.json", "{}")
	term := p.open()
	term.Line("/parallel two things")
	for asked := 1; asked <= 2; asked++ {
		term.Until("a prompt", func() bool {
			return strings.Count(term.Text(), "(edit)] Allow run_shell?") == asked && strings.Contains(term.Screen(), "type one")
		})
		term.Answer("y")
	}
	term.Expect("main is done")
	term.Idle()
	p.status("?? a\n?? b\n")
	enter(term, "/agents", "merged")
	setups.Contains(t, term.Text(), "[agent 1 (edit)]", "[agent 2 (edit)]")
}

func TestLiveLinesAndCtrlC(t *testing.T) {
	p := plain(t, script{"1": {shell("echo one >one; sleep 600")}, "2": {stall()}})
	term := p.open("--samples", "2", "--perms", "yolo")
	term.Line("go")
	term.Until("a line for each", func() bool {
		screen := term.Screen()
		return strings.Contains(screen, "run_shell echo one") && strings.Contains(screen, "candidate 2  1 step") && len(p.saved("1/1/one")) == 1
	})
	term.Send("\x03")
	term.Expect("interrupted")
	term.Idle()
	setups.Contains(t, term.Screen(), "!candidate 2  1 step", "the work of candidate 1 is kept in")
	p.status("")
	p.cleared()
}

func TestSmartShiftPlansAndApproveBuildsAtPeak(t *testing.T) {
	s := candidates()
	s["shift"], s["architect"] = replies{say("plan")}, replies{say(contract)}
	p := plain(t, s)
	p.Set("NULLRAY_SMARTSHIFT=1")
	term := p.open()
	enter(term, "something large", "SmartShift: plan mode")
	p.status("")
	enter(term, "/approve peak allow", "* candidate 3")
	p.holds("answer", "right\n")
	if asked := len(p.requests("shift")); asked != 1 {
		t.Errorf("the mode was picked %d times", asked)
	}
}

func TestApproveBuildsInParallel(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a", "b")}, "a": {shell("touch a")}, "b": {shell("touch b")}})
	p.Write("plan.md", contract)
	p.Do("git add -A && git commit -qm plan")
	enter(p.open(), "/approve plan.md parallel allow", "main is done")
	setups.Contains(t, p.requests("main")[0].System, "approved this plan", "orchestrate")
	p.status("?? a\n?? b\n")
}

func TestADeniedCheckOfMergedWorkIsNotForgotten(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a")}, "a": {shell("touch a")}})
	p.config("settings.json", `{"permissions": {"allow": ["Bash(touch a)"]}}`)
	p.Set("NULLRAY_VERIFY=touch ran")
	term := p.open("--mode", "orchestrate")
	enter(term, "go", "not verified: denied", "n")
	enter(term, "/continue", "still not verified")
}
