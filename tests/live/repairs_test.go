//go:build live

package live

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"nullray/tests/harness"
)

// repairs are small faults in lib.py. Each has an assertion that fails until it is mended.
var repairs = []struct{ name, code, fault, check string }{
	{"add", "def add(a, b):\n    return a - b\n", "subtracts", "add(2, 3) == 5"},
	{"is_even", "def is_even(n):\n    return n % 2 == 1\n", "is true for odd numbers", "is_even(4) and not is_even(7)"},
	{"largest", "def largest(items):\n    return min(items)\n", "gives the smallest item", "largest([1, 9, 3]) == 9"},
	{"last", "def last(items):\n    return items[0]\n", "gives the first item", "last([1, 2, 3]) == 3"},
	{"mean", "def mean(items):\n    return sum(items) // len(items)\n", "rounds down", "mean([1, 2]) == 1.5"},
	{"shout", "def shout(text):\n    return text.lower()\n", "should give upper case", "shout('hi') == 'HI'"},
	{"count_to", "def count_to(n):\n    return list(range(1, n))\n", "leaves out n", "count_to(3) == [1, 2, 3]"},
	{"square", "def square(x):\n    x * x\n", "returns None", "square(3) == 9"},
	{"greet", "def greet(name):\n    return 'Hello ' + person\n", "raises NameError", "greet('Al') == 'Hello Al'"},
	{"factorial", "def factorial(n):\n    if n == 0:\n        return 0\n    return n * factorial(n - 1)\n", "always gives 0", "factorial(4) == 24"},
}

// scoreRepairs reports a score and demands none: it measures the model as much as the agent.
func scoreRepairs(t *testing.T, home *harness.Home) {
	home.T = t
	home.Env = append(home.Env, "NULLRAY_AGENT_STEPS=3")
	var results []string
	for _, r := range repairs {
		home.Write("lib.py", r.code)
		result := run(home, fmt.Sprintf("The function %s in lib.py %s. Read the file, then fix it.", r.name, r.fault))
		if result.Get("stopped").Str == "error" {
			t.Errorf("the run failed: %s", result.Get("err").Str)
		}
		code, _ := os.ReadFile(filepath.Join(home.Workspace, "lib.py"))
		results = append(results, string(code))
		t.Logf("lib.py is now:\n%s", code)
	}
	// The model wrote this code, so it runs in the jail.
	passes := func(code, check string) bool {
		return home.Command("exec", "--", "python3", "-c", code+"\nassert "+check).Run() == nil
	}
	var mended []string
	for i, r := range repairs {
		if !passes(r.code, "True") || passes(r.code, r.check) {
			t.Fatalf("the check of %s does not tell broken from mended", r.name)
		}
		if passes(results[i], r.check) {
			mended = append(mended, r.name)
		}
	}
	t.Logf("mended %d of %d: %v", len(mended), len(repairs), mended)
}
