// Package modes tests plans, verify and autonomous runs through the built binary.
package modes

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

func TestScripts(t *testing.T) {
	scripted.RunScripts(t, map[string]scripted.Command{
		"need": func(ts *testscript.TestScript, _ bool, programs []string) {
			harness.Need(scripted.TestOf(ts), programs...)
		},
		"gocaches": func(ts *testscript.TestScript, _ bool, _ []string) {
			for _, pair := range harness.GoCaches() {
				name, value, _ := strings.Cut(pair, "=")
				ts.Setenv(name, value)
			}
		},
	})
}
