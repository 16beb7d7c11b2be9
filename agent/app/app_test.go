package app

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/agent/permit"
	"nullray/agent/store/audittrail"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// unreachable stands for a supervisor that takes no records.
type unreachable struct{}

func (unreachable) Connection(context.Context) (*wire.Conn, error) { return nil, wire.ErrClosed }

// agreeable is a user who says yes.
type agreeable struct{ asked []Question }

func (*agreeable) Show(agent.Event) {}
func (*agreeable) Print(string)     {}
func (u *agreeable) Ask(_ context.Context, q Question) (Answer, error) {
	u.asked = append(u.asked, q)
	return Answer{Name: answerOnce}, nil
}

func newApp(t *testing.T, args string) (*App, *agreeable) {
	t.Helper()
	settings, err := setting.Load(strings.Fields(args), nil)
	if err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	a, err := New(Host{Workspace: root.Name(), Root: root, Audit: audittrail.NewReporter(unreachable{})}, settings, nil)
	if err != nil {
		t.Fatal(err)
	}
	user := &agreeable{}
	a.UI = user
	return a, user
}

func command(line string, run func()) agent.Call {
	return agent.Call{Args: []byte(line), Tool: &agent.Tool{Name: "run_shell", Gate: agent.GateShell,
		Touches: func(args json.RawMessage) (agent.Action, error) {
			return agent.Action{Family: agent.Bash, Command: string(args)}, nil
		},
		Run: func(context.Context, agent.Call) agent.Result { run(); return agent.Result{} },
	}}
}

func TestWithoutAJailEvenYoloNeedsAYes(t *testing.T) {
	a, user := newApp(t, "--perms yolo")
	a.Sandbox = sandbox.MakePlan(sandbox.Warn, sandbox.Host{Seccomp: true, NoNamespaces: "off"}, sandbox.Needs{})
	runs := 0
	a.RunPermitted(t.Context(), command("ls", func() { runs++ }))
	a.Headless = true
	result := a.RunPermitted(t.Context(), command("ls", func() { runs++ }))
	if runs != 1 || len(user.asked) != 1 || !result.Failed || len(a.Denials()) != 1 {
		t.Errorf("%d runs, %d questions, and headless %+v", runs, len(user.asked), result)
	}
}

func TestOnlyAnApprovedCallLeavesTheReadOnlyCell(t *testing.T) {
	a, _ := newApp(t, "--gate 0")
	lifted := false
	a.RunPermitted(t.Context(), command("make", func() { lifted = a.Cell() == a.EditCell }))
	if !lifted || a.Cell() != a.ReadCell {
		t.Errorf("the edit cell is used in the call: %v; after it: %v", lifted, a.Cell() == a.EditCell)
	}
	if a, _ = newApp(t, "--mode ask --perms yolo"); a.Cell() != a.ReadCell || a.CycleMode().Name != setting.ModeEdit || a.Cell() != a.EditCell {
		t.Error("the cell does not follow the mode")
	}
}

func TestAnAnswerWithAConditionIsNoYes(t *testing.T) {
	a, _ := newApp(t, "")
	question := a.approvalQuestion(t.Context(), command("ls", nil), agent.Action{Command: "ls"}, permit.Verdict{})
	for line, want := range map[string]Answer{
		" Y ": {Name: "y"}, "/allow": {Name: "y"}, "No, use make": {"n", "use make"}, "/deny too slow": {"n", "too slow"},
		"": {}, "yes but only in src": {}, "a": {}, "nope": {},
	} {
		if got, ok := question.Match(line); got != want || ok != (want != Answer{}) {
			t.Errorf("%q reads as %+v", line, got)
		}
	}
}

func TestAPathIsNoSlashCommand(t *testing.T) {
	for line, want := range map[string]bool{"/mode ask": true, " /status\n": true, "/etc/hosts is wrong": false, "/* why */": false, "/": false, "a /mode": false} {
		if _, _, got := ParseCommand(line); got != want {
			t.Errorf("%q is a command: %v", line, got)
		}
	}
}

func TestASubagentsUsageAddsUp(t *testing.T) {
	root, _ := newApp(t, "")
	parent, err := New(root.Host, root.Settings(), root)
	if err != nil {
		t.Fatal(err)
	}
	child, err := New(parent.Host, parent.Settings(), parent)
	if err != nil {
		t.Fatal(err)
	}
	parent.AddUsage(model.Usage{Prompt: 1})
	child.AddUsage(model.Usage{Prompt: 2})
	if parent.Usage().Total.Prompt != 3 || child.Usage().Total.Prompt != 2 || root.Usage().Requests != 2 {
		t.Errorf("parent %+v, child %+v", parent.Usage(), child.Usage())
	}
}

func TestANewHistoryHasNoKnownSize(t *testing.T) {
	a, _ := newApp(t, "")
	a.Emit(agent.Replied{Reply: model.Reply{Usage: model.Usage{Prompt: 7}}})
	before := a.Usage().Last.Prompt
	if a.History.Replace(nil); before != 7 || a.Usage().Last.Prompt != 0 {
		t.Errorf("%d tokens before, %d after", before, a.Usage().Last.Prompt)
	}
}

func TestConfinedCommandsRunUnaskedOnlyWithinTheAdministratorsBounds(t *testing.T) {
	for permitted, want := range map[string]bool{"ask allow": true, "ask adaptive": false} {
		a, user := newApp(t, "")
		a.Sandbox.Method = sandbox.Namespaces
		a.Settings().Bounds.Allow = map[string][]string{setting.Perms.Name: strings.Fields(permitted)}
		a.RunPermitted(t.Context(), command("ls", func() {}))
		_, offered := user.asked[0].Match(answerProject)
		a.RunConfined(true)
		a.RunPermitted(t.Context(), command("ls", func() {}))
		if unasked := len(user.asked) == 1; offered != want || unasked != want {
			t.Errorf("with %s: offered %t, unasked %t", permitted, offered, unasked)
		}
	}
}
