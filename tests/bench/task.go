package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"nullray/tests/scripted"
)

// The task that is billed: eight Python modules of 120 lines, each with one fault and a file of
// tests. The model writes a task list and runs all tests. For each module it then searches, reads
// the tests and the code, edits, tests again and updates the list. That makes 50 steps.

const (
	taskPrompt = "The tests fail. Find out why, and fix the code."
	allTests   = "python3 -B -m unittest discover -s tests -t ."
)

func taskModules() []string {
	return []string{"orders", "invoices", "refunds", "shipping", "stock", "coupons", "taxes", "reports"}
}

// hands are an agent's own tools for the task's steps.
type hands struct {
	shell func(command string) scripted.Reply
	read  func(path string) scripted.Reply
	edit  func(path, old, fresh string) scripted.Reply
	// list has the tasks before done completed, and that one in progress.
	list func(tasks []string, done int) scripted.Reply
	// listed is part of the answer to that.
	listed string
}

// taskStep is a reply, and what the model must then be shown.
type taskStep struct {
	reply scripted.Reply
	shows []string
}

func (b *bench) taskSteps(h hands) []taskStep {
	var tasks []string
	for _, module := range taskModules() {
		tasks = append(tasks, "Fix the failing test of "+module)
	}
	read := func(name string) taskStep {
		path := filepath.Join(b.workspace, name)
		text, err := os.ReadFile(path)
		must(err)
		step := taskStep{reply: h.read(path)}
		for line := range strings.Lines(string(text)) {
			step.shows = append(step.shows, strings.TrimSpace(line))
		}
		return step
	}
	steps := []taskStep{{h.list(tasks, 0), []string{h.listed}}, {h.shell(allTests), []string{"failures=8"}}}
	for i, module := range taskModules() {
		code := "shop/" + module + ".py"
		steps = append(steps,
			taskStep{h.shell("grep -rn " + module + "_rule_7 shop tests"), []string{"def " + module + "_rule_7"}},
			read("tests/test_"+module+".py"),
			read(code),
			taskStep{reply: h.edit(filepath.Join(b.workspace, code), "    return round(total - 7, 2)", "    return round(total + 7, 2)")},
			taskStep{h.shell("python3 -B -m unittest -v tests.test_" + module), []string{"Ran 10 tests", "OK"}},
			taskStep{h.list(tasks, i+1), []string{h.listed}})
	}
	return steps
}

const ruleSource = `

def %[1]s_rule_%[2]d(items, rate=%[2]d):
    """Sum the open %[1]s at the given rate, with the fee of rule %[2]d."""
    if rate < 0:
        raise ValueError("the rate of rule %[2]d must not be negative")
    total = 0
    for item in items:
        if item.get("closed"):
            continue
        total += item["amount"] * rate
    return round(total %[3]s %[2]d, 2)
`

const ruleTest = `
    def test_rule_%[2]d(self):
        items = [{"amount": 2}, {"amount": 5, "closed": True}]
        self.assertEqual(%[1]s.%[1]s_rule_%[2]d(items), %[3]d)
`

// writeTask puts the project in the workspace, with its faults.
func (b *bench) writeTask() {
	for _, module := range taskModules() {
		code := fmt.Appendf(nil, "\"\"\"The rules for %s.\"\"\"\n", module)
		tests := fmt.Appendf(nil, "import unittest\n\nfrom shop import %s\n\n\nclass Rules(unittest.TestCase):", module)
		for rule := 1; rule <= 10; rule++ {
			sign := "+"
			if rule == 7 {
				sign = "-"
			}
			code = fmt.Appendf(code, ruleSource, module, rule, sign)
			tests = fmt.Appendf(tests, ruleTest, module, rule, 3*rule)
		}
		write(filepath.Join(b.workspace, "shop", module+".py"), string(code))
		write(filepath.Join(b.workspace, "tests", "test_"+module+".py"), string(tests))
	}
	write(filepath.Join(b.workspace, "tests/__init__.py"), "")
	run(b.command("sh", "-c", "git add -A && git commit -q --allow-empty -m task"))
}
