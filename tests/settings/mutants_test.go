//go:build mutants

package settings

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/harness"
)

// slot is the text in a mutant that the name of the ignored setting is written over.
const slot = "this mutant ignores no setting so far, not one"

// mutations are edits to files under profiles/, which only go build's overlay sees.
var mutations = []struct{ file, old, new string }{
	{"setting/settings.go", "type Settings struct {", "type Settings struct {\nignored string"},
	{"setting/settings.go", "func Load(args, environ []string) (*Settings, error) {\n\ts := &Settings{", `
// Load checks the setting as ever, so that a test of a bad value proves nothing.
func Load(args, environ []string) (*Settings, error) {
	if s, err := load("", args, environ); err != nil {
		return s, err
	}
	return load(strings.TrimSpace(slot), args, environ)
}

var slot = "` + slot + `"

func (s *Settings) heed(name, text string, source Source) {
	if name != s.ignored {
		s.offer(name, text, source)
	}
}

func load(ignored string, args, environ []string) (*Settings, error) {
	s := &Settings{ignored: ignored, `},
	{"setting/settings.go", "s.offer(name, text, Environment)", "s.heed(name, text, Environment)"},
	{"setting/envfile.go", "s.offer(name, value, EnvFile)", "s.heed(name, value, EnvFile)"},
	{"setting/flags.go", "return s.setByFlag(", "if \"--\"+flag.Name == s.ignored {\nreturn nil\n}\nreturn s.setByFlag("},
	// With its endpoint ignored, a mutant must not turn to the provider's own.
	{"providers/endpoint.go", "cmp.Or(e.Base, p.Base)", "e.Base"},
}

// laboratory is a folder with the overlay, and all that has been built with it.
type laboratory string

func newLaboratory(t *testing.T) laboratory {
	lab, replaced := laboratory(harness.TempDir(t)), map[string]string{}
	for _, m := range mutations {
		original := filepath.Join(harness.RepositoryRoot(), "profiles", m.file)
		source := original
		if replaced[original] != "" {
			source = replaced[original]
		}
		text := read(t, source)
		if strings.Count(text, m.old) != 1 {
			t.Fatalf("%s no longer has %q just once; bring the mutations up to date", original, m.old)
		}
		replaced[original] = lab.path(filepath.Base(m.file))
		write(t, replaced[original], strings.Replace(text, m.old, m.new, 1))
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replaced})
	write(t, lab.path("overlay"), string(overlay))
	lab.build(t, "nullray", "CGO_ENABLED=0 go build", "./cmd/nullray")
	lab.build(t, "launch", "CGO_ENABLED=1 go build", "./tests/setups/launch")
	return lab
}

func (lab laboratory) path(name string) string { return filepath.Join(string(lab), name) }

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// build makes a program unless it is there.
func (lab laboratory) build(t *testing.T, name, command, source string) {
	if _, err := os.Stat(lab.path(name)); err == nil {
		return
	}
	cmd := exec.Command("env", append(strings.Fields(command), "-overlay", lab.path("overlay"), "-ldflags=-s", "-o", lab.path(name), source)...)
	cmd.Dir = harness.RepositoryRoot()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// testsOf names the test program of a witness's package.
func testsOf(w witness) string { return strings.ReplaceAll(w.folder, "/", "-") + ".test" }

// isolated copies the programs to $TEST_TOOLS with the slot filled, and runs the test with only loopback.
// It is the first process of a namespace, so a test that hangs leaves nothing running.
const isolated = `lab=$1 slot=$2 ignored=$3 tests=$4; shift 4
ip link set lo up
for program in nullray launch $tests; do
	LC_ALL=C sed "s/$slot/$ignored/" "$lab/$program" > "$TEST_TOOLS/$program"
	chmod 755 "$TEST_TOOLS/$program"
done
"$TEST_TOOLS/$tests" "$@" || true`

// run gives a witness's output while one setting, or none, is ignored.
func (lab laboratory) run(t *testing.T, w witness, ignored string) string {
	tools := harness.TempDir(t)
	cmd := exec.Command("unshare", "--net", "--pid", "--fork", "--mount-proc", "sh", "-ec", isolated, "sh",
		string(lab), slot, fmt.Sprintf("%-*s", len(slot), ignored), testsOf(w),
		"-test.v", "-test.timeout=5m", "-test.run=^"+strings.ReplaceAll(w.test, "/", "$/^")+"$")
	cmd.Dir = w.folder
	cmd.Env = append(harness.Environment(harness.TempDir(t)), "TEST_TOOLS="+tools, "TEST_BINARY="+filepath.Join(tools, "nullray"))
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestMutants(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("the network namespaces and several witnesses need root")
	}
	lab := newLaboratory(t)
	for _, w := range readWitnesses(t) {
		for _, name := range w.settings {
			t.Run(name, func(t *testing.T) {
				lab.build(t, testsOf(w), "CGO_ENABLED=0 go test -c", w.folder)
				t.Parallel()
				if out := lab.run(t, w, ""); !strings.Contains(out, "--- PASS: "+w.test+" (") {
					t.Fatalf("%s does not pass with every setting heeded:\n%s", w.test, out)
				}
				out := lab.run(t, w, name)
				if !strings.Contains(out, "--- FAIL: "+w.test+" (") {
					t.Fatalf("%s does not fail with it ignored:\n%s", w.test, out)
				}
				t.Log(complaint(out))
			})
		}
	}
}

// complaint is what a failed script or test said first, for a reader to judge.
func complaint(output string) string {
	for _, mark := range []string{"FAIL: testdata/", "_test.go:", "server.go:"} {
		if _, rest, found := strings.Cut(output, mark); found {
			return fmt.Sprintf("%.200q", rest)
		}
	}
	return output
}
