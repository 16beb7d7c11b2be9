//go:build suites

package suites

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"nullray/tests/setups"
)

const maxLost = 20

var tools setups.Tools

func TestMain(m *testing.M) { tools.Main(m) }

type jail struct {
	name  string
	setup setups.Setup
	// namespaces is the value of NULLRAY_SANDBOX_NAMESPACES.
	namespaces string
	hasSecret  bool
}

var jails = []jail{
	{"namespaces", setups.UserNamespaces, "1", false},
	{"mediator", setups.UserNamespaces, "0", false},
	{"secret", setups.UserNamespaces, "0", true},
	{"docker", setups.UserDocker, "1", false},
}

func TestLosses(t *testing.T) {
	if interfaces, err := net.Interfaces(); err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	}) {
		t.Fatal("the suites run only in a network namespace with nothing but loopback: use make test-suites")
	}
	reasons := readReasons(t)
	for _, load := range []string{"quiet", "busy"} {
		for _, j := range jails {
			if chosen("LOADS", "quiet busy", load) && chosen("JAILS", "namespaces mediator secret", j.name) {
				t.Run(j.name+","+load, func(t *testing.T) { countLosses(t, j, load, reasons) })
			}
		}
	}
}

func countLosses(t *testing.T, j jail, load string, reasons []reason) {
	if load == "busy" {
		occupyProcessors(t)
	}
	total := 0
	for _, s := range suites {
		if !chosen("SUITES", "python go libuv", s.name) {
			continue
		}
		outside, lost := compare(t, s, j)
		total += len(lost)
		fmt.Printf("%s, %s, %s: %d pass outside, %d lost\n", j.name, load, s.name, outside, len(lost))
		for _, test := range slices.Sorted(maps.Keys(lost)) {
			if why := explain(reasons, j.name, test); why != "" {
				fmt.Printf("\t%s: %s\n", test, why)
			} else {
				t.Errorf("%s is lost, and reasons.txt does not say why\n%s", test, lost[test])
			}
		}
	}
	if total > maxLost {
		t.Errorf("%d tests are lost, of at most %d", total, maxLost)
	}
}

// compare gives how many tests pass outside, and those of them that do not in the jail, each with what it printed.
func compare(t *testing.T, s suite, j jail) (outside int, lost map[string]string) {
	inside, bare := newHost(t, s, j.setup), newHost(t, s, setups.Off)
	inside.Set("NULLRAY_SANDBOX_NAMESPACES=" + j.namespaces)
	if j.hasSecret {
		inside.Write(".env", "TOKEN=hidden\n")
	}
	lost = map[string]string{}
	only := regexp.MustCompile(os.Getenv("ONLY"))
	for _, part := range slices.DeleteFunc(s.parts(bare), func(part string) bool { return !only.MatchString(part) }) {
		script := fmt.Sprintf("export PART=%s; timeout 600 bash -c '%s' 2>&1 | cat", part, s.script)
		expected := s.passedIn(runOutside(bare, script))
		outside += len(expected)
		if len(expected) == 0 {
			continue
		}
		output, _ := inside.Try(script)
		passed := s.passedIn(output)
		for _, test := range expected {
			if !slices.Contains(passed, test) {
				lost[s.name+"/"+part+"/"+strings.TrimPrefix(test, "test."+part+".")] = excerpt(output, test)
			}
		}
	}
	if outside == 0 && os.Getenv("ONLY") == "" {
		t.Errorf("no test of %s passes outside", s.name)
	}
	return outside, lost
}

func newHost(t *testing.T, s suite, setup setups.Setup) *setups.Host {
	h := tools.New(t, setup)
	driver, err := os.ReadFile("unittests.py")
	if err != nil {
		t.Fatal(err)
	}
	h.Write("unittests.py", string(driver))
	h.Do(s.prepare)
	return h
}

// runOutside gives a script's output with no jail. That is kept beside the suites, for each kernel.
func runOutside(h *setups.Host, script string) string {
	kernel, _ := os.ReadFile("/proc/version")
	kept := fmt.Sprintf("/opt/outside/%x", sha256.Sum256(append(kernel, script...)))
	if output, err := os.ReadFile(kept); err == nil {
		return string(output)
	}
	output := h.Do(script)
	if os.MkdirAll(filepath.Dir(kept), 0o755) != nil || os.WriteFile(kept, []byte(output), 0o644) != nil {
		h.T.Fatal("cannot write ", kept)
	}
	return output
}

func (s suite) passedIn(output string) (tests []string) {
	for _, match := range s.passed.FindAllStringSubmatch(output, -1) {
		tests = append(tests, match[1])
	}
	slices.Sort(tests)
	return slices.Compact(tests)
}

// excerpt gives a test's verdict with what it printed before, or else the end of the output.
func excerpt(output, test string) string {
	const length = 500
	if verdict := regexp.MustCompile(`(?m)(^    .*\n)*^--- \w+: ` + regexp.QuoteMeta(test) + ` .*`).FindString(output); verdict != "" {
		return verdict
	}
	return output[max(0, len(output)-length):]
}

// occupyProcessors runs a busy loop for each processor until the test ends.
func occupyProcessors(t *testing.T) {
	for range runtime.NumCPU() {
		loop := exec.Command("sh", "-c", "while :; do :; done")
		loop.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := loop.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = loop.Process.Kill(); _ = loop.Wait() })
	}
}

// reason is a line of reasons.txt.
type reason struct {
	jails []string
	tests *regexp.Regexp
	why   string
}

func readReasons(t *testing.T) (reasons []reason) {
	table, err := os.ReadFile("reasons.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] != "#" {
			reasons = append(reasons, reason{strings.Split(fields[0], ","), regexp.MustCompile("/(" + fields[1] + ")$"), strings.Join(fields[2:], " ")})
		}
	}
	return reasons
}

func explain(reasons []reason, jail, test string) string {
	for _, r := range reasons {
		if (r.jails[0] == "all" || slices.Contains(r.jails, jail)) && r.tests.MatchString(test) {
			return r.why
		}
	}
	return ""
}
