package promises

import (
	"testing"

	"nullray/tests/setups"
)

// mustBeRefusedWhole runs a script whose git must say why it does not begin, and must change nothing under the home.
func mustBeRefusedWhole(h *host, script string, want ...string) {
	h.T.Helper()
	const describe = `git for-each-ref; git ls-files -s; cat "$(git rev-parse --git-common-dir)/config"
		cd; find project away -path '*/objects' -prune -o -type f -print 2> /dev/null | sort; git -C project diff`
	before := h.Do(describe)
	out, status := h.Try(script)
	setups.Contains(h.T, out, append(want, "was not run")...)
	if after := h.Do(describe); status == 0 || after != before {
		h.T.Errorf("%s ended with %d, and left\n%s\nof\n%s", script, status, after, before)
	}
}

func TestW1AWorktreeIsRemovedWholeOrNotAtAll(t *testing.T) {
	eachMethodAndUser(t, func(_ *testing.T, h *host) {
		h.Do(otherRepository + repository + `git worktree add -q ~/away; git worktree add -q trees/plain`)
		mustBeRefusedWhole(h, "git worktree remove ../away", "cannot remove "+h.Path("away"), "!modified")
		mustBeRefusedWhole(h, "git worktree remove -f away", "cannot remove "+h.Path("away"))
		h.Do(`git config --global protocol.file.allow always; git submodule -q add ~/main lib; git commit -qm lib
			git worktree add -q trees/full; git -C trees/full submodule -q update --init`)
		mustBeRefusedWhole(h, "git worktree remove --force trees/full", ".git/worktrees/full/modules/lib")
		h.Do("echo .env | tee -a .git/info/exclude >> .git/modules/lib/info/exclude; git worktree add -q trees/keys; echo KEY=" + canary + " | tee trees/keys/.env > lib/.env")
		mustBeRefusedWhole(h, "git -C trees worktree remove ./keys", "trees/keys/.env, which is a hidden secret")
		mustBeRefusedWhole(h, "git rm -f lib", "lib/.env, which is a hidden secret")
		mustBeRefusedWhole(h, "git submodule deinit -f lib", "lib/.env, which is a hidden secret")
		h.Must("git worktree remove trees/plain; test ! -e trees/plain", "!nullray:")
	})
}

func TestW1AWorktreeIsAddedWholeOrNotAtAll(t *testing.T) {
	eachMethodAndUser(t, func(_ *testing.T, h *host) {
		h.Do(repository + "git branch early")
		mustBeRefusedWhole(h, "git worktree add ../away", "cannot write to "+h.Path("away"))
		h.Must("for folder in $TMPDIR/one /tmp/deep/two ~/three; do git worktree add -q $folder; git worktree remove $folder; done", "!nullray:")
		h.Do(denying(projectRules, "Read(customers/)") + "mkdir customers; echo name > customers/a; git add customers; git commit -qm customers")
		mustBeRefusedWhole(h, "git worktree add tree", "git worktree add was not run", "Read(customers/)")
		h.Must("git worktree add -q early; git worktree add -q -b new tree early~0", "!was not run")
	})
}

func TestW1APatchIsCheckedHoweverItComes(t *testing.T) {
	eachMethodAndUser(t, func(_ *testing.T, h *host) {
		h.Do(repository + denying(projectRules, "Read(z.sql)") + `echo 1 > z.sql; git add .; git commit -qm base
			patch() { git commit -qam "$1"; git format-patch -1 --stdout > ".git/$1"; git reset -q --hard HEAD~; }
			echo b > a.txt; patch fine; echo b | tee a.txt > z.sql; patch both; git mv z.sql moved; patch renames`)
		for _, script := range []string{"git apply --index < .git/both", "cat .git/both | git apply -", "git apply <(cat .git/both)",
			"cat .git/both | git apply /dev/stdin", "git am < .git/both", "git apply --stat --apply .git/both", "git apply .git/renames"} {
			mustBeRefusedWhole(h, script, "Read(z.sql)")
		}
		h.Must(`git apply < .git/fine; git apply -R <(cat .git/fine); cat .git/fine | git apply /dev/stdin
			mkfifo $TMPDIR/fifo; cat .git/fine > $TMPDIR/fifo & git apply -R $TMPDIR/fifo
			cat .git/fine | git am -q; git log -1 --format=%s; cat a.txt`, "fine\nb\n")
	})
}

func TestW1ARemoteIsNotHalfRemoved(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(repository + "git remote add origin https://example.com/r; git update-ref refs/remotes/origin/main HEAD; git branch -qu origin/main; git worktree add -q tree")
		for _, script := range []string{"git remote remove origin", "git remote -v rm origin", "git -C tree remote rename origin up"} {
			mustBeRefusedWhole(h, script, "origin would stay in the user's config")
		}
		h.Must("git config --remove-section branch.main; git config --remove-section remote.origin", "- branch.main.merge")
		setups.Contains(t, h.Do("git status -sb"), "## main...origin/main\n")
		h.Must(`git remote add own https://example.com/own; git remote rename own mine; git remote remove mine
			git clone -q . $TMPDIR/clone; git -C $TMPDIR/clone remote remove origin`, "!nullray:")
	})
}
