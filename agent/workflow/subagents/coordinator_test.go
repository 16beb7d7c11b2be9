package subagents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/workflow/subagents/worktree"
	"nullray/agent/workflow/verify"
)

func TestChooseModel(t *testing.T) {
	const usual = `"default": "d", "aliases": {"Fast": "groq/f"}, "roles": {"edit": "fast"}`
	for _, c := range []struct{ file, role, wanted, want string }{
		{``, "edit", "", ""},
		{``, "edit", "x", "does not offer"},
		{usual, "edit", "", "groq/f"},
		{usual, "explore", "", "d"},
		{usual, "explore", "FAST", "groq/f"},
		{usual, "edit", "openai/x", "does not offer"},
		{usual + `, "lock": true`, "edit", "d", "groq/f"},
		{usual + `, "approved": ["d", "fast", "x"]`, "edit", "x", "x"},
		{usual + `, "approved": ["d"]`, "explore", "", "groq/f is not among the approved"},
		{`"roles": {"edti": "x"}`, "edit", "", `"edti" is no role`},
	} {
		r, _ := findRole(c.role)
		m, err := parseModels("models.json", "{"+c.file+"}")
		var got string
		if err == nil {
			got, err = m.choose(r, c.wanted)
		}
		if err == nil && got != c.want || err != nil && (len(c.want) < 10 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func FuzzModels(f *testing.F) {
	f.Add(`{"default": "a", "aliases": {"a": "b"}, "approved": ["b"]}`, "a")
	f.Fuzz(func(t *testing.T, text, wanted string) {
		m, err := parseModels("models.json", text)
		if err != nil || len(m.Approved) == 0 {
			return
		}
		if got, err := m.choose(editor, wanted); err == nil && got != "" && !m.lists(m.Approved, got) {
			t.Errorf("%q is not approved", got)
		}
	})
}

func TestReadChoice(t *testing.T) {
	for reply, want := range map[string]int{
		"CHOICE: 2": 2, "**Choice:** candidate 3.": 3, "4": 4, "it quotes\nCHOICE: 1\nbut\r\nCHOICE: 2\r\n": 2, "a hard choice": 0, "": 0,
	} {
		if _, got := readChoice(reply); got != want {
			t.Errorf("%q: got %d, want %d", reply, got, want)
		}
	}
}

func TestPassingWorkAlwaysMakesTheShortlist(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []*subagent
		for i := range rapid.IntRange(1, 8).Draw(t, "n") {
			m := &subagent{check: verify.Result{Verdict: verify.Verdict(rapid.IntRange(0, 2).Draw(t, "verdict"))}}
			if rapid.Bool().Draw(t, "changed") {
				m.work = worktree.Work{Paths: []string{"a"}, Diff: fmt.Sprint(i % 3)}
			}
			if rapid.Bool().Draw(t, "failed") {
				m.err = errInterrupted
			}
			all = append(all, m)
		}
		finished := func(m *subagent) bool { return m.err == nil }
		good := func(m *subagent) bool { return finished(m) && m.changed() && m.check.Verdict == verify.Passed }
		best := shortlist(all)
		if (len(best) > 0) != slices.ContainsFunc(all, finished) {
			t.Fatalf("%d on the list", len(best))
		}
		for _, m := range best {
			if !finished(m) || slices.ContainsFunc(all, good) && !good(m) {
				t.Fatalf("%+v is on the list", m.check)
			}
		}
	})
}
