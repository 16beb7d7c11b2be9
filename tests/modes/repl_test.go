package modes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func planFor(file string) scripted.Reply {
	return scripted.Say("# Greet\n## Steps\n1. Write it\n## Verify\n`test -f " + file + "`\n## Success\nIt exists.\n## Budget\n9 steps\n## To-dos\n- [ ] write " + file + "\n")
}

func start(t *testing.T, replies ...scripted.Reply) (*harness.Home, *scripted.Server, *terminal.Terminal) {
	t.Helper()
	t.Parallel()
	model := scripted.New(t, replies...)
	home := model.NewHome(t)
	term := terminal.Start(t, home.Command())
	term.Idle()
	return home, model, term
}

var say = (*terminal.Terminal).Say

func onlyPlan(t *testing.T, home *harness.Home) (path, text string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(home.Workspace, ".nullray/plans/*.md"))
	if len(paths) != 1 {
		t.Fatalf("the plans are %q, want one", paths)
	}
	content, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return paths[0], string(content)
}

func TestThePlansFileFollowsAnUndo(t *testing.T) {
	home, _, term := start(t, planFor("a.txt"), planFor("b.txt"))
	say(term, "/plan greet", "/approve")
	say(term, "call it b.txt", "write b.txt")
	for _, step := range [...]struct{ command, want string }{{"/undo", "write a.txt"}, {"/rewind undo", "write b.txt"}} {
		term.Complete(step.command, "back to before", "y")
		if _, text := onlyPlan(t, home); !strings.Contains(text, step.want) {
			t.Errorf("after %s the file has:\n%s", step.command, text)
		}
	}
}

func TestRefineThenApprove(t *testing.T) {
	home, model, term := start(t, scripted.Say("In which language?"), planFor("a.txt"), planFor("b.txt"), scripted.Shell("touch c.txt"), scripted.Say("built"), scripted.Say("later"))
	say(term, "/approve", "no complete plan yet")
	say(term, "/plan greet", "In which language?")
	say(term, "English", "/approve")
	term.Line("/approve")
	term.Expect("Build this plan?")
	term.Expect("1 to-do\n")
	term.Answer("n call it b.txt")
	term.Expect("write b.txt")
	term.Idle()
	say(term, "/todo", "the task list is empty")

	path, text := onlyPlan(t, home)
	if !strings.HasSuffix(text, "## To-dos\n\n- [ ] write b.txt\n") {
		t.Fatalf("the revision was not saved:\n%s", text)
	}
	home.Write(path, strings.ReplaceAll(text, "b.txt", "c.txt"))
	say(term, "/approve sideways", "no way to build")
	term.Line("/approve")
	term.Expect("verify: test -f c.txt")
	term.Answer("y allow verify model=builder")
	term.Expect("verify passed: test -f c.txt")
	term.Idle()
	say(term, "/todo done 1", "1. [x] write c.txt")
	say(term, "anything else", "later")

	requests := model.Requests()
	if build := requests[3]; build.Model != "builder" || !strings.Contains(build.News(), "test -f c.txt") || strings.Contains(build.News(), "plan mode") {
		t.Errorf("the build went to %s with:\n%s", build.Model, build.News())
	}
	if told := requests[5].News(); !strings.Contains(told, "situation has changed") || strings.Contains(told, "approved this plan") {
		t.Error("a finished plan is still in the prompt")
	}
}

func TestEditsToThePlanOutFileCountAndAreKept(t *testing.T) {
	t.Parallel()
	home, model := harness.NewHome(t), scripted.New(t, planFor("a.txt"), planFor("b.txt"))
	home.Env = append(home.Env, model.Env(scripted.Chat)...)
	out, mine := filepath.Join(harness.TempDir(t), "plan.md"), planFor("mine.txt").Text
	term := terminal.Start(t, home.Command("--plan-out", out))
	term.Idle()
	say(term, "greet", "/approve")
	home.Write(out, mine)
	say(term, "/approve edit", "outside the workspace; use --plan-in")
	say(term, "again", ".nullray/plans/")
	if _, text := onlyPlan(t, home); !strings.Contains(text, "b.txt") {
		t.Errorf("the revision is:\n%s", text)
	}
	if text, _ := os.ReadFile(out); string(text) != mine {
		t.Errorf("the edited plan became:\n%s", text)
	}
}

func TestPlanModeHasAReadOnlyCell(t *testing.T) {
	home, _, term := start(t)
	say(term, "/plan", "mode plan")
	say(term, "!touch made || echo was-$((1+1))-refused", "was-2-refused")
	if _, err := os.Stat(filepath.Join(home.Workspace, "made")); err == nil {
		t.Error("a command wrote in plan mode")
	}
}

func TestApproveAFileAndAskBeforeVerifying(t *testing.T) {
	home, model, term := start(t, scripted.Use("write_file", `{"path":"a.txt","content":"x"}`), scripted.Say("built"))
	home.Write("mine.md", strings.Replace(planFor("a.txt").Text, "9 steps", "1 step", 1))
	say(term, "/approve mine.md verify", "budget of 1 step is spent")
	term.Line("/continue")
	term.Expect("Allow run_shell?")
	term.Answer("y")
	term.Expect("verify passed: test -f a.txt")
	if got := len(model.Requests()); got != 2 {
		t.Errorf("%d requests, want 2", got)
	}
}

func TestAPlanEndsWithItsConversationOrOnRequest(t *testing.T) {
	home, _, term := start(t, scripted.Use("list_dir", `{"path":"."}`), scripted.Use("list_dir", `{"path":"."}`))
	home.Write("mine.md", strings.Replace(planFor("a.txt").Text, "9 steps", "1 step", 1))
	for _, leave := range []string{"/new", "/approve off"} {
		say(term, "/approve mine.md edit", "is spent")
		say(term, "/verify", "from the plan")
		term.Line(leave)
		say(term, "/verify", "no way to test")
		say(term, "/todo", "the task list is empty")
	}
}

func TestAutoOnAndOff(t *testing.T) {
	_, _, term := start(t, scripted.Shell("touch made"), scripted.Say("done"))
	say(term, "/perms standard", "standard")
	say(term, "/ask", "mode ask")
	say(term, "/auto on", "auto is on: edit mode, perms yolo, 80 steps, verify on")
	say(term, "/verify test -f made", "verify is on: test -f made")
	say(term, "go", "verify passed: test -f made")
	say(term, "/auto off", "auto is off: ask mode, perms standard, 60 steps, verify on")
	say(term, "/verify off", "verify is off")
}
