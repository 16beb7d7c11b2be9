package permit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/setting"
)

// lines nests the programs good and bad in shell syntax.
func lines(depth int) *rapid.Generator[string] {
	leaves := rapid.SampledFrom([]string{"good", "good a", "good bad", "good 'bad'", "bad", "b'a'd", `b\ad x`, `"bad"`, "ba\\\nd", "{bad,x}", "$(echo bad)", `$'\x62ad'`})
	if depth == 0 {
		return leaves
	}
	forms := []string{"A", "A; B", "A && B", "A || B", "A | B", "A\nB", "( A )", "{ A; }", "good $( A )", `good "$( A )"`, "good `A`", "good ${x:-$( A )}",
		"good <<E\n$( A )\nE", "good <<< $( A )", "if A; then B; fi", "for i in 1; do A; done", "case x in x) A;; esac", "! A", "time A", "x=1 A", "x=$( A )",
		"env A", "env -u x A", "timeout 9 A", "nice -n1 A", "command A", "exec A", "eval A", "sh -c Q", "bash -ec Q", "eval Q", "trap Q EXIT", "echo Q | sh",
		"echo x | xargs A", "find . -maxdepth 0 -exec A ';'", "f() { A; }; f", "good # A", "good Q"}
	return rapid.Custom(func(t *rapid.T) string {
		a, b := lines(depth-1).Draw(t, "a"), leaves.Draw(t, "b")
		return strings.NewReplacer("A", a, "B", b, "Q", "'"+strings.ReplaceAll(a, "'", `'\''`)+"'").Replace(rapid.SampledFrom(forms).Draw(t, "form"))
	})
}

func TestRulesAgreeWithBash(t *testing.T) {
	folder := t.TempDir()
	marker := filepath.Join(folder, "ran")
	for name, body := range map[string]string{"good": "", "bad": ": > '" + marker + "'"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	allowing, denying := newPolicy(setting.PermsAsk), newPolicy(setting.PermsYolo)
	allowing.Allow = mustRules(t, false, "Bash(good:*)", "Bash(echo:*)", "Bash(env:*)", "Bash(sh:*)", "Bash(find:*)", "Bash(xargs:*)", "Bash(eval:*)")
	denying.Deny = mustRules(t, true, "Bash(bad:*)")
	rapid.Check(t, func(t *rapid.T) {
		line := lines(rapid.IntRange(1, 3).Draw(t, "depth")).Draw(t, "line")
		if allowing.shell(line).Effect != Run && denying.shell(line).Effect != Run {
			return
		}
		bash := exec.Command("bash", "-c", line)
		bash.Dir, bash.Env = folder, []string{"PATH=" + folder + ":" + os.Getenv("PATH")}
		_ = bash.Run()
		if os.Remove(marker) == nil {
			t.Fatalf("this ran bad with no prompt: %s", line)
		}
	})
}

func FuzzJudge(f *testing.F) {
	for _, line := range []string{"go test ./... 2>&1 | tail", "find . -exec sh -c 'a {}' ';'", "cd a && rm -rf ../b*", "X=1 env -S a <<E\n$(b)\nE"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		p := newPolicy(setting.PermsAdaptive)
		p.Deny = mustRules(t, true, "Bash(git push:*)", "Read(private)")
		if p.Allow = p.shell(line).Always; p.Allow == nil {
			return
		}
		if got := p.shell(line); got.Effect != Run {
			t.Errorf("%q still prompts under %v", line, p.Allow)
		}
		if p.shell("other-program").Effect == Run && !strings.Contains(line, "other-program") {
			t.Errorf("%v allows too much", p.Allow)
		}
	})
}
