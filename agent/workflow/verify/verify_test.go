package verify

import (
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"nullray/agent/internal/markdown"
)

func TestCommandsAreToldFromProse(t *testing.T) {
	for section, want := range map[string]string{
		"go test ./...": "go test ./...",
		"Run `make test` and see that `main.go` compiles.":       "make test",
		"- `cargo test`\n- `cargo clippy` passes":                "cargo test && cargo clippy",
		"- Web: `cd web && make test`\n- Core: `make test`":      "( cd web && make test ) && make test",
		"```\ncd a\npytest\n```\n```\ncd b\npytest\n```":         "( cd a && pytest ) && cd b && pytest",
		"1. `cd web`\n2. `npm test`":                             "cd web && npm test",
		"`mycheck --all`":                                        "mycheck --all",
		"```\ncd web\nnpm test # all\n```":                       "cd web && npm test",
		"```console\n$ pytest -q\n3 passed\n```":                 "pytest -q",
		"```sh\n$ pytest -q\n3 passed\n```":                      "pytest -q",
		"```console\n$ make \\\n  test\nok\n```":                 "make \\\n\ttest",
		"```go\nfoo()\n```":                                      "",
		"make sure the page loads":                               "",
		"Open the page and look. Never run `make clean` there.":  "",
		"> Also:\n>\n> ```sh\n> make a > log\n> ```\n> - make b": "make a >log && make b",
		"- ```sh\n  make a\n  ```\n- `make b`":                   "make a && make b",
		"> ```sh\n> make a\n\n`make b`":                          "make a && make b",
		"Run `make -j2\n  test`.\n- <code>make lint</code>":      "make -j2 test && make lint",
		"CI=1 ./check.sh":                                        "CI=1 ./check.sh",
	} {
		if got := CheckIn(markdown.Parse(section), installed).Command; got != want {
			t.Errorf("%q gives %q, want %q", section, got, want)
		}
	}
}

func installed(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !isOneOf(word, "javac rubocop ant sort look bin/check") })
}

func TestWhatIsNotRunIsNamed(t *testing.T) {
	for section, want := range map[string]string{
		"- `javac A.java` succeeds\n- `phpunit` passes":  "javac A.java && phpunit | ",
		"- **Lint:** `rubocop`\n- Then run `bin/check`.": "rubocop && bin/check | ",
		"- javac A.java\n- Build: javac B.java":          "javac A.java && javac B.java | ",
		"- `phpstan analyse` reports no errors":          " | phpstan analyse",
		"- `sort` is stable\n- look at it\n- Look again": " | sort, look at it",
		"To avoid a surprise, run `make lint`.":          " | make lint",
		"`make test`\n```\nmake (\n```":                  "make test | make (",
		"```powershell\nInvoke-Pester\n```":              " | Invoke-Pester",
		"### `make lint`":                                " | make lint",
	} {
		check := CheckIn(markdown.Parse(section), installed)
		if got := check.Command + " | " + strings.Join(check.Skipped, ", "); got != want {
			t.Errorf("%q gives %q, want %q", section, got, want)
		}
	}
}

func TestACompoundCommandFailsIfAnyInItDoes(t *testing.T) {
	for script, passes := range map[string]bool{
		"for c in false true; do\n  $c\ndone":                          false,
		"for c in false true; do (cd / && $c); echo next; done":        false,
		"printf 'false\\ntrue\\n' | while read -r c; do $c; done":      false,
		"for c in a b; do [ $c = b ] && continue; false || true; done": true,
		"if true; then false; echo checked; fi":                        false,
		"if false; then :; elif true; then test -f /missing; echo; fi": false,
		"for f in /missing /; do test -e $f && echo ok; done":          false,
		"(cd /; false; echo checked)":                                  false,
		"{ false; echo; } | cat":                                       false,
		"case a in a) false; echo;; esac":                              false,
		"f() { false; echo; }\nf":                                      false,
		"for c in a; do if true; then false; echo; fi; done":           false,
		"f() { false; echo; }\nf || true":                              true,
		"if { false; true; }; then echo; echo; fi":                     true,
		"{ false; echo; } || true":                                     true,
		"for c in a b; do cat <<E\n$c\nE\ndone":                        true,
	} {
		command := CheckIn(markdown.Parse("```sh\n"+script+"\n```"), installed).Command
		if err := exec.Command("bash", "-o", "pipefail", "-c", command).Run(); (err == nil) != passes {
			t.Errorf("%q ends with %v", command, err)
		}
	}
}

