package agent_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"nullray/tests/harness"
)

// repair has the model run the tests, find the fault, mend it and run them again.
func (u user) repair(file, right, wrong, tests, failure, success string) {
	original := u.read(file)
	if strings.Count(original, right) != 1 {
		u.T.Fatalf("%s does not have %q once", file, right)
	}
	u.Write(file, strings.Replace(original, right, wrong, 1))
	edit, _ := json.Marshal(map[string]string{"path": file, "old_string": wrong, "new_string": right})
	u.model.Queue(shell(tests), use("read_file", `{"path":"`+file+`"}`), use("edit_file", string(edit)), shell(tests), say("Fixed."))
	u.run("--print", "--mode", "edit", "--perms", "allow", "make the failing test pass").exits(0).prints("Fixed.\n")

	requests := u.model.Requests()
	contains(u.T, requests[1].News(), failure)
	contains(u.T, requests[2].News(), wrong)
	contains(u.T, requests[4].News(), success)
	lacks(u.T, requests[4].News(), failure)
	if u.read(file) != original {
		u.T.Errorf("%s is not as its authors wrote it", file)
	}
}

func TestRepairsAThirdPartyGoModule(t *testing.T) {
	u := newUser(t)
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tidwall/match").Output()
	u.must(err)
	u.must(os.CopyFS(u.Workspace, os.DirFS(strings.TrimSpace(string(module)))))
	u.Env = append(u.Env, harness.GoCaches()...)
	u.repair("match.go", `if str[i] == '*' || str[i] == '?' {`, `if str[i] == '*' && str[i] == '!' {`,
		"go test -vet=off -run 'TestIsPattern|TestMatch$' .", "--- FAIL", "ok  \tgithub.com/tidwall/match")
}

func TestRepairsAPytestProject(t *testing.T) {
	harness.Need(t, "pytest")
	u := newUser(t)
	u.Write("pager.py", "def pages(items, size):\n    return (items + size - 1) // size\n")
	u.Write("test_pager.py", "from pager import pages\n\ndef test_a_part_page_counts():\n    assert pages(11, 10) == 2\n")
	u.repair("pager.py", "(items + size - 1) // size", "items // size", "pytest -q", "1 failed", "1 passed")
}
