// Package differential makes the same system calls in a cell and on the bare kernel, and compares the answers.
package differential

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

var tools setups.Tools

func TestMain(m *testing.M) { tools.Main(m) }

// scripts are in testdata. Each takes a seed, works in an empty folder, and prints a line for each answer.
var scripts = []string{
	"files.py",
	"waits.py",
	"corners.py",
	"terminals.py",
}

// cells are the ways in which calls reach the mediator.
var cells = []struct {
	name    string
	setup   setups.Setup
	prepare string
	folder  string
}{
	{"writes", setups.UserDocker, "true", "."},
	{"reads too", setups.UserDocker, "echo A=1 > .env", "."},
	{"a private folder", setups.UserDocker, "true", "$TMPDIR"},
	{"root", setups.RootDocker, "true", "."},
	{"hard links", setups.UserNamespaces, "touch ~/linked; ln ~/linked .", "."},
}

func TestTheMediatorAnswersAsTheKernel(t *testing.T) {
	harness.Need(t, "python3")
	for _, script := range scripts {
		for _, cell := range cells {
			t.Run(script+"/"+cell.name, func(t *testing.T) {
				t.Parallel()
				h := tools.New(t, cell.setup)
				source, err := os.ReadFile("testdata/" + script)
				if err != nil {
					t.Fatal(err)
				}
				h.Write(script, string(source))
				run := fmt.Sprintf(`script=$PWD/%s; cd "$(mktemp -d -p "%%s")"; python3 -I "$script" %d`, script, harness.Seed())
				want := h.Do(cell.prepare + "; " + fmt.Sprintf(run, "$HOME"))
				compare(t, want, h.Must(fmt.Sprintf(run, cell.folder)))
			})
		}
	}
}

// compare stops at the first difference, after which the two sides have different files.
func compare(t *testing.T, kernel, cell string) {
	t.Helper()
	want, got := strings.Split(kernel, "\n"), strings.Split(cell, "\n")
	if len(want) < 5 {
		t.Fatalf("the script said next to nothing:\n%s", kernel)
	}
	for i := range min(len(want), len(got)) {
		if want[i] != got[i] {
			t.Fatalf("seed %d, after\n%s\nthe kernel: %s\nthe cell:   %s", harness.Seed(), strings.Join(want[max(0, i-5):i], "\n"), want[i], got[i])
		}
	}
	if len(want) != len(got) {
		t.Fatalf("the kernel gave %d lines, and the cell %d", len(want), len(got))
	}
}
