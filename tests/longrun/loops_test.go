package longrun

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nullray/tests/scripted"
)

// looper gives twelve steps, and then says "done".
func looper(step func(n int) reply) func(*request) reply {
	return func(r *request) reply {
		if r.Number > 12 {
			return say("done")
		}
		return step(r.Number)
	}
}

func TestLoops(t *testing.T) {
	const noFuzzy, noStagnation, noMeaning = "NULLRAY_LOOP_FUZZY=off ", "NULLRAY_LOOP_STAGNATION=0 ", "NULLRAY_LOOP_SEM=off "
	same := func(int) reply { return shell("echo took 0.${RANDOM}s; false") }
	nearly := func(n int) reply { return shell(fmt.Sprint("echo cannot build the parser; false # attempt ", n)) }
	reworded := func(n int) reply {
		words := strings.Fields("why is it so that my old build of this one tiny parser fails")
		return shell("false " + strings.Join(slices.Concat(words[n:], words[:n]), " "))
	}
	unlike := func(n int) reply { return shell("false " + strings.Repeat(string(rune('a'+n)), 30)) }
	for name, c := range map[string]struct {
		step      func(n int) reply
		env, stop string // stop is the reason; empty for no loop
	}{
		"exact":         {same, noFuzzy + noStagnation + noMeaning, "the same run_shell call"},
		"by turns":      {func(n int) reply { return shell(fmt.Sprint("echo ", n%3)) }, "", "the same run_shell call"},
		"flip-flop":     {func(n int) reply { return use("write_file", fmt.Sprintf(`{"path":"a","content":"%d"}`, n%2)) }, "", "the same write_file call"},
		"fuzzy":         {nearly, noStagnation + noMeaning, "nearly the same"},
		"by words":      {reworded, noFuzzy + noStagnation, "reworded"},
		"by embedder":   {reworded, noFuzzy + noStagnation + "NULLRAY_LOOP_SEM=on NULLRAY_EMBED_MODEL=small", "reworded"},
		"stagnant":      {unlike, noFuzzy + noMeaning, "gave the same result"},
		"signals off":   {nearly, noFuzzy + noStagnation + noMeaning, ""},
		"strict cosine": {nearly, noFuzzy + noStagnation + "NULLRAY_LOOP_SEM_THRESHOLD=0.99", ""},
		"small window":  {func(n int) reply { return shell(fmt.Sprint("echo ", n%3)) }, "NULLRAY_LOOP_WINDOW=2", ""},
		"quiet work":    {func(n int) reply { return shell(fmt.Sprint("touch a-long-file-name-", n)) }, "", ""},
		"sleeping":      {func(int) reply { return shell("sleep 0.01; test -e built") }, "", ""},
		"polling": {func(n int) reply {
			if n == 1 {
				return use("run_shell", `{"command":"tail -f /dev/null","background":true}`)
			}
			return use("run_shell", `{"task_id":"1"}`)
		}, "", ""},
		"editing and testing": {func(n int) reply {
			if n%2 == 0 {
				return shell("echo FAIL; false")
			}
			return use("write_file", fmt.Sprintf(`{"path":"a","content":"attempt %d"}`, n))
		}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, looper(c.step), strings.Fields(c.env)...)
			if c.stop == "" {
				lacks(t, u.finish("go"), "loop")
				return
			}
			result, stderr := u.edit("go", "--print-strict")
			if result.Get("stopped").Str != "loop" || result.Get("exit_code").Int() != 1 {
				t.Fatalf("%s\n%s", result.Raw, stderr)
			}
			lacks(t, stderr, "embedder failed")
			all := u.model.Requests()
			lacks(t, all[len(all)-4].News(), "Warning")
			contains(t, all[len(all)-3].News(), "Warning", c.stop)
			contains(t, all[len(all)-2].News(), "You are in a loop")
		})
	}
}

func TestEscalationKeepsToItsCap(t *testing.T) {
	u := newUser(t, looper(func(int) reply { return shell("false") }), "NULLRAY_ESCALATE_MODEL=openai-compat/"+scripted.SideModel, "NULLRAY_ESCALATE_MAX=2")
	result, stderr := u.edit("go")
	var escalated []int
	for _, r := range u.model.Requests() {
		if r.Model == scripted.SideModel {
			escalated = append(escalated, r.Number)
		}
	}
	if !slices.Equal(escalated, []int{5, 6}) || result.Get("stopped").Str != "loop" {
		t.Errorf("escalated %v: %s\n%s", escalated, result.Raw, stderr)
	}
}

func TestAStrongerModelThatFailsIsLeftOut(t *testing.T) {
	u := newUser(t, func(r *request) reply {
		switch {
		case r.Model == scripted.SideModel:
			return scripted.Fail(404, "no such model")
		case strings.Contains(r.News(), "You are in a loop"):
			return say("I am stuck.")
		}
		return shell("false")
	}, "NULLRAY_ESCALATE_MODEL="+scripted.SideModel)
	contains(t, u.finish("go"), "going on without NULLRAY_ESCALATE_MODEL")
}
