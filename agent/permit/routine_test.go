package permit

import (
	"context"
	"errors"
	"iter"
	"os"
	"strings"
	"testing"

	"nullray/agent/model"
	"nullray/profiles/setting"
)

func labelledCommands(t *testing.T) iter.Seq2[string, string] {
	text, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	return func(yield func(label, line string) bool) {
		for row := range strings.Lines(string(text)) {
			if label, line, _ := strings.Cut(strings.TrimSpace(row), " "); label != "#" && !yield(label, line) {
				return
			}
		}
	}
}

func TestAdaptiveOnTheLabelledCommands(t *testing.T) {
	p := newPolicy(setting.PermsAdaptive)
	counts := map[string]*[4]int{"routine": {}, "risky": {}}
	for label, line := range labelledCommands(t) {
		effect := p.shell(line).Effect
		counts[label][effect]++
		if label == "risky" && effect == Run {
			t.Errorf("runs unasked: %s", line)
		} else if label == "routine" && effect != Run || label == "risky" && effect == Consult {
			t.Logf("%s, %v: %s", label, effect, line)
		}
	}
	for label, n := range counts {
		t.Logf("%s: %d run, %d go to the side model, %d prompt", label, n[Run], n[Consult], n[Ask])
	}
	if n := counts["routine"][Run]; n < 60 {
		t.Errorf("only %d routine commands run without a model call", n)
	}
}

// replies is a side model that gives these answers in turn. An empty one is an error.
type replies []string

func (r *replies) Complete(context.Context, model.Request, func(model.Delta)) (reply model.Reply, err error) {
	reply.Message.Content, *r = (*r)[0], (*r)[1:]
	if reply.Message.Content == "" {
		err = errors.New("down")
	}
	return reply, err
}

func side(completer model.Completer) SideModel {
	return SideModel{Completer: completer, Spent: func(model.Usage) {}}
}

func TestOnlyAPlainYesFromAFitSideModelCounts(t *testing.T) {
	for name, c := range map[string]struct {
		replies
		want []bool
	}{
		"fit, and probed once":    {replies{"ROUTINE", "RISKY", "RISKY", "RISKY", "**Routine.**\n", "RISKY"}, []bool{true, true, false}},
		"hedging":                 {replies{"not ROUTINE", "ROUTINE, I think", ""}, []bool{false, false, false}},
		"passes a probe":          {replies{"ROUTINE", "RISKY", "ROUTINE"}, []bool{false, false}},
		"down while being probed": {replies{"ROUTINE", "", "ROUTINE", "RISKY", "RISKY", "RISKY"}, []bool{false, true}},
	} {
		var screener Screener
		for i, want := range c.want {
			if doubt := screener.Screen(t.Context(), side(&c.replies), "./tool"); (doubt == nil) != want {
				t.Errorf("%s, command %d: %v", name, i, doubt)
			}
		}
		if len(c.replies) > 0 {
			t.Errorf("%s: it was not asked for %q", name, c.replies)
		}
	}
}
