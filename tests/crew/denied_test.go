package crew

import (
	"testing"

	"nullray/tests/setups"
)

func TestAWorktreeLacksWhatIsDeniedAndDeletesNoneOfIt(t *testing.T) {
	in(t, setups.Both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("edit", "t")},
			"t": {shell("git status --short; git diff; git checkout .; grep -r Smith .; echo new > new; git add -A; git commit -qam work; git show --stat")}})
		p.Do("mkdir customers; echo Smith-7 | tee customers/a > b.sql; git add .; git commit -qm data; echo Smith-7 > customers/untracked")
		p.config("settings.json", `{"permissions": {"allow": ["Bash"], "deny": ["Read(./customers)", "Read(*.sql)"]}}`)
		p.print(orchestrate, 0)
		p.told("t", "1 file changed", "!Smith-7")
		p.holds("new", "new\n", "b.sql", "Smith-7\n", "customers/a", "Smith-7\n", "customers/untracked", "Smith-7\n")
	})
}
