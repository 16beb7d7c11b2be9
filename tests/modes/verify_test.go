package modes

import (
	"os"
	"path/filepath"
	"testing"

	"nullray/tests/scripted"
)

var edit = scripted.Use("write_file", `{"path":"a","content":"x"}`)

func TestADeniedCheckIsNotForgotten(t *testing.T) {
	_, _, term := start(t, edit, scripted.Say("written"), scripted.Say("as I said"))
	term.Complete("/verify touch ran", "verify is on")
	term.Complete("write it", "not verified: denied", "n")
	term.Complete("/continue", "still not verified")
	term.Complete("/verify now", "verify passed", "y")
}

func TestAnInterruptedCheckRunsAfterContinue(t *testing.T) {
	home, _, term := start(t, edit, scripted.Say("written"), scripted.Say("as I said"))
	term.Complete("/perms allow", "allow")
	term.Complete("/verify test -e begun || { touch begun; sleep 600; }", "verify is on")
	term.Line("write it")
	term.Until("the check", func() bool {
		_, err := os.Stat(filepath.Join(home.Workspace, "begun"))
		return err == nil
	})
	term.Press("\x03", "not verified: the turn ended before its check")
	term.Idle() // an interrupt hands what is typed ahead back to the draft
	term.Complete("/continue", "verify passed")
}

func TestAFailedCheckIsNotForgotten(t *testing.T) {
	done := scripted.Say("done")
	_, _, term := start(t, edit, done, done, done, done)
	term.Complete("/perms allow", "allow")
	term.Complete("/verify exit 1", "verify is on")
	term.Complete("write it", "attempt 3 of 3")
	term.Complete("/continue", "still not verified: the last check failed")
}
