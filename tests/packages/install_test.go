// Package packages tests nullray as it is installed, away from the checkout.
package packages

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

// shell runs a script in a folder, with the arguments as $1 and on.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("bash", append([]string{"-eo", "pipefail", "-c", script, "-"}, args...)...)
	cmd.Dir = dir
	out, status := setups.Run(t, cmd)
	if status != 0 {
		t.Fatalf("%s: status %d\n%s", script, status, out)
	}
	return out
}

// user is an ordinary user who has a prefix's bin folder on the PATH.
type user struct{ *harness.Home }

func newUser(t *testing.T, prefix string) user {
	u := user{harness.NewHome(t)}
	u.Env = []string{"HOME=" + u.Dir, "PATH=" + prefix + "/bin:/usr/bin:/bin", "XDG_DATA_DIRS=" + prefix + "/share", "LANG=C.UTF-8", "NULLRAY_LOCAL_PROBE=0"}
	if os.Geteuid() == 0 {
		shell(t, u.Dir, "chown -R 65534:65534 .")
	}
	return u
}

func (u user) command(script string) *exec.Cmd {
	argv := []string{"bash", "-ec", script}
	if os.Geteuid() == 0 {
		argv = append([]string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = u.Workspace, u.Env
	return cmd
}

// checkInstalled holds that what lies under a prefix works.
func checkInstalled(t *testing.T, prefix string) {
	t.Run("job", func(t *testing.T) { checkJob(t, newUser(t, prefix)) })
	t.Run("man", func(t *testing.T) {
		harness.Need(t, "man")
		out, _ := setups.Run(t, newUser(t, prefix).command("man -w nullray; MANWIDTH=200 man --warnings nullray"))
		setups.Contains(t, out, prefix+"/share/man", "NULLRAY(1)", "--print", "NULLRAY_SANDBOX", "!warning:", `!\f`)
	})
	for name, start := range map[string]string{
		"bash": `echo '. /usr/share/bash-completion/bash_completion; PS1="ready> "' > ~/.bashrc; exec bash -i`,
		"zsh":  `echo 'fpath+=($XDG_DATA_DIRS/zsh/*); autoload compinit; compinit -u; PS1="ready> "' > ~/.zshrc; exec zsh -di`,
		"fish": `mkdir -p ~/.local/share/fish/generated_completions; exec fish -iC 'function fish_prompt; echo "ready> "; end; set fish_autosuggestion_enabled 0'`,
	} {
		t.Run(name, func(t *testing.T) {
			harness.Need(t, name)
			if _, err := os.Stat("/usr/share/bash-completion/bash_completion"); name == "bash" && err != nil {
				harness.Skip(t, "bash-completion is not installed")
			}
			checkCompletion(terminal.Start(t, newUser(t, prefix).command("touch task-file.md; "+start)))
		})
	}
}

// checkJob has the model write a script, run it and commit, in a strict jail.
func checkJob(t *testing.T, u user) {
	model := scripted.New(t,
		scripted.Use("write_file", `{"path":"answer.sh","content":"echo $((6 * 7))\n"}`),
		scripted.Shell("sh answer.sh; id -u; cat .env; git add -A; git commit -qm 'Give the answer'"),
		scripted.Say("It answers now."))
	u.Env = append(u.Env, model.Env(scripted.Chat)...)
	out, _ := setups.Run(t, u.command(`git init -q; echo TOKEN=private > .env
		nullray --print --print-strict --sandbox strict --mode edit --perms allow "give the answer" </dev/null; git log --stat`))
	setups.Contains(t, out, "It answers now.", "Give the answer", "answer.sh", "!.env")
	if requests := model.Requests(); len(requests) == 3 {
		setups.Contains(t, requests[2].News(), "42\n", "!42\n0\n", "!TOKEN=private")
	}
}

func checkCompletion(term *terminal.Terminal) {
	term.Expect("ready>")
	for typed, completed := range map[string]string{
		"--self-t": "--self-test", "--sandbox stri": "--sandbox strict", "--sandbox=stri": "--sandbox=strict",
		"tick": "ticket", "--message-file task-": "--message-file task-file.md",
	} {
		term.Send("nullray " + typed + "\t")
		term.Until("nullray "+completed, func() bool { return strings.Contains(term.Screen(), "nullray "+completed) })
		term.Send("\x15\x0c") // clear the line, then the screen
	}
}

func TestMakeInstallAndUninstall(t *testing.T) {
	harness.Binary(t)
	// Under a umask that would hide the files from other users, and with nothing built anew.
	prefix := harness.TempDir(t)
	shell(t, harness.RepositoryRoot(), `umask 077; make -o bin/nullray install PREFIX="$1"`, prefix)
	checkInstalled(t, prefix)
	shell(t, harness.RepositoryRoot(), `make uninstall PREFIX="$1"`, prefix)
	if left := shell(t, prefix, "find . -type f"); left != "" {
		t.Error("files are left:", left)
	}
}
