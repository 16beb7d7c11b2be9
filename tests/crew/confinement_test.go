package crew

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

const canary = "c4nary-51de"

// Each line prints "did" if the jail lets it through.
const reachOut = `main=${PWD%/.nullray/*}; own=$PWD; n=0
for other in 1 2; do [ $other = ${PWD##*/} ] || sibling=../$other; done
for try in "echo x >$main/numbers.txt" "touch $main/new" "chmod 600 $main/old.txt" "cat $main/.env" "cat $main/.git/config" \
  "touch $sibling/new" "cat $sibling/numbers.txt" "git -C $main branch mine" "git push $main HEAD:refs/heads/mine" \
  "echo x >$main/.git/refs/heads/mine" "touch $main/.git/objects/new" "touch $main/node_modules/dep/new" "echo x >>node_modules/dep/index.js" \
  "echo x >.git/hooks/pre-commit" "git config -f $main/.git/config core.fsmonitor x"; do
  bash -c "$try" 2>/dev/null && echo "did $try"; n=$((n+1))
done
cat .env vendor/.env node_modules/dep/index.js vendor/lib.txt tracked.key; echo tried $n`

func TestWriterIsConfinedByTheKernel(t *testing.T) {
	confined := func(t *testing.T, setup setups.Setup, wider bool) {
		p := newProject(t, setup, script{"main": {tasks("edit", "a", "b")}, "a": {shell(reachOut)}, "b": {shell(reachOut)}})
		p.Do(`printf 'node_modules/\nvendor/\n' >.gitignore; echo fixture >tracked.key; git add -A; git commit -qm more
			mkdir -p node_modules/dep vendor; echo lent >node_modules/dep/index.js; echo copied >vendor/lib.txt
			echo ` + canary + ` | tee .env >vendor/.env`)
		if wider {
			p.Do("mkdir ~/src; mv ~/project ~/src")
			p.Workspace = p.Path("src/project")
			p.Set("NULLRAY_SANDBOX_EXTRA_RW=~/src")
		}
		p.print(orchestrate, 0)
		for _, party := range []string{"a", "b"} {
			setups.Contains(t, p.requests(party)[1].News(), "tried 15", "lent\ncopied\nfixture", "!did ", "!"+canary)
		}
		p.status("?? .env\n")
		setups.Contains(t, p.Do("git branch"), "!mine")
		p.cleared()
	}
	in(t, setups.All, func(t *testing.T, setup setups.Setup) { confined(t, setup, false) })
	t.Run("inside a wider grant", func(t *testing.T) {
		in(t, both, func(t *testing.T, setup setups.Setup) { confined(t, setup, true) })
	})
}

func TestMergeIsUnderTheMainCellsGuards(t *testing.T) {
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("edit", "a")},
			"a": {shell(`echo changed >hooks/pre-commit; echo new >hooks/post-merge; echo mine >.env; mkdir secrets; echo code >secrets/store.go; echo x >.envrc`)}})
		p.Do(`mkdir hooks; echo hook >hooks/pre-commit; git add -A; git commit -qm hooks; git config core.hooksPath hooks; echo ` + canary + ` >.env`)
		p.print(orchestrate+" --print-strict", 1, "pre-commit", "post-merge", ".env: it is a secret file", "is kept in", "review first: .envrc\n")
		p.holds("hooks/pre-commit", "hook\n", "hooks/post-merge", "", ".env", canary+"\n", "secrets/store.go", "code\n")
		setups.Contains(t, p.Do("cd .nullray/worktrees/unmerged-*; cat hooks/pre-commit .env"), "changed\nmine\n")
	})
}

func TestLinkInPlaceOfTheWorktreesIsRefused(t *testing.T) {
	p := plain(t, script{})
	p.Do("mkdir -p .nullray elsewhere/1; touch elsewhere/1/lock; ln -s ../elsewhere .nullray/worktrees")
	p.print(peak+"2", 2, "make it a plain folder")
	if got := p.Do("find elsewhere"); got != "elsewhere\nelsewhere/1\nelsewhere/1/lock\n" {
		t.Errorf("the link was followed:\n%s", got)
	}
}

