package checkpoint

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"nullray/agent/internal/git"
)

// packed starts a script that has files enough to borrow. Its commit lets their times settle first.
const packed = `export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@b GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@b
commit() { sleep 0.06; git add -A; git commit -qm c; git repack -adq; }
git init -q; truncate -s 8M large; seq 3000 > plain
`

func startBorrowing(t *testing.T, script string) *bed {
	b := startWhole(t)
	b.sh(packed + script)
	b.store.Converted = func(context.Context) ([]string, error) {
		return git.Fields(b.sh("git '" + strings.Join(git.ConvertedArgs(), "' '") + "'")), nil
	}
	return b
}

func (b *bed) borrowedIn(snapshot Snapshot) string {
	all, err := b.store.list(snapshot, func(v Version) bool { return v.content.borrowed })
	b.must(err)
	return paths(all)
}

func TestWhatIsBorrowedComesBackWithoutGit(t *testing.T) {
	const both = "large plain"
	for name, c := range map[string]struct{ script, borrowed string }{
		"clean files":          {"echo u > untracked; echo 1 > changed; commit; echo 2 > changed; rm untracked; echo v > untracked", both},
		"deltas":               {"seq 2999 > less; commit; seq 4000 > less; commit; git rm -q less", both},
		"deltas by name":       {"git config repack.useDeltaBaseOffset false; seq 4000 > more; commit; git rm -q more", both},
		"large offsets":        {"commit; cd .git/objects/pack; rm *.idx; git index-pack --index-version=2,20 *.pack", both},
		"several packs":        {"mv plain ../plain; commit; mv ../plain .; sleep 0.06; git add plain; git commit -qm c; git repack -dq", both},
		"index version 4":      {"commit; git update-index --index-version 4", both},
		"a loose object":       {"commit; echo new > loose; sleep 0.06; git add loose", both},
		"autocrlf":             {`git config core.autocrlf true; printf 'a\r\n' > dos; commit; git config core.autocrlf false`, both},
		"a filter":             {"git config filter.up.clean 'tr a-z A-Z'; mkdir d; echo 'low filter=up' > .git/info/attributes; echo abc > d/low; commit", both},
		"an encoding":          {`echo 'e working-tree-encoding=IBM037' > .git/info/attributes; printf '\201\202' > e; commit`, both},
		"assume-unchanged":     {"echo 1 > f; commit; git update-index --assume-unchanged f; echo 2 > f; sleep 0.06; git status", both},
		"skip-worktree":        {"echo 1 > f; commit; git update-index --skip-worktree f; echo 2 > f; sleep 0.06; git status", both},
		"a forged mtime":       {"git config core.trustctime false; echo 1 > f; touch -d @9 f; commit; echo 2 > f; touch -d @9 f; sleep 0.06; git status", both},
		"a racy index":         {"commit; touch -r plain .git/index; touch -r large .git/index", ""},
		"a damaged pack":       {"commit; p=$(ls .git/objects/pack/*.pack); chmod +w $p; printf xx | dd of=$p bs=1 seek=2000 conv=notrunc", ""},
		"a damaged pack index": {"commit; p=$(ls .git/objects/pack/*.idx); chmod +w $p; printf xx | dd of=$p bs=1 seek=1114 conv=notrunc", ""},
		"alternates":           {`commit; mkdir ../lent; mv .git/objects/pack ../lent; echo "$PWD/../lent" > .git/objects/info/alternates`, ""},
		"a partial clone": {`commit; git rev-list --objects --filter=blob:limit=1m HEAD | git pack-objects -q ../partial
			rm -f .git/objects/pack/*; mv ../partial* .git/objects/pack`, "plain"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := startBorrowing(t, c.script)
			const listAll = "find . -type f -exec cksum {} + | sort"
			want, before := b.sh(listAll), b.take()
			if got := b.borrowedIn(before); got != c.borrowed {
				t.Errorf("borrowed %q, want %q", got, c.borrowed)
			}
			b.sh("rm -rf .git * ../lent")
			changes, _ := b.since(before)
			_, err := b.restore(b.planUndo(before, changes).Steps(false, false))
			b.must(err)
			if got := b.sh(listAll); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

func TestASubfolderBorrowsNoConvertedFile(t *testing.T) {
	b := startWhole(t)
	b.sh(packed + `git config filter.up.clean 'tr a-z A-Z'; mkdir sub; cd sub; echo 'low filter=up' > .gitattributes; echo abc > low; commit`)
	if got := b.sh("cd sub; git '" + strings.Join(git.ConvertedArgs(), "' '") + "'"); got != "low\x00" {
		t.Errorf("converted: %q", got)
	}
}

func TestFilesAreComparedIfGitCannotSayWhatItConverts(t *testing.T) {
	b := startBorrowing(t, "git config filter.up.clean 'tr a-z A-Z'; echo 'low filter=up' > .git/info/attributes; echo abc > low; commit")
	b.store.Converted = func(context.Context) ([]string, error) { return nil, errors.New("no git") }
	if got := b.borrowedIn(b.take()); got != "large plain" {
		t.Errorf("borrowed %s", got)
	}
}

func TestABorrowedFileIsTheSameAsItsCopy(t *testing.T) {
	b := startBorrowing(t, "commit")
	before := b.take()
	b.sh("touch large; seq 3000 | tr 1 2 > plain")
	changes, between := b.since(before)
	if paths(changes) != "plain" || b.borrowedIn(between) != "large" {
		t.Errorf("changed: %s; borrowed: %s", paths(changes), b.borrowedIn(between))
	}
	b.sh("seq 3000 > plain")
	_, after := b.since(between)
	changes, err := b.store.Changes(before, after)
	if err != nil || len(changes) > 0 {
		t.Errorf("changed: %s, %v", paths(changes), err)
	}
}

func TestTheUndoOfAMoveOfABorrowedFileSetsNothingAside(t *testing.T) {
	b := startBorrowing(t, "commit")
	before := b.take()
	b.sh("mv plain moved")
	changes, _ := b.since(before)
	aside, err := Restore(b.top, b.planUndo(before, changes).Steps(false, false), b.dir+"/../aside", time.Now())
	if err != nil || len(aside) > 0 || b.sh("ls") != "large\nplain\n" {
		t.Errorf("set aside: %v, %v", aside, err)
	}
}

func TestASnapshotServesForAnyTimeBeforeItsWalk(t *testing.T) {
	b := startBorrowing(t, "commit")
	var whileBorrowing time.Time
	b.store.Converted = func(context.Context) ([]string, error) {
		b.sh("echo 1 > saved; echo 1 >> plain")
		whileBorrowing = time.Now()
		return nil, nil
	}
	first := b.take()
	if changes, _ := b.since(first); len(changes) > 0 {
		t.Errorf("it lacks %s", paths(changes))
	}
	b.sh("echo 2 > saved")
	served, err := b.store.TakeSince(t.Context(), b.top, whileBorrowing)
	b.must(err)
	changes, err := b.store.Changes(served, b.take())
	if err != nil || paths(changes) != "saved" {
		t.Errorf("changed since: %s, %v", paths(changes), err)
	}
}
