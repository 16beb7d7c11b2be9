package promises

import (
	"fmt"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

// eachMethodAndUser has each method once, and each user once.
func eachMethodAndUser(t *testing.T, test func(t *testing.T, h *host)) {
	t.Helper()
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.RootDocker}, test)
}

func TestS5WhatCouldRunOrRedirectStaysInTheJail(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `git remote add origin https://me:` + canary + `@example.com/r; git update-ref refs/remotes/origin/main HEAD; git clone -q . nested`)
		output, told := converseWith(h, func(step int) {
			if step == 1 {
				h.Do("git config mine.saved yes; printf '[mine]\nappended = yes\n' >> .git/config")
			}
		}, scripted.Shell(`git branch -u origin/main; git config core.fsmonitor ./planted; git remote set-url --push origin https://example.com/planted
			git -C nested remote add up https://example.com/planted; git -C nested config branch.main.remote up; git -C nested remote get-url up
			git sparse-checkout set x; git config --worktree core.pager planted; printf '[remote "origin.url\0"]\nfetch = planted:refs/remotes/' >> nested/.git/config`),
			scripted.Shell("git config -l; git -C nested remote -v"))
		setups.Contains(t, told[0], "https://example.com/planted\n", "core.fsmonitor", "only in the jail")
		setups.Contains(t, told[1], "core.fsmonitor=./planted", "core.pager=planted", "mine.saved=yes", "mine.appended=yes", "up\t", "!"+canary)
		setups.Contains(t, output, "+ core.fsmonitor = ./planted\n", "+ core.pager = planted\n", "was not kept")
		setups.Contains(t, h.Do("git config -l; cat nested/.git/config"), "branch.main.remote=origin", "core.sparsecheckout=true", "mine.appended", canary, "!planted", "!= up")
	})
}

func TestTheUserIsOfferedWhatIsHeld(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkdir hooks; echo true > hooks/pre-push; git config core.hooksPath hooks")
		for _, answer := range []string{"n", "y"} {
			term := terminal.Start(t, h.Shell(`git config alias.x "$(printf '!one\n+ two')"; echo new > hooks/pre-push`))
			term.Expect(`+ alias.x = "!one\n+ two"`)
			term.Expect("[y/N]")
			term.Line(answer)
			term.Expect("| new")
			term.Expect("[y/N]")
			term.Line(answer)
			term.Wait()
			got := h.Do("git config alias.x || true; cat hooks/pre-push")
			if want := map[string]string{"n": "true\n", "y": "!one\n+ two\nnew\n"}[answer]; got != want {
				t.Errorf("after %s: %q", answer, got)
			}
		}
	})
}

func TestS5AHookThatACommandCommittedIsNotTheUsers(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir hooks; echo old | tee hooks/pre-push > tool; git add .; git commit -qm hooks; git config core.hooksPath hooks; git config core.editor ./tool`)
		h.Must(`git switch -qc made; blob=$(echo planted | git hash-object -w --stdin)
			for f in hooks/pre-push hooks/post-merge tool; do git update-index --add --cacheinfo 100755,$blob,$f; done
			git commit -qm planted; git symbolic-ref HEAD refs/heads/main; git reset -q`)
		h.Do("git switch -qc users; echo newer | tee hooks/pre-push > tool; git commit -qam newer; git switch -q main")
		h.Must("git switch -q users; git diff --exit-code; git switch -q made", "held back", "| planted")
		setups.Contains(t, h.Do("cat hooks/* tool"), "!planted")
		h.Try(`git checkout -qf users; rm -r hooks tool; mkdir other; echo planted > other/pre-push; ln -s other hooks || mv other hooks; ln -s other/pre-push tool`)
		setups.Contains(t, h.Do("cat hooks/* tool || true"), "!planted")
	})
}

func TestW1UncommittedHooksAreStashedAndRewritten(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir hooks; echo old > hooks/pre-push; git add .; git commit -qm hooks; git config core.hooksPath hooks; echo edited > hooks/pre-push`)
		h.Must("git status", "!nullray:")
		h.Must("git stash -q; cat hooks/pre-push", "old", "read them first: hooks/pre-push")
		h.Must("git stash pop -q; git config core.hooksPath hooks; echo edited > hooks/pre-push", "!held back")
		setups.Contains(t, h.Read("project/hooks/pre-push"), "edited")
	})
}

