package review

import "testing"

func TestWhatAFixMayEdit(t *testing.T) {
	for path, want := range map[string]bool{
		"src/run.lisp": true, "src/io.lisp": true, "src/cmd.h.in": true, "src/main.c": true,
		"t/run.lisp": false, "tests/a.c": false, "all.sh": false, "check.py": false, "Makefile": false, "README.md": false,
	} {
		if got := mayFix(edit{Path: path}, "src/run.lisp", "cc src/main.c && ./all.sh"); got != want {
			t.Errorf("%s: %v", path, got)
		}
	}
}
