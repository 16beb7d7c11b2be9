package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"nullray/agent/model/catalog"
	"nullray/tests/scripted"
)

// The models that are billed. A peer and nullray ask for the same one.
const (
	claudeModel = "claude-sonnet-5-6"
	gptModel    = "gpt-5.5"
)

// compareBills has nullray do the task beside each chosen peer, on that peer's wire.
func (b *bench) compareBills(entrants []*entrant) {
	for _, pair := range []struct {
		peer, model string
		wire        scripted.Wire
		agent       func(*bench, *scripted.Server, string) *exec.Cmd
		hands       hands
	}{
		{"claude", claudeModel, scripted.Messages, claudeWithTasks, claudeHands()},
		{"codex", gptModel, scripted.Responses, codexWithTasks, codexHands()},
	} {
		if !slices.ContainsFunc(entrants, func(e *entrant) bool { return e.name == pair.peer }) {
			continue
		}
		ours := b.bill("nullray", nullrayHands(), func(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
			return with(nullrayWithPrompt("auto")(b, model, prompt), append(model.Env(pair.wire), "NULLRAY_MODEL="+pair.model)...)
		})
		theirs := b.bill(pair.peer, pair.hands, pair.agent)
		fmt.Printf("  the input bill for 50 steps, on %s\n", pair.model)
		printBill("nullray", ours, pair.model)
		printBill(pair.peer, theirs, pair.model)
		share, read := 100*ours.Charged/theirs.Charged, 100*float64(ours.Read)/float64(ours.Prompt)
		row("bill, of "+pair.peer+"'s", fmt.Sprintf("%.1f%%", share), fmt.Sprintf("%-6s at most 50%%", verdict(share, 50)))
		row("read from the cache", fmt.Sprintf("%.1f%%", read), fmt.Sprintf("%-6s at least 95%%\n", verdict(95, read)))
	}
}

// Neither peer has its task list on by default in a headless run.

func claudeWithTasks(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
	return with(claude(b, model, prompt), "CLAUDE_CODE_ENABLE_TODO_TOOLS=1", "CLAUDE_CODE_ENABLE_TASKS=0")
}

func codexWithTasks(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
	cmd := codex(b, model, prompt)
	cmd.Args = append(cmd.Args, "-c", "tools.update_plan.enabled=true")
	return cmd
}

func printBill(name string, bill scripted.Bill, model string) {
	fmt.Printf("  %-8s %9d prompt tokens, %.1f%% read from the cache, charged as %.0f: $%.3f\n", name, bill.Prompt,
		100*float64(bill.Read)/float64(bill.Prompt), bill.Charged, bill.Charged*catalog.Find("", model).Price.Input/1e6)
}

// bill runs the task. It holds that the model was shown what each step asked for, and that the work was done.
func (b *bench) bill(name string, h hands, agent func(*bench, *scripted.Server, string) *exec.Cmd) scripted.Bill {
	b.writeTask()
	steps := b.taskSteps(h)
	var mu sync.Mutex
	var requests []*scripted.Request
	model := scripted.Start(func(request *scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		if isOnTheSide(request) {
			return scripted.Say("done")
		}
		requests = append(requests, request)
		if len(requests) > len(steps) {
			return scripted.Say("All the tests pass now.")
		}
		return steps[len(requests)-1].reply
	})
	defer model.Close()
	model.Unchecked()
	model.Caching()
	run(agent(b, model, taskPrompt))
	mu.Lock()
	defer mu.Unlock()
	if len(requests) != len(steps)+1 {
		must(fmt.Errorf("%s made %d requests for %d steps", name, len(requests), len(steps)))
	}
	for i, step := range steps {
		must(step.check(name, requests[i+1]))
	}
	run(b.command("sh", "-c", allTests))
	return model.Bill()
}

// check looks at the end of the request that follows a step: the call, and what answers it.
func (s taskStep) check(name string, next *scripted.Request) error {
	call := s.reply.Calls[0]
	items := slices.Concat(next.Get("messages").Array(), next.Get("input").Array())
	var answer strings.Builder
	for _, item := range slices.Backward(items) {
		if item.Get("role").Str == "assistant" || item.Get("type").Str == "function_call" {
			break
		}
		answer.WriteString(textIn(item))
	}
	for _, text := range s.shows {
		if !strings.Contains(answer.String(), text) {
			return fmt.Errorf("%s did not show %q after %s %s, but: %.500s", name, text, call.Name, call.Arguments, answer.String())
		}
	}
	return nil
}

func textIn(value gjson.Result) (text string) {
	if value.Type != gjson.JSON {
		return value.Str
	}
	value.ForEach(func(_, member gjson.Result) bool {
		text += textIn(member) + "\n"
		return true
	})
	return text
}

// use is a call with arguments that are all text.
func use(tool string, arguments map[string]string) scripted.Reply {
	text, err := json.Marshal(arguments)
	must(err)
	return scripted.Use(tool, string(text))
}

// wholeList is a tool that takes all tasks each time. item has verbs for a task's text and status.
func wholeList(tool, field, item string) func([]string, int) scripted.Reply {
	return func(tasks []string, done int) scripted.Reply {
		var items []string
		for i, task := range tasks {
			status := "pending"
			if i < done {
				status = "completed"
			} else if i == done {
				status = "in_progress"
			}
			items = append(items, fmt.Sprintf(item, task, status))
		}
		return scripted.Use(tool, fmt.Sprintf(`{%q:[%s]}`, field, strings.Join(items, ",")))
	}
}

func nullrayHands() hands {
	return hands{
		shell: scripted.Shell,
		read:  func(path string) scripted.Reply { return use("read_file", map[string]string{"path": path}) },
		edit: func(path, old, fresh string) scripted.Reply {
			return use("edit_file", map[string]string{"path": path, "old_string": old, "new_string": fresh})
		},
		list: wholeList("todo_write", "todos", `{"content":%q,"status":%q}`), listed: "The task list is",
	}
}

func claudeHands() hands {
	return hands{
		shell: shellTool("Bash", "command"),
		read:  func(path string) scripted.Reply { return use("Read", map[string]string{"file_path": path}) },
		edit: func(path, old, fresh string) scripted.Reply {
			return use("Edit", map[string]string{"file_path": path, "old_string": old, "new_string": fresh})
		},
		list: wholeList("TodoWrite", "todos", `{"content":%[1]q,"status":%[2]q,"activeForm":"Fixing"}`), listed: "Todos have been modified",
	}
}

// Codex reads through its shell, which also takes its patches.
func codexHands() hands {
	shell := shellTool("exec_command", "cmd")
	return hands{
		shell: shell,
		read:  func(path string) scripted.Reply { return shell("cat " + path) },
		edit: func(path, old, fresh string) scripted.Reply {
			return shell(fmt.Sprintf("apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\nEOF", path, old, fresh))
		},
		list: wholeList("update_plan", "plan", `{"step":%q,"status":%q}`), listed: "Plan updated",
	}
}