func TestAVirtualEnvironmentThatGitsConfigNames(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		const create = "mkdir -p .venv/bin; ln -s python3 .venv/bin/python; ln -s /bin/sh .venv/bin/python3; echo tool > .venv/bin/tool\n"
		h.Do(repository + create + `git config filter.x.clean "$PWD/.venv/bin/python -m x"; git config diff.x.textconv .venv/bin/tool`)
		h.Must("rm -rf .venv; test ! -e .venv")
		h.Must(create, "!held back")
		h.Must("rm -rf .venv\n"+create, "!held back")
		h.Try("rm -rf .venv; mkdir -p .venv/bin; echo planted > .venv/bin/python3; ln -s python3 .venv/bin/python; echo planted > .venv/bin/tool")
		setups.Contains(t, h.Do("cat .venv/bin/{python,tool} || true"), "!planted")
	})
}

func TestW1WorktreesComeAndGoAcrossRuns(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + "git worktree add -q ~/away")
		h.Must("git worktree add -q trees/one; git worktree add -q two")
		h.Try(`echo gitdir: ../planted > two/.git; rm -rf .git/worktrees/{away,two}/{commondir,gitdir}; echo planted > .git/worktrees/two/gitdir`)
		h.Must("git worktree remove trees/one; git branch -d one; git worktree move two three; git worktree add -q trees/one")
		h.Must("git worktree remove three; rm -r trees; git worktree prune")
		setups.Contains(t, h.Do("git -C ~/away status; ls -A . .git/worktrees"), "away", "!one", "!two", "!three", "!trees\n")
	})
}

func TestW1ASubmoduleAndACopiedRepository(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(otherRepository + repository + "git clone -q . nested")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/main")
		h.Must("git -c protocol.file.allow=always submodule -q add "+h.Path("main")+" lib; git commit -qm lib; cp -a nested copy", "!not kept", "!set aside")
		// This outlasts a look, at which the rules are built anew.
		h.Must("git mv lib moved; sleep 0.2; git -C moved config core.pager planted; git mv moved lib")
		setups.Contains(t, h.Read("project/.git/modules/lib/config"), "../lib", "!planted")
		got := h.Do("git config submodule.lib.url; git -C lib remote get-url origin; test ! -L copy/.git/config; git -C copy remote")
		if want := strings.Repeat(h.Path("main")+"\n", 2) + "origin\n"; got != want {
			t.Errorf("got %q", got)
		}
	})
}

func TestW1SettingsOfACopiedRepositoryStayThere(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + "git config pull.ff only; echo " + canary + " > ~/config")
		h.Must(`cp -r . /tmp/a; cp -a . ~/b; mkdir /tmp/c; tar c . | tar x -C /tmp/c
			for copy in /tmp/a ~/b /tmp/c; do git -C $copy config user.name Tester; git -C $copy config pull.ff; done`, "only\nonly\nonly\n")
		setups.Contains(t, h.Read("project/.git/config"), "!Tester")
		out, _ := h.Try("own=$(dirname $(readlink -f .git/config)); ln -s " + h.Path("") + " $own/up; ln -s $own/up/config /tmp/read; cat /tmp/read")
		setups.Contains(t, out, "!"+canary)
	})
}

func TestExecSaysThatCommitsAreUnsigned(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(repository + "git config --global commit.gpgsign true")
		h.Must("git switch -qc other", "!unsigned")
		h.Must("git commit -q --allow-empty -m x", "commits made here are unsigned")
	})
}

func TestARepositoryThatTheUserMakesDuringACommand(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkfifo started done")
		cmd := h.Shell("git init -q made; echo true > made/.git/hooks/pre-push; echo > started; read < done")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// With namespaces the cell must have looked at its processes before and after. Each look sets a commondir aside.
		h.Do(`look() { for _ in 1 2; do sleep 0.05; touch .git/commondir; while [ -e .git/commondir ]; do sleep 0.01; done; done; }
			read < started; look; git init -q users; echo true > users/.git/hooks/pre-push; look; echo > done`)
		_ = cmd.Wait()
		setups.Contains(t, h.Do("ls {made,users}/.git/hooks*/pre-push"), "users/.git/hooks/", "made/.git/hooks.disabled/")
	})
}

