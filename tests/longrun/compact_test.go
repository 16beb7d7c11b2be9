package longrun

import (
	"fmt"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

const (
	goal = "Port the parser, and never touch vendor."
	plan = "## Steps\n1. lexer\n2. grammar"
)

func wantsNotes(r *request) bool { return strings.Contains(r.Last().Text, "replaced by your notes") }

// rambler plans, edits one file, and then fills the context with its own words.
func rambler(steps int, notes func(*request) reply) func(*request) reply {
	step := 0
	return func(r *request) reply {
		if wantsNotes(r) {
			return notes(r)
		}
		next := shell(fmt.Sprint("echo step-", step))
		next.Text = strings.Repeat("Thinking aloud. ", 200)
		switch step++; {
		case step == 1:
			next = use("write_file", `{"path":"src/lexer.c","content":"x"}`)
			next.Text = plan
		case step == 2:
			next = use("todo_write", `{"todos":[{"content":"port the grammar","status":"in_progress"}]}`)
		case step > steps:
			next = say("done")
		}
		return next
	}
}

func keepsTheEssentials(t *testing.T, r *request) {
	t.Helper()
	contains(t, r.History(), goal, plan, `Files changed: ["src/lexer.c"]`)
	contains(t, r.History(), "[>] port the grammar")
	lacks(t, r.History(), "\nstep-3\n")
}

func TestCompactionKeepsTheGoalThePlanAndTheFiles(t *testing.T) {
	for _, wire := range scripted.Wires() {
		t.Run(string(wire), func(t *testing.T) {
			const window = 10_000
			u := newUser(t, rambler(30, func(*request) reply { return say("The lexer is ported.") }), fmt.Sprint("NULLRAY_CONTEXT=", window))
			u.Env = append(u.Env, u.model.Env(wire)...)
			compactions := strings.Count(u.finish(goal, "--session", "long"), "compacted the conversation")
			keepsTheEssentials(t, u.last())
			contains(t, u.last().History(), "The lexer is ported.")
			for _, r := range u.model.Requests() {
				if len(r.Body)/4 > window {
					t.Errorf("request %d has %d tokens", r.Number, len(r.Body)/4)
				}
			}
			if broken := brokenAt(u.model.Requests()); compactions < 2 || compactions > 5 || len(broken) != compactions {
				t.Errorf("%d compactions, and requests %v spoil the cache", compactions, broken)
			}
			u.finish("go on", "--session", "long")
			keepsTheEssentials(t, u.last())
		})
	}
}

func TestOverflowIsSurvivedWithoutTheModel(t *testing.T) {
	for name, window := range map[string]string{"unforeseen": "", "of the request for notes too": "10000"} {
		t.Run(name, func(t *testing.T) {
			tooLong := scripted.Fail(400, "This model's maximum context length is 10000 tokens")
			model, refused := rambler(30, func(*request) reply { return tooLong }), 0
			u := newUser(t, func(r *request) reply {
				if len(r.Body) > 40_000 {
					refused++
					return tooLong
				}
				return model(r)
			}, "NULLRAY_CONTEXT="+window)
			u.finish(goal)
			keepsTheEssentials(t, u.last())
			if contains(t, u.last().History(), "- run_shell"); refused > 1 {
				t.Errorf("the limit was met %d times", refused)
			}
		})
	}
}

func TestThePromptOfALaterTurnOutlastsAVerifiersMessage(t *testing.T) {
	const later = "Now port the printer."
	model := rambler(20, func(*request) reply { return say("notes") })
	u := newUser(t, func(r *request) reply {
		if r.Number <= 3 {
			return inTurn(say("done"), use("write_file", `{"path":"a","content":"x"}`))(r)
		}
		return model(r)
	}, "NULLRAY_CONTEXT=10000", "NULLRAY_VERIFY=test -e src/lexer.c")
	u.finish(goal, "--session", "long")
	contains(t, u.finish(later, "--session", "long"), "compacted")
	contains(t, u.last().History(), goal, later)
}

func TestOneResultLargerThanTheContextIsCut(t *testing.T) {
	u := newUser(t, inTurn(use("read_file", `{"path":"big.txt"}`)), "NULLRAY_CONTEXT=4096")
	u.Write("big.txt", strings.Repeat("a line of a long file\n", 2000))
	u.finish(goal)
	if contains(t, u.last().History(), goal, "cut to fit the context"); len(u.last().Body)/4 > 4096 {
		t.Errorf("the request has %d bytes", len(u.last().Body))
	}
}

func TestAPromptThatCannotFitIsAnError(t *testing.T) {
	u := newUser(t, func(*request) reply { return scripted.Fail(400, "prompt is too long") })
	if result, _ := u.edit(strings.Repeat("word ", 9000)); result.Get("stopped").Str != "error" || len(u.model.Requests()) != 1 {
		t.Errorf("%d requests, then %s", len(u.model.Requests()), result.Raw)
	}
}

func TestOldResultsBecomeStubsInBatches(t *testing.T) {
	const steps = 40
	u := newUser(t, func(r *request) reply {
		switch {
		case r.Number <= steps:
			return shell(fmt.Sprintf("echo first-of-$((%d)); seq 600", r.Number))
		case r.Number == steps+1:
			return onArtifact(r, "read_artifact", `"limit":1`)
		}
		return say("done")
	}, "NULLRAY_CONTEXT=24000")
	lacks(t, u.finish(goal), "compacted")
	lacks(t, u.last().History(), "first-of-2\n")
	contains(t, u.last().History(), "Its last line: 600]", "first-of-40\n")
	contains(t, u.last().News(), "1\tfirst-of-1\n")
	if broken := brokenAt(u.model.Requests()); len(broken) == 0 || len(broken) > steps/8 {
		t.Errorf("requests %v spoil the cache", broken)
	}
}

func TestCompactAndContextCommands(t *testing.T) {
	u := newUser(t, rambler(5, func(r *request) reply {
		contains(t, r.Last().Text, "dwell on: the lexer")
		return say("The lexer is ported.")
	}))
	term := terminal.Start(t, u.Command("--perms", "allow"))
	for _, step := range [][]string{
		{"/compact", "too short to compact"}, {goal, "done"},
		{"/context", "system prompt (full)", "replies and calls", "results of run_shell", "of 128000"},
		{"/compact the lexer", "compacted the conversation"}, {"/context", "notes from compaction"},
	} {
		term.Idle()
		term.Line(step[0])
		for _, text := range step[1:] {
			term.Expect(text)
		}
	}
	term.Idle()
	term.Line("go on")
	harness.Eventually(t, "the model is asked", func() bool { return strings.Contains(u.last().News(), "go on") })
	keepsTheEssentials(t, u.last())
}
