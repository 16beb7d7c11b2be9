package review

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nullray/agent/workflow/review/source"
)

// The other languages are tried in the jail, where Go would take long to build its library.
func TestGoTripwire(t *testing.T) {
	dir := t.TempDir()
	mark, program := filepath.Join(dir, "mark"), filepath.Join(dir, "a.go")
	text := "// A program.\npackage main // of one file\n\nimport \"os\"\n\nfunc main() { os.Exit(0) }\n"
	wired, _ := withTripwire(source.File{Path: "a.go", Kind: source.Text, Text: []byte(text)}, mark)
	if err := os.WriteFile(program, wired.New, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "run", program).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if _, err := os.Stat(mark); err != nil {
		t.Error(err)
	}
}
