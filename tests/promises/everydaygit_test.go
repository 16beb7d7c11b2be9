package promises

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

const fixedDates = "export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z GIT_EDITOR=true\n"

// everydayProject has a remote, a submodule, a worktree and a nested clone. Its branches differ in tracked hooks and in a filter.
const everydayProject = fixedDates + `
script() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$2" > "$1"; chmod +x "$1"; }
save() { git add -A; git commit -qm "$1"; }
git init -q --template= ~/lib; (cd ~/lib; echo l > l; save lib); git init -q --bare --template= ~/origin
git init -q .; git remote add origin ~/origin; mkdir src docs; echo a | tee src/a docs/a > a; printf 'wt*/\nnested/\n' > .gitignore; save bare; git branch bare
script .githooks/pre-commit 'true main'; script tools/show 'cat "$1"'; echo 'a diff=show' > .gitattributes
git -c protocol.file.allow=always submodule -q add ../lib lib; save main
git switch -qc one; script .githooks/pre-commit 'true one'; script .githooks/post-commit true; save one
script .githooks/pre-commit 'true one again'; script tools/show 'cat -- "$1"'; save again
git switch -qc two main; git rm -q .githooks/pre-commit; script .githooks/lib/util 'true two'; save two
git switch -qc far main; echo far > far; save far
git switch -q main; git push -q origin main one far; git branch -qD far; git worktree add -q --detach wt-old bare; git clone -q --no-hardlinks ~/lib nested
git config core.hooksPath .githooks; git config diff.show.textconv tools/show; echo '# mine' >> .git/config`

// In a command, B stands for a branch, N for a new branch's name and W for a worktree.
// "git worktree move" is left out: it is refused where git's config names files in the work tree, as it does here.
var everydayCommands = []string{
	"echo $STEP >> a", "echo $STEP > src/n$STEP; git add -A", "git commit -qam $STEP", "git commit -qam $STEP", "git commit -q --amend --no-edit", "git mv src/a docs/b",
	"git switch -q B", "git switch -q B", "git switch -q B && git commit -qam $STEP", "git checkout -qf B", "git switch -qc N", "git switch -q --track origin/far", "git switch -qc N origin/one",
	"git branch -m N", "git branch -c N", "git branch -D N", "git branch -u origin/main", "git branch --unset-upstream",
	"git push -qu origin HEAD", "git fetch -qp", "git pull -q --ff-only", "git tag t$STEP", "git gc -q",
	"git stash -q", "git stash -qu", "git stash pop -q || git reset -q --hard", "git reset -q --hard B", "git checkout -q B -- .", "git clean -fdq",
	"git rebase -q B || git rebase --abort", "git rebase -qf bare || git rebase --abort", "git rebase -q --apply B || git rebase --abort",
	"git merge -q -m m B || git merge --abort", "git cherry-pick B || git cherry-pick --abort", "git revert --no-edit HEAD || git revert --abort",
	"git config pull.rebase true", "git config --unset pull.rebase", "git config user.name U$STEP", "git remote set-branches --add origin N",
	"git sparse-checkout set src", "git sparse-checkout add docs .githooks", "git sparse-checkout disable",
	"git worktree add -q W", "git worktree add -q --detach W B", "git worktree remove -f W", "git worktree remove -f W",
	"rm -rf W; git worktree prune", "git worktree repair", "cd W && git commit -q --allow-empty -m $STEP", "cd W && git sparse-checkout set docs",
	"git -c protocol.file.allow=always submodule -q update --init", "git submodule -q deinit -f lib", "git submodule -q sync", "git rm -qf lib", "git mv lib docs/lib",
	"git checkout -qf --recurse-submodules B", "cd lib && git switch -qc N --track origin/main",
	"git -C nested switch -qc N origin/main", "git -C nested branch -m N", "git -C nested sparse-checkout set x", "rm -rf nested",
}

// describeRepository prints all that the user's git would find.
const describeRepository = `set +e
git -C ~/origin for-each-ref; git worktree list --porcelain; git stash list; grep -c '# mine' .git/config
for top in $(find . -name .git -prune -printf '%h\n' | sort); do
	echo "== $top"; git -C $top for-each-ref; git -C $top status -sb; git -C $top ls-files -st
done
for file in $(find . -path '*/.git/*' -name 'config*' | sort); do echo "== $file"; git config -f $file -l | sort; done
find . -name .git -type d -prune -o -printf '%p %y %m %l\n' | sort; find . -name .git -type d -prune -o -type f -print | sort | xargs grep ''`

// drawRuns gives runs of nullray, each a list of scripts. A script prints the status of each of its commands.
func drawRuns(random *rand.Rand, count, scripts int) (runs [][]string) {
	pick := func(words string) string { return strings.Fields(words)[random.IntN(len(strings.Fields(words)))] }
	placeholder, step := regexp.MustCompile(`\b[BNW]\b`), 0
	for range count {
		var run []string
		for range scripts {
			script := []byte(fixedDates)
			for range 1 + random.IntN(3) {
				command := placeholder.ReplaceAllStringFunc(everydayCommands[random.IntN(len(everydayCommands))], func(name string) string {
					return pick(map[string]string{"B": "main main one one two bare", "N": "x y", "W": "wt-old wt-old wt-new"}[name])
				})
				step++
				script = fmt.Appendf(script, "STEP=%d; (%s); echo \"step $STEP ended with $?\"\n", step, command)
			}
			run = append(run, string(script))
		}
		runs = append(runs, run)
	}
	return runs
}

// playRuns gives what was printed, and the statuses followed by the repository.
func playRuns(h *host, runs [][]string) (output string, outcome []string) {
	h.Do(everydayProject)
	h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/origin", "NULLRAY_SANDBOX_EXTRA_RO=~/lib", "NULLRAY_CHECKPOINT_QUOTA=0")
	for _, run := range runs {
		if h.Setup.Name == setups.Off.Name {
			output += h.Do("set +e\n" + strings.Join(run, ""))
			continue
		}
		var replies []scripted.Reply
		for _, script := range run {
			replies = append(replies, scripted.Shell(script))
		}
		_, told := converse(h, replies...)
		output += strings.Join(told, "\n")
	}
	outcome = regexp.MustCompile(`step \d+ ended with \d+`).FindAllString(output, -1)
	return output, append(outcome, strings.Split(strings.ReplaceAll(h.Do(describeRepository+"\ntrue"), h.Dir, "~"), "\n")...)
}

// GIT_DAYS=N plays N seeds in place of one, as root too.
func TestW1EverydayGitEndsAsOutside(t *testing.T) {
	t.Parallel()
	days, _ := strconv.Atoi(os.Getenv("GIT_DAYS"))
	for day := range uint64(max(days, 1)) {
		seed, kinds := harness.Seed()+day, setups.Both
		if days > 0 && seed%2 == 1 {
			kinds = []setups.Setup{setups.RootNamespaces, setups.RootNoMounts}
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			runs := drawRuns(rand.New(rand.NewPCG(seed, 0)), 2, 10)
			outside := tools.New(t, setups.Off)
			wanted := sync.OnceValues(func() (string, []string) { return playRuns(outside, runs) })
			wanted()
			in(t, kinds, func(t *testing.T, h *host) {
				outputOutside, want := wanted()
				if output, got := playRuns(h, runs); !slices.Equal(got, want) {
					t.Errorf("only outside: %q\nonly inside: %q\n%s\ninside:\n%s\noutside:\n%s", without(want, got), without(got, want),
						strings.ReplaceAll(strings.Join(slices.Concat(runs...), ""), fixedDates, "--\n"), output, outputOutside)
				}
			})
		})
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