func TestInstructions(t *testing.T) {
	for text, want := range map[string]string{
		"Run `go test ./a` often.\n\n- **Verify:** `just ci`":                       "just ci",
		"Verify: `make a`\nVerify: `make b`":                                        "make a && make b",
		"Verify: ant test":                                                          "ant test",
		"Verify: `make a`\n## Verify\nVerify: `make b`":                             "make b && make a",
		"Verify: make check":                                                        "make check",
		"## Testing\n```sh\nnpm install\nnpm run test:watch\nnpm test\n```":         "npm test",
		"Do not run `make test-prod`.\nOne: `pytest <file>`. All: `uv run pytest`.": "uv run pytest",
		"Tests: cargo test --all":                                                   "cargo test --all",
		"Build with `make all`.":                                                    "",
	} {
		if got := checkInInstructions(markdown.Parse(text), installed).Command; got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAFurtherVerifySectionIsNamed(t *testing.T) {
	check := checkInInstructions(markdown.Parse("## Verify\n`make a`\n## Verify (firmware)\n```sh\nmake b\n```\n## Style\n`make c`"), installed)
	if check.Command != "make a" || !slices.Equal(check.Skipped, []string{"make b"}) {
		t.Errorf("%+v", check)
	}
}

func TestAChainFailsIfAnyPartDoes(t *testing.T) {
	passes := map[string]bool{"true": true, "false || true": true, "true # note": true, "grep -q x <<E\nx\nE": true, "! false": true,
		"false": false, "false && true": false, "false; true": false, "if true; then\nfalse\nfi": false,
		"false || exit 0": true, "exec true": true, "set -e\necho 'it'": true, "set -euo pipefail\nif true; then\nfalse\necho\nfi\necho": false,
		"set -o errexit\nf() { false; true; }\nf\necho": false,
		"false\ntest $? -eq 1\necho":                    true, "true\n[ $? = 1 ]\necho": false, "false\necho $?": false, "for a in 1; do false; [[ $? == 1 ]]; done": true}
	scripts := slices.Sorted(maps.Keys(passes))
	rapid.Check(t, func(t *rapid.T) {
		parts, want := rapid.SliceOfN(rapid.SampledFrom(scripts), 1, 3).Draw(t, "parts"), true
		for _, part := range parts {
			want = want && passes[part]
		}
		if err := exec.Command("bash", "-c", chain(parts)).Run(); (err == nil) != want {
			t.Fatalf("%q: %v", chain(parts), err)
		}
	})
}

func FuzzFindings(f *testing.F) {
	f.Add("\x1b[31m/w/a.go:3:1: bad\x1b[0m\r\n../a.go:1: outside\n/etc/a.go:1: outside\nFAIL\tm/p\nthread 'x' panicked at a.go:1:1:")
	f.Add("error: |-\n  File \"a.go\", line 99999999999999999999\n" + strings.Repeat("a.go:1: again\n", 50))
	tree := fstest.MapFS{"a.go": {}}
	f.Fuzz(func(t *testing.T, log string) {
		findings := Findings(log, tree, "/w")
		for _, finding := range findings {
			if finding.Path != "a.go" || finding.Line < 1 || len(finding.Message) > maxMessage || len(findings) > maxFindings {
				t.Errorf("%+v", finding)
			}
		}
		CheckIn(markdown.Parse(log), installed)
		checkInInstructions(markdown.Parse(log), installed)
	})
}