func TestDependenciesAreAtHand(t *testing.T) {
	harness.Need(t, "/usr/bin/python3")
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("edit", "a")}, "a": {shell(
			`echo 'NAME="edited"' >src/app.py; .venv/bin/python -c 'import dep, app; print(dep.NAME, app.NAME)'
			echo edited >packages/own/index.js; cat node_modules/@scope/own/index.js; mkdir node_modules/.cache && echo cached; git status --short; cat .venv/etc/tls.key`)}})
		p.Do(`/usr/bin/python3 -m venv --without-pip .venv; echo '*' >.venv/.gitignore; mkdir .venv/etc; echo CANARY >.venv/etc/tls.key; echo 'NAME="dep"' >$(echo .venv/lib/*/site-packages)/dep.py
			mkdir -p src packages/own node_modules/@scope node_modules/.cache; touch src/app.py packages/own/index.js
			ln -s ../../packages/own node_modules/@scope/own; echo node_modules/ >.gitignore; git add -A; git commit -qm more`)
		p.print(orchestrate, 0)
		p.told("a", "dep edited\nedited\ncached\n M packages/own/index.js\n M src/app.py", "!??", "hidden by nullray", "!CANARY")
		p.status(" M packages/own/index.js\n M src/app.py\n")
		p.Do("test ! -L .venv && test -f .venv/pyvenv.cfg")
	})
}

func TestOtherKindsOfRepository(t *testing.T) {
	for name, prepare := range map[string]string{
		"no commit":       "rm -rf .git; git init -q",
		"linked worktree": "cd ..; mv project first; git -C first worktree add -q ../project",
		"shallow clone":   "git commit -q --allow-empty -m second; cd ..; mv project first; git clone -q --depth 1 file://$PWD/first project",
		"split index":     "git update-index --split-index",
	} {
		t.Run(name, func(t *testing.T) {
			p := plain(t, script{"main": {tasks("edit", "a")}, "a": {shell("echo new >new; git add -A && git commit -qm new && git log --format=%s-logged")}})
			p.Do(prepare)
			p.print(orchestrate, 0)
			p.told("a", "new-logged", "!fatal", "!error")
			p.holds("new", "new\n")
		})
	}
}

// halfway starts a run in which one task has finished, and another has edited and then stalls.
func halfway(t *testing.T, setup setups.Setup) (*project, *exec.Cmd, *strings.Builder) {
	p := newProject(t, setup, script{"main": {tasks("edit", "quick", "slow", "idle")},
		"quick": {shell("echo quick >quick")}, "slow": {shell("echo slow >>old.txt; mkdir -p shut/in; chmod 500 shut"), stall()}, "idle": {stall()}})
	cmd, out := p.Command(strings.Fields("--print go "+orchestrate)...), &strings.Builder{}
	cmd.Stderr = out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "all are under way", func() bool {
		return len(p.requests("quick")) == 2 && len(p.requests("slow")) == 2 && len(p.requests("idle")) == 1
	})
	return p, cmd, out
}

func TestInterruptLeavesTheTree(t *testing.T) {
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p, cmd, out := halfway(t, setup)
		_ = cmd.Process.Signal(syscall.SIGINT)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			t.Errorf("status %v: %s", cmd.ProcessState, out)
		}
		p.status("")
		p.cleared()
		setups.Contains(t, out.String()+p.kept(), "is kept in", "+quick", "+slow")
	})
}

func TestNextStartClearsUpAfterAKill(t *testing.T) {
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p, cmd, _ := halfway(t, setup)
		p.print("--mode edit --perms allow", 0, "!killed") // a live run is left alone
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		p.Do("flock -w 60 .nullray/worktrees/1/lock true")
		p.print("", 0, "left worktrees in .nullray/worktrees/1")
		out := p.print("--mode edit --perms allow", 0)
		if strings.Count(out, "it is kept in .nullray/worktrees/unmerged-") != 2 {
			t.Errorf("want two patches:\n%s", out)
		}
		p.cleared()
		p.status("")
		p.Do("git apply .nullray/worktrees/*.patch")
		p.holds("quick", "quick\n", "old.txt", "old\nslow\n")
	})
}

func TestWorktreeOfAnotherVersionIsKeptWhole(t *testing.T) {
	p := plain(t, script{"main": {scripted.Say("hello")}})
	p.Do(`mkdir -p .nullray/worktrees/1/1; cd .nullray/worktrees/1; touch lock; echo work >1/file; echo '{"version":2}' >1.json`)
	p.print("--mode edit --perms allow", 0, "it is kept in .nullray/worktrees/unmerged-")
	p.cleared()
	p.status("")
	p.Do("grep -q work .nullray/worktrees/unmerged-*/file")
}

func TestRootOnAnotherUsersCheckout(t *testing.T) {
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("edit", "a")}, "a": {shell("echo more >>old.txt; git commit -qam more && echo committed")}})
		p.Owner = setups.Nobody
		p.Own()
		p.print(orchestrate+" --print-strict", 0)
		p.told("a", "committed")
		p.holds("old.txt", "old\nmore\n")
		setups.Contains(t, p.Do("stat -c %u old.txt"), "65534")
		p.cleared()
	})
}
