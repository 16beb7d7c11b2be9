package review_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"nullray/tests/harness"
)

// sarifLogs gives the logs of a review, a hunt, a clean run and a failed one.
func sarifLogs(t *testing.T) (u *user, logs []string) {
	u = newUser(t, hunter(`printf '\033[2J\377 [a](b) {0}\n'; ./greet.sh`))
	u.sh(vulnerable)
	empty := u.run("--review", "--output-format", "sarif").exits(0).stdout
	u.sh("echo more >>greet.sh")
	return u, []string{
		u.run("--review", "--output-format", "sarif").exits(0).stdout,
		u.run("--hunt", "--perms", "allow", "--output-format", "sarif").exits(0).stdout,
		empty, u.run("--review", "--base", "nowhere", "--output-format", "sarif").exits(2).stdout,
	}
}

func TestSARIF(t *testing.T) {
	u, logs := sarifLogs(t)
	get := func(log, path string) string { return gjson.Get(log, "runs.0."+path).String() }
	equal(t, "the place", get(logs[0], "results.0.locations.0.physicalLocation"),
		`{"artifactLocation":{"uri":"greet.sh","uriBaseId":"%SRCROOT%"},"region":{"startLine":2,"startColumn":1,"endLine":2,"endColumn":15}}`)
	equal(t, "level and status", get(logs[1], "results.0.level")+" "+get(logs[1], "results.0.properties.status"), "error reproduced")
	equal(t, "the rule", get(logs[1], "results.0.ruleId")+" "+get(logs[1], "tool.driver.rules.0.properties.security-severity"), "vulnerability/CWE-95/critical 9.5")
	contains(t, logs[1], `"$schema"`, `"help":{"text"`, "external/cwe/cwe-95")
	contains(t, get(logs[1], "results.0.message.text"), `\[a\](b) {{0}}`)
	equal(t, "a clean run's results", get(logs[2], "results"), "[]")
	equal(t, "a failed run's results and success", get(logs[3], "results")+get(logs[3], "invocations.0.executionSuccessful"), "[]false")

	original := get(logs[0], "results.0.partialFingerprints")
	moved := func(t *testing.T, script, reply string) string {
		other := newUser(t, always(reply+"\nFINDINGS: 1"))
		other.sh(vulnerable + ";" + script)
		return other.run("--review", "--output-format", "sarif").exits(0).stdout
	}
	t.Run("a moved and reworded finding", func(t *testing.T) {
		equal(t, "the fingerprint", get(moved(t, "sed -i '1a # new' greet.sh", "minor|./greet.sh:3|other words"), "results.0.partialFingerprints"), original)
	})
	t.Run("no place", func(t *testing.T) {
		log := moved(t, "echo x >>greet.sh", "minor|/etc/passwd:1|odd")
		equal(t, "the URI", get(log, "results.0.locations.0.physicalLocation.artifactLocation.uri"), "greet.sh")
	})
	t.Run("an odd name", func(t *testing.T) {
		log := moved(t, "echo x >'c:a #1?.é'; git add -A", "minor|c:a #1?.é:1|odd")
		equal(t, "the URI", get(log, "results.0.locations.0.physicalLocation.artifactLocation.uri"), "c%3Aa%20%231%3F.%C3%A9")
		lacks(t, log, original)
	})
	u.run("--review", "--output-format", "sarif", "--out", "../out.sarif").exits(0)
	equal(t, "--out", u.sh("cat ../out.sarif"), logs[0])
}

func TestSARIFPassesTheSchema(t *testing.T) {
	schema := os.Getenv("SARIF_SCHEMA")
	if schema == "" {
		harness.Skip(t, "SARIF_SCHEMA does not name the JSON schema of SARIF 2.1.0")
	}
	_, logs := sarifLogs(t)
	cmd := exec.Command("python3", "-c", `import json, sys, jsonschema
schema = json.load(open(sys.argv[1], encoding="utf-8-sig"))
validator = jsonschema.validators.validator_for(schema)(schema, format_checker=jsonschema.FormatChecker())
assert not validator.is_valid({"version": "2.1.0", "runs": [{}]})
for log in sys.stdin: validator.validate(json.loads(log))`, schema)
	cmd.Stdin = strings.NewReader(strings.Join(logs, ""))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// yamlBlocks gives the examples in docs/ci.md.
func yamlBlocks(t *testing.T) (blocks []string) {
	page, err := os.ReadFile(filepath.Join(harness.RepositoryRoot(), "docs/ci.md"))
	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		var parsed yaml.Node
		err, blocks = cmp.Or(err, yaml.Unmarshal([]byte(match[1]), &parsed)), append(blocks, match[1])
	}
	if err != nil {
		t.Fatal(err)
	}
	return blocks
}

func TestWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	workflows := slices.DeleteFunc(yamlBlocks(t), func(block string) bool { return !strings.Contains(block, "runs-on:") })
	equal(t, "workflows", len(workflows), 2)
	harness.Need(t, "actionlint")
	for _, workflow := range workflows {
		cmd := exec.Command("actionlint", "-")
		cmd.Stdin = strings.NewReader(workflow)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func TestOnlySecurityFaultsAreTaggedSo(t *testing.T) {
	u := newUser(t, always("SUMMARY: Three.\nmajor|greet.sh:2|CWE-78: eval\nmajor|greet.sh:3|CWE-252: a dropped error\nmajor|greet.sh:4|the SQL is slow\nFINDINGS: 3"))
	u.sh(vulnerable + "; echo more >>greet.sh; echo true >.envrc")
	rules := func(args ...string) string {
		return gjson.Get(u.run(append(args, "--output-format", "sarif")...).exits(0).stdout, "runs.0.tool.driver.rules.#.properties").Raw
	}
	equal(t, "a review's rules", rules("--review"),
		`[{"tags":["external/cwe/cwe-78","security"],"security-severity":"8.0"},{"tags":["external/cwe/cwe-252"]},{"tags":["external/cwe/cwe-89"]}]`)
	contains(t, rules("inspect"), `"security"`)
}
