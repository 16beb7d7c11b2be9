// Package extensions_test drives MCP, hooks, lint, skills, commands and the web tools through the built binary.
package extensions_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// TestScripts runs each transcript in both set-ups. Beyond the usual commands there are:
//
//	setup [FILE...]             start the sites $SITE and $OTHER, name the MCP server $SERVER, fill @NAME@ in the files
//	edit [ARG...]               run a turn in edit mode with --perms allow
//	[!] signin SERVER           run /mcp login, with a browser
//	visit URL                   get it
//	[!] asked SITE [N] REGEXP   match the requests that SITE or OTHER has had, N times
func TestScripts(t *testing.T) {
	harness.InBothSetUps(t, func(t *testing.T, setUp string) {
		t.Parallel()
		scripted.RunScripts(t, commands(setUp))
	})
}

func commands(setUp string) map[string]scripted.Command {
	var sites sync.Map
	return map[string]scripted.Command{
		"setup": func(ts *testscript.TestScript, _ bool, files []string) {
			server, err := os.Executable()
			ts.Check(err)
			ts.Setenv("SERVER", server)
			variable, value, _ := strings.Cut(setUp, "=")
			ts.Setenv(variable, value)
			own, other := newSite(), newSite()
			own.serveOAuth(other)
			for name, s := range map[string]*site{"SITE": own, "OTHER": other} {
				ts.Defer(s.Close)
				sites.Store(s.URL, s)
				ts.Setenv(name, s.URL)
			}
			for _, file := range files {
				text := ts.ReadFile(file)
				for _, name := range []string{"SERVER", "SITE"} {
					text = strings.ReplaceAll(text, "@"+name+"@", ts.Getenv(name))
				}
				ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644))
			}
		},
		"signin": signIn,
		"visit":  func(ts *testscript.TestScript, _ bool, args []string) { ts.Check(visit(args[0])) },
		"edit": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(ts.Exec(ts.Getenv("NULLRAY"), append([]string{"--print", "--mode", "edit", "--perms", "allow", "do it"}, args...)...))
		},
		"asked": func(ts *testscript.TestScript, neg bool, args []string) {
			s, _ := sites.Load(ts.Getenv(args[0]))
			log := s.(*site).asked()
			found := len(regexp.MustCompile("(?m)"+args[len(args)-1]).FindAllString(log, -1))
			if (found == 0) != neg || len(args) == 3 && strconv.Itoa(found) != args[1] {
				ts.Fatalf("%d matches in:\n%s", found, log)
			}
		},
	}
}
