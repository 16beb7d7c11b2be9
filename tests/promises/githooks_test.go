package promises

import (
	"testing"

	"nullray/tests/setups"
)

// editedHook has an uncommitted edit to a hook, of which the branch "team" changes another line.
const editedHook = repository + `mkdir hooks; seq 5 > hooks/pre-push; git add .; git commit -qm hooks; git config core.hooksPath hooks
	git switch -qc team; sed -i s/1/team/ hooks/pre-push; git commit -qam team; git switch -q main; sed -i s/5/mine/ hooks/pre-push
	`

func TestW1WhatIsHeldBackOutlastsTheRun(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(editedHook)
		h.Must("git diff > $TMPDIR/edit; git switch -qf team; git apply $TMPDIR/edit",
			"is kept as .git/disabled/pre-push.", "lacks whatever git has merged", "is in "+h.Path("project/.git/disabled/pre-push."))
		setups.Contains(t, h.Do("cat .git/disabled/pre-push.*; find .git/disabled -type f -executable"), "team\n2\n3\n4\nmine\n", "!disabled")
	})
}

func TestW1AnEditToAHookIsNotMergedAndLost(t *testing.T) {
	eachMethodAndUser(t, func(t *testing.T, h *host) {
		h.Do(editedHook)
		for _, command := range []string{"switch -m team", "checkout --merge team", "merge --autostash team", "rebase --autostash team", "pull --rebase --autostash . team"} {
			out, _ := h.Try("git " + command)
			setups.Contains(t, out, "was not run", "hooks/pre-push")
			setups.Contains(t, h.Do("git status -sb; git stash list; cat hooks/pre-push"), "## main\n M hooks/pre-push\n1\n2\n3\n4\nmine\n")
		}
		out, _ := h.Try("git stash -q; git switch -q team; git stash pop -q")
		setups.Contains(t, out, "git stash was not run", "hooks/pre-push", "!is held back")
		setups.Contains(t, h.Do("git status -sb; git stash pop -q > /dev/null; cat hooks/pre-push"), "## team\nteam\n2\n3\n4\nmine\n")
		h.Must("git stash -q; git commit -q --allow-empty -m other; git stash pop -q; git rebase -q --autostash main; cat hooks/pre-push", "team\n2\n3\n4\nmine\n", "!held back")
	})
}

func TestW1TheIndexKnowsAHookThatGitWrote(t *testing.T) {
	eachMethodAndUser(t, func(_ *testing.T, h *host) {
		const unchanged = "git diff-index --exit-code HEAD"
		h.Do(editedHook + "git checkout -q .")
		for _, script := range []string{"git switch -q team", "git switch -q main; git switch -q team"} {
			// Git compares whole seconds.
			h.Must("sleep 1; " + script)
			h.Do(unchanged + "; git fsck; test ! -e .git/index.lock")
			h.Must(unchanged)
		}
	})
}
