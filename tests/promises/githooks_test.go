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
