package access

import (
	"testing"

	"nullray/tests/scripted"
)

func TestAlwaysForAHereDocumentAllowsNoOtherScript(t *testing.T) {
	repl := newSite(t).repl()
	repl.Line("/perms ask")
	repl.Idle()
	script := func(text string) scripted.Reply {
		return scripted.Shell("perl - <<E\nprint 'ran-' . '" + text + "'\nE")
	}
	repl.begin(script("first"))
	repl.await("always in this project: Bash(perl - <<E")
	repl.Answer("a")
	expect(t, repl.finish(), "ran-first")
	repl.begin(script("first"))
	expect(t, repl.finish(), "ran-first")
	repl.begin(script("second"))
	repl.await("always in this project")
	repl.Answer("n")
	expect(t, repl.finish(), "the user said no", "!ran-second")
	repl.quit()
}
