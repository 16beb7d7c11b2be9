package undo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestWhatIsSavedDuringCtrlZIsTheUsers(t *testing.T) {
	for name, flags := range map[string]string{"repl": "", "print": " --print --mode edit"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := scripted.New(t, scripted.Shell("touch started; until test -e other; do sleep 0.01; done; echo model > both"), scripted.Say("Finished."))
			home := model.NewHome(t, "PS1=shell$ ")
			home.Write("both", "first")
			read := func(name string) string {
				content, _ := os.ReadFile(filepath.Join(home.Workspace, name))
				return string(content)
			}
			shell := exec.Command("bash", "--norc", "--noediting", "-i")
			shell.Dir, shell.Env = home.Workspace, home.Env
			term := terminal.Start(t, shell)
			term.Expect("shell$")
			term.Line(harness.Binary(t) + flags + " --perms yolo go")
			harness.Eventually(t, "the command runs", func() bool {
				_, err := os.Stat(filepath.Join(home.Workspace, "started"))
				return err == nil
			})
			term.Send(terminal.CtrlZ)
			term.Expect("Stopped")
			stopped := time.Now()
			harness.Eventually(t, "the file system's clock has caught up", func() bool {
				home.Write("both", "user")
				info, err := os.Stat(filepath.Join(home.Workspace, "both"))
				return err == nil && info.ModTime().After(stopped)
			})
			home.Write("other", "user")
			term.Line("fg")
			term.Expect("Finished.")
			if name == "repl" {
				term.Idle()
				term.Send(terminal.CtrlD)
			}
			term.Until("the shell", func() bool { return strings.HasSuffix(term.Text(), "shell$") })
			harness.Contains(t, read("both"), "model")

			term.Line(harness.Binary(t) + " undo")
			term.Expect("change  both (to what you last saved)")
			term.Line("y")
			term.Expect("reverses this")
			if got := read("both") + " " + read("other"); got != "user user" {
				t.Errorf("the files hold %q\n%s", got, term.Text())
			}
		})
	}
}
