//go:build live

package live

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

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

// Both agents get these limits, and greedy sampling from the server.
const (
	replyTokens = 128
	taskTime    = 15 * time.Minute
)

// TestRepairs reports scores and demands none: they measure the model as much as the agent.
func TestRepairs(t *testing.T) {
	host := llamaServer(t, os.Getenv("LIVE_MODEL"), "-c", "8192", "--cache-reuse", "256", "--temp", "0")
	t.Run("nullray", func(t *testing.T) {
		home := harness.NewHome(t)
		home.Env = append(home.Env, "NULLRAY_PROVIDER=llamacpp", "LLAMA_CPP_HOST="+host, "NULLRAY_HTTP_TIMEOUT=0", "NULLRAY_TEMPERATURE=0",
			"NULLRAY_AGENT_STEPS=3", fmt.Sprint("NULLRAY_MAX_TOKENS=", replyTokens))
		var later cacheCount
		scoreRepairs(t, home, func(prompt string) { repair(t, home, prompt, &later) })
		share := 100 * float64(later.cached) / float64(later.prompt)
		if t.Logf("from the second step on, %d of %d prompt tokens came from the cache: %.1f%%", later.cached, later.prompt, share); !(share >= 90) {
			t.Error("the target is 90%")
		}
	})
	t.Run("pi", func(t *testing.T) {
		home := harness.NewHome(t)
		scoreRepairs(t, home, piAgent(t, home, host))
	})
}

type cacheCount struct{ prompt, cached int64 }

// repair runs nullray with the file tools, and counts the tokens of all steps but the first.
func repair(t *testing.T, home *harness.Home, prompt string, later *cacheCount) {
	out, _ := home.Command("--print", "--mode", "edit", "--perms", "allow", "--gate", "write", "--timeout", taskTime.String(), "--output-format", "stream-json", prompt).Output()
	replies := 0
	for line := range strings.Lines(string(out)) {
		switch event := gjson.Parse(line); event.Get("type").Str {
		case "reply":
			if replies++; replies > 1 {
				later.prompt += event.Get("usage.prompt_tokens").Int()
				later.cached += event.Get("usage.cached_tokens").Int()
			}
			t.Logf("%q %s", event.Get("text").Str, event.Get("usage.@values"))
		case "tool_call", "tool_result":
			t.Logf("%s %s%q", event.Get("tool"), event.Get("arguments"), event.Get("text").Str)
		case "result":
			if event.Get("stopped").Str == "error" {
				t.Errorf("the run failed: %s", event.Get("err").Str)
			}
		}
	}
}

func scoreRepairs(t *testing.T, home *harness.Home, agent func(prompt string)) {
	var results []string
	for _, r := range repairs {
		home.Write("lib.py", r.code)
		agent(fmt.Sprintf("The function %s in lib.py %s. Read the file, then fix it.", r.name, r.fault))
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