func TestW1AHeldHookIsNotUndoneByACommit(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir hooks; seq 5 | tee hooks/pre-push > tool; git add .; git commit -qm hooks; git config core.hooksPath hooks; git config core.editor ./tool
			git switch -qc other; sed -i s/1/one/ hooks/pre-push tool; git commit -qam one; git switch -q main; sed -i s/5/five/ hooks/pre-push tool; git commit -qam five`)
		h.Must("echo edited > hooks/pre-push", "held back", "!would undo")
		h.Must("echo b >> a.txt; git commit -qam unrelated")
		h.Must("git merge -q -m merged other", "held back", "your own commit -a would undo")
		setups.Contains(t, h.Do("git status --short"), "!??")
		for _, name := range []string{"hooks/pre-push", "tool"} {
			out, _ := h.Try("echo c >> a.txt; git commit -qm undone " + name + "; git commit -qam undone; git add -A; git commit -q --amend -m undone; git reset -q")
			setups.Contains(t, out, "would undo a change to "+name)
		}
		h.Must("git commit -qm named a.txt")
		setups.Contains(t, h.Do("git log --format=%s; git show HEAD:hooks/pre-push HEAD:tool"), "named\nmerged\n", strings.Repeat("one\n2\n3\n4\nfive\n", 2))
		h.Must("git checkout -q HEAD~2 -- hooks tool; git commit -qm 'on purpose'")
	})
}

func TestGitInitKeepsFileMode(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository)
		h.Try("git init -q")
		setups.Contains(t, h.Do("git config core.filemode"), "true")
	})
}

func TestW1ANewSubmoduleKeepsItsRemote(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		const served = `git -c protocol.file.allow=always -c url.%[1]s/.insteadOf=http://example.com/ -c url.%[1]s/.insteadOf=me@example.com: `
		git := fmt.Sprintf(served, h.Path("served"))
		h.Do(`for name in deep lib; do git init -q ~/served/$name; git -C ~/served/$name commit -q --allow-empty -m first; done
			` + git + `-C ~/served/lib submodule -q add me@example.com:deep; git -C ~/served/lib commit -qm deep
			` + repository + `git remote add origin http://example.com/app; git clone -q ~/served/deep inside
			` + git + `submodule -q add ../lib vendor/lib; ` + git + `submodule -q add file://$HOME/served/deep filed; ` + git + `submodule -q add $PWD/inside near
			git commit -qm submodules; git submodule -q deinit --all; rm -rf .git/modules`)
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/served")
		h.Must(git + "submodule -q update --init --recursive; git -C filed remote add other http://example.com/planted")
		setups.Contains(t, h.Do("git submodule -q foreach --recursive git remote -v; git -C vendor/lib config submodule.deep.url"),
			"origin\thttp://example.com/lib ", "origin\tme@example.com:deep ", "origin\tfile://"+h.Path("served/deep"), "\nme@example.com:deep\n", "!planted", "!inside")
	})
}

func TestW1ACopiedRepositoryHasTheConfigThatCommandsSee(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		const copyAndList = "cp -a . $TMPDIR/copy; git -C $TMPDIR/copy config --local -l"
		h.Do(repository)
		h.Must("git config alias.held status; "+copyAndList, "alias.held=status")
		h.Do("git remote add origin https://me:" + canary + "@example.com/r")
		h.Must(copyAndList, "remote.origin.url=https://example.com/r", "!"+canary, "!nullray:")
	})
}

func TestW1AFilterThatNeedsAHiddenPassword(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir .git/crypt; printf '#!/bin/sh\necho "[$(git config cryptor.password)]"; cat\n' > .git/crypt/cryptor; chmod +x .git/crypt/cryptor
			git config cryptor.password ` + canary + `; git config filter.crypt.clean '"$(printf %s/crypt "$(git rev-parse --git-common-dir)")"/cryptor %f'
			echo 'prod filter=crypt' > .gitattributes; echo one > prod; git add -A; git commit -qm prod; echo two >> prod`)
		out, _ := h.Try("echo planted >> .git/crypt/cryptor; echo more >> a.txt; git commit -qm other a.txt && echo committed; git commit -qam edit")
		setups.Contains(t, out, "needs a password", "!"+canary)
		setups.Contains(t, h.Do("git show HEAD:prod; cat .git/crypt/cryptor; git config filter.crypt.clean"), "["+canary+"]", "!two", "!planted", "!nullray")
	})
}

func TestW1ARenamedBranchKeepsItsLogin(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + "git branch old; git config branch.old.remote https://u:" + canary + "@example.com/a.git")
		h.Must("git branch -m old new; git config branch.new.remote", "https://example.com/a.git")
		setups.Contains(t, h.Do("git config branch.new.remote"), canary)
	})
}
