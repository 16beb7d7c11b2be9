package permit

import (
	"context"
	"errors"
	"iter"
	"os"
	"strings"
	"testing"

	"nullray/agent/model"
	"nullray/profiles"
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
	p := newPolicy(profiles.PermsAdaptive)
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

type fixedReply struct {
	text string
	err  error
}

func (f fixedReply) Complete(context.Context, model.Request, func(model.Delta)) (model.Reply, error) {
	return model.Reply{Message: model.Message{Content: f.text}}, f.err
}

func TestOnlyAPlainYesFromTheSideModelCounts(t *testing.T) {
	for reply, want := range map[fixedReply]bool{
		{text: "ROUTINE"}: true, {text: "**Routine.**\n"}: true,
		{text: "RISKY"}: false, {text: "not ROUTINE"}: false, {text: "ROUTINE, I think"}: false, {}: false, {"ROUTINE", errors.New("cut")}: false,
	} {
		if got, _ := AskSideModel(t.Context(), reply, "./tool"); got != want {
			t.Errorf("%+v counts as %v", reply, got)
		}
	}
}
