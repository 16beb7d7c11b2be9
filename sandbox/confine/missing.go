package confine

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"nullray/sandbox/safefile"
)

// whatIsMissing explains ENOENT from a program's start, which the kernel gives for a missing interpreter too.
func whatIsMissing(program, dir string) string {
	const lineLimit = 256 // the kernel's
	if !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	if info, err := os.Stat(program); err != nil || !info.Mode().IsRegular() {
		return "not found in the jail; if it is installed elsewhere, put its folder on PATH or in NULLRAY_SANDBOX_EXTRA_RO"
	}
	start, _ := safefile.ReadStart(program, lineLimit)
	line, _, _ := bytes.Cut(start, []byte("\n"))
	rest, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.FieldsFunc(rest, func(r rune) bool { return r == ' ' || r == '\t' })
	switch {
	case !isScript || len(words) == 0:
		return "the loader that it needs is missing; it may be built for another C library or system"
	case strings.HasSuffix(words[0], "\r"):
		return "its #! line ends in a carriage return; give the file LF line endings"
	}
	return fmt.Sprintf("its interpreter %q is missing; install that, correct the #! line, or put its folder in NULLRAY_SANDBOX_EXTRA_RO", words[0])
}
