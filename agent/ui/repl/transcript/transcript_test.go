package transcript

import (
	"strings"
	"testing"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/agent/ui/repl/screen"
	"nullray/profiles/setting"
)

func TestACallOfATaskIsNamedByIt(t *testing.T) {
	for args, want := range map[string]string{
		`{"task_id":1,"stop":true}`:        "task 1",
		`{"task_id":"2","input":"yes\n"}`:  "task 2 < yes",
		`{"command":"make","task_id":"2"}`: "make",
	} {
		if got := subject(agent.Call{Tool: &agent.Tool{}, Args: []byte(args)}); got != want {
			t.Errorf("%s is shown as %q", args, got)
		}
	}
}

func FuzzShow(f *testing.F) {
	f.Add(" read_file\n", `{"pattern":"a"}`, "| a |\n|-|\n# b \x1b[2J", "--- a\n+++ b\n@@ -1 +1 @@\n-a\n+b\n", true)
	f.Fuzz(func(t *testing.T, name, args, text, diff string, failed bool) {
		out := &Transcript{Screen: &screen.Screen{Smart: true}, Settings: func() *setting.Settings { return &setting.Settings{} }}
		call := agent.Call{Tool: &agent.Tool{Name: name}, Args: []byte(args)}
		out.Replay([]model.Message{{Role: model.User, Content: text}, {Role: model.Assistant, Content: diff, ToolCalls: []model.ToolCall{{Name: name}}}})
		for _, event := range []agent.Event{agent.Reasoning{Text: text}, agent.Text{Text: text}, agent.CallStarted{Call: call},
			agent.CallEnded{Call: call, Result: agent.Result{Text: text, Diff: diff, Failed: failed}}} {
			out.Show(event)
		}
		block, err := out.Blocks.Find("")
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range block.Rows() {
			if strings.ContainsAny(row.String(), "\x1b\r\n") {
				t.Errorf("a row holds %q", row)
			}
		}
	})
}
