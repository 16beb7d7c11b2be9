package vcs

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"nullray/profiles/setting"
	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// asUser runs a script in the workspace, outside any jail.
func asUser(home *harness.Home, script string) string {
	home.T.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = home.Workspace, home.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		home.T.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// converse types a line, answers the supervisor's question, and waits for the model's reply.
func converse(term *terminal.Terminal, question, answer, reply string) {
	term.Press("go"+terminal.Enter, question)
	term.Say(answer, reply)
}

func TestTheFirstUseOfARemoteAsks(t *testing.T) {
	for _, namespaces := range []string{"1", "0"} {
		t.Run("namespaces="+namespaces, func(t *testing.T) {
			t.Parallel()
			push := scripted.Use("vcs_push", `{}`)
			model := scripted.New(t, push, scripted.Say("refused"), push, scripted.Say("allowed"),
				scripted.Use("vcs_fetch", `{}`), scripted.Say("unasked"), push, scripted.Say("elsewhere"))
			home := model.NewHome(t, "NULLRAY_SANDBOX_NAMESPACES="+namespaces)
			port := serveSSH(t, home.Dir)
			asUser(home, "git init -q; git commit -q --allow-empty -m first")
			term := terminal.Start(t, home.Command("--mode", "edit", "--perms", "allow"))
			term.Resize(400, 50)
			term.Idle()
			asUser(home, "git remote add origin Work_Hub:$HOME/app.git; git init -q --bare ~/other.git")

			converse(term, "Go ahead?", "n", "refused")
			term.Expect("push to ssh://Work_Hub" + home.Dir + "/app.git (ssh to ")
			term.Expect(fmt.Sprintf("@127.0.0.1:%d)", port))
			if pushed := asUser(home, "git -C ~/app.git branch"); pushed != "" {
				t.Errorf("after a no, the remote has %s", pushed)
			}
			converse(term, "Go ahead?", "y", "allowed")
			asUser(home, "git -C ~/app.git rev-parse --verify main")
			term.Complete("go", "unasked")
			if all := model.Requests(); !strings.Contains(string(all[0].Body), "ask for a push") || !strings.Contains(all[5].News(), "nothing new") {
				t.Errorf("the model was told: %s\n%s", all[0].System, all[5].News())
			}

			// The yes was for the address, and not for the name.
			asUser(home, "git remote set-url origin Work_Hub:$HOME/other.git")
			converse(term, "Go ahead?", "n", "elsewhere")
		})
	}
}

func TestARemoteThatACommandAddsIsPushedToInTheSameTurn(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, scripted.Use("run_shell", `{"command":"git remote add hub Work_Hub:$(dirname $PWD)/app.git"}`),
		scripted.Use("vcs_push", `{}`), scripted.Say("finished"))
	home := model.NewHome(t)
	serveSSH(t, home.Dir)
	asUser(home, "git init -q; git commit -q --allow-empty -m first")
	term := terminal.Start(t, home.Command("--mode", "edit", "--perms", "allow"))
	term.Prompt("go", "too? [y/N]")
	term.Press("y"+terminal.Enter, "Go ahead?")
	term.Say("y", "finished")
	asUser(home, "git -C ~/app.git rev-parse --verify main; git rev-parse @{upstream}")
}

func TestThePromptOfAPushNamesItsCommits(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, scripted.Use("vcs_push", `{}`))
	home := model.NewHome(t)
	asUser(home, `git init -q; git remote add hub https://forge.example/app.git; git commit -q --allow-empty -m "is there"
		git update-ref refs/remotes/hub/main HEAD; git commit -q --allow-empty -m "is new"`)
	term := terminal.Start(t, home.Command("--mode", "edit"))
	term.Prompt("go", "yes, once")
	if shown := term.Text(); !strings.Contains(shown, "push main to hub") || !strings.Contains(shown, "is new") || strings.Contains(shown, "is there") {
		t.Error(shown)
	}
}

func TestZeroMeansNever(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, scripted.Use("vcs_push", `{}`), scripted.Say("finished"))
	home := model.NewHome(t, "NULLRAY_VCS_NETWORK=0")
	asUser(home, "git init -q")
	term := terminal.Start(t, home.Command("--mode", "edit", "--perms", "allow"))
	term.Prompt("go", "finished")
	if news := model.Requests()[1].News(); !strings.Contains(news, "there is no tool") {
		t.Error(news)
	}
}

func TestTheAdministratorCanRuleOutAsking(t *testing.T) {
	for permitted, want := range map[string]bool{"": false, "0": false, "0 1": true} {
		bounds := setting.Bounds{Allow: map[string][]string{setting.VCSNetwork.Name: strings.Fields(permitted)}}
		if setting.AsksToPush(&setting.Settings{Bounds: bounds}) != want {
			t.Errorf("where %q is permitted, asking should be %v", permitted, want)
		}
	}
}

func TestALockedKeyIsAskedForOnce(t *testing.T) {
	for format, makeKey := range map[string]string{
		"ssh": `ssh-keygen -q -t ed25519 -a 1 -N open-sesame -f ~/key; git config --global user.signingkey ~/key
			echo "test@example.com $(cat ~/key.pub)" >~/signers; git config --global gpg.ssh.allowedSignersFile ~/signers`,
		"openpgp": `mkdir -m 700 ~/.gnupg; echo s2k-count 65536 >~/.gnupg/gpg-agent.conf
			gpg --batch --passphrase open-sesame --quick-generate-key 'Test User <test@example.com>' ed25519; gpgconf --kill gpg-agent`,
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			commit := scripted.Use("run_shell", `{"command":"git commit --allow-empty -m one && git commit --allow-empty -m two"}`)
			model := scripted.New(t, commit, scripted.Say("finished"))
			home := model.NewHome(t)
			stopGPGAfter(t, home.Dir)
			asUser(home, "git init -q; git config --global commit.gpgsign true; git config --global gpg.format "+format+"\n"+makeKey)
			term := terminal.Start(t, home.Command("--mode", "edit", "--perms", "allow"))
			term.Resize(400, 50)
			term.Idle()
			converse(term, "give the passphrase", "open-sesame", "finished")
			if states := asUser(home, "git log --format=%G?"); states != "G\nG\n" || strings.Contains(term.Raw(), "open-sesame") {
				t.Errorf("the signatures are %q, after:\n%s\n%s", states, term.Text(), model.Requests()[1].News())
			}
		})
	}
}

func TestARepositorysWishForSignaturesAsks(t *testing.T) {
	t.Parallel()
	model := scripted.New(t, scripted.Use("vcs_commit", `{"message":"first"}`), scripted.Say("finished"))
	home := model.NewHome(t)
	asUser(home, `git init -q; touch a; git config commit.gpgsign true; ssh-keygen -q -t ed25519 -N '' -f ~/key
		git config --global gpg.format ssh; git config --global user.signingkey ~/key`)
	term := terminal.Start(t, home.Command("--mode", "edit", "--perms", "allow"))
	term.Resize(400, 50)
	term.Idle()
	converse(term, "Go ahead?", "y", "finished")
	asUser(home, "git cat-file commit HEAD | grep gpgsig")
}
