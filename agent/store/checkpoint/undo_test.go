package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func startWhole(t *testing.T) *bed {
	b := start(t)
	b.store.Whole = true
	return b
}

func (b *bed) planUndo(before Snapshot, changes []Change) Undo {
	now, err := b.store.Take(context.Background(), b.top)
	b.must(err)
	undo, err := b.store.PlanUndo(changes, before, now)
	b.must(err)
	return undo
}

func (b *bed) restore(steps []Step) ([]SetAside, error) {
	return Restore(b.top, steps, filepath.Join(b.dir, "../aside"), time.Time{})
}

func TestRestoreTakesBackAnyChangesAndSetsNothingAside(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		b := newBed(t, parent)
		defer b.close()
		b.store.Whole = true
		b.must(os.WriteFile(filepath.Join(b.dir, ".gitignore"), []byte("b\n"), 0o644))
		b.mutate(t)
		want, first := b.state(false), b.take()
		var steps [][]Change
		for range rapid.IntRange(1, 3).Draw(t, "turns") {
			before := b.take()
			b.mutate(t)
			changes, _ := b.since(before)
			steps = append(steps, changes)
		}
		aside, err := b.restore(b.planUndo(first, Compose(steps...)).Steps(false, false))
		b.must(err)
		b.expect(want, false)
		if left := b.sh("ls -A ../aside"); len(aside) > 0 || left != "" {
			t.Fatalf("set aside: %v %s", aside, left)
		}
	})
}

func TestRestoreChangesNothingIfAnyStepFails(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		b := newBed(t, parent)
		defer b.close()
		b.store.Whole = true
		b.mutate(t)
		b.must(os.WriteFile(filepath.Join(b.dir, "\xff\xfflast"), []byte("damaged"), 0o644))
		before := b.take()
		b.mutate(t)
		b.must(os.Remove(filepath.Join(b.dir, "\xff\xfflast")))
		changes, _ := b.since(before)
		want, steps := b.state(false), b.planUndo(before, changes).Steps(false, false)
		last := steps[len(steps)-1].New
		_, err := last.pack.file.WriteAt([]byte("X"), last.content.offset)
		b.must(err)
		if _, err := b.restore(steps); err == nil || !strings.Contains(err.Error(), "no file was changed") {
			t.Fatalf("got %v", err)
		}
		b.expect(want, false)
	})
}

func TestAnyContentSurvivesChunking(t *testing.T) {
	b := startWhole(t)
	size := rapid.SampledFrom([]int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 2 * chunkSize, 3*chunkSize + 7})
	rapid.Check(t, func(t *rapid.T) {
		content := []byte(strings.Repeat("a", size.Draw(t, "size")))
		if len(content) > 0 {
			content[rapid.IntRange(0, len(content)-1).Draw(t, "at")] = 'b'
		}
		b.must(os.WriteFile(filepath.Join(b.dir, "f"), content, 0o644))
		all, err := b.store.list(b.take(), Version.Exists)
		b.must(err)
		if got, err := all[0].New.bytes(); err != nil || string(got) != string(content) {
			t.Fatalf("%d bytes came back as %d: %v", len(content), len(got), err)
		}
	})
}

func TestWhatStandsInTheWayIsSetAside(t *testing.T) {
	b := startWhole(t)
	b.sh("echo 1 > f; mkdir d; echo 1 > d/file")
	before := b.take()
	b.sh("rm f d/file; mkdir -p f/node_modules; echo dep > f/node_modules/x; echo model > f/made")
	changes, _ := b.since(before)
	b.sh("echo user > f/mine; rmdir d; echo user > d")
	undo := b.planUndo(before, changes)
	aside, err := b.restore(undo.Steps(false, false))
	b.must(err)
	if got := b.sh("cat f d; cd " + aside[0].Now + "; ls; cat mine"); got != "1\nuser\nmine\nnode_modules\nuser\n" || undo.Conflicts[0].Path != "d/file" {
		t.Errorf("got %q", got)
	}
	aside, err = b.restore(b.planUndo(before, changes).Steps(true, false))
	if b.must(err); b.sh("cat d/file "+aside[0].Now) != "1\nuser\n" {
		t.Errorf("set aside: %v", aside)
	}
}

func TestWithNoOtherPlaceThingsAreSetAsideInTheTree(t *testing.T) {
	b := startWhole(t)
	before := b.take()
	b.sh("git init -q ../outer; echo secret > .env; echo x > ../aside")
	changes, _ := b.since(before)
	aside, err := b.restore(b.planUndo(before, changes).Steps(false, false))
	b.must(err)
	if len(aside) != 1 || !strings.Contains(aside[0].Now, AsideInTree) || b.sh("cat "+aside[0].Now+"; git --git-dir ../outer/.git status --short") != "secret\n" {
		t.Errorf("set aside: %v", aside)
	}
}

func TestAFolderThatATurnMarksAsACacheGoesBack(t *testing.T) {
	b := startWhole(t)
	b.sh("mkdir data; echo rows > data/x")
	want, before := b.state(false), b.take()
	b.sh("touch data/CACHEDIR.TAG; echo other > data/x")
	changes, after := b.since(before)
	undo, err := b.store.PlanUndo(changes, before, after)
	b.must(err)
	_, err = b.restore(undo.Steps(false, false))
	b.must(err)
	b.expect(want, false)
}

func TestModesInARepositoryGoBackThoughItsHistoryIsKept(t *testing.T) {
	const modes = "find lib/.git -printf '%m %p\\n' | sort"
	b := startWhole(t)
	b.sh("git init -q lib; cd lib; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first")
	want, before := b.sh(modes), b.take()
	b.sh("chmod -R a-w lib")
	changes, _ := b.since(before)
	undo := b.planUndo(before, changes)
	_, err := b.restore(undo.Steps(false, false))
	if b.must(err); b.sh(modes) != want || len(undo.History) > 0 {
		t.Errorf("with %d steps of history kept, got:\n%s", len(undo.History), b.sh(modes))
	}
}

func TestSourceFilesHaveTheFirstClaimToRoom(t *testing.T) {
	b := startWhole(t)
	b.store.quota = 1 << 20
	b.sh("echo data > .gitignore; mkdir data; for i in $(seq 50); do head -c $((20000+i)) /dev/zero > data/$i; done; head -c 200000 /dev/zero > source")
	b.take()
	uncovered := b.store.lastUncovered()
	if len(uncovered) != 41 || uncovered[0].Path != "data/50" {
		t.Errorf("%d are uncovered, first %s", len(uncovered), uncovered[0].Path)
	}
	b.sh("rm source")
	if b.take(); len(b.store.lastUncovered()) != 31 {
		t.Errorf("with more room, %d are uncovered", len(b.store.lastUncovered()))
	}
}

func TestOnlySecretsThatCommandsCanChangeAreStored(t *testing.T) {
	b := startWhole(t)
	b.store.Exposed = func(path string) bool { return path == "allowed.key" }
	b.sh(`git init -q; mkdir secrets; echo 1 > secrets/code.txt; git add .; echo edited >> secrets/code.txt; echo open > allowed.key; echo hunter2 > .env`)
	before := b.take()
	b.sh("rm secrets/code.txt allowed.key")
	changes, _ := b.since(before)
	var patch strings.Builder
	b.must(WritePatch(&patch, changes, ForGit))
	_, err := b.restore(b.planUndo(before, changes).Steps(false, false))
	if b.must(err); b.sh("cat secrets/code.txt allowed.key; ! grep -r hunter2 ../store") != "1\nedited\nopen\n" || patch.Len() > 0 {
		t.Errorf("the patch: %s", patch.String())
	}
}

// The pack was written by the first release, around: mv conf.local conf; echo 2 >> big.
func TestATurnOfTheFirstFormatIsUndone(t *testing.T) {
	b := startWhole(t)
	b.must(os.CopyFS(b.store.dir, os.DirFS("testdata/v1-turn")))
	b.sh("gunzip ../store/*.gz; echo '*.local' > .gitignore; yes | head -c 300000 > big; echo 2 >> big; echo mine > conf; touch -d yesterday conf")
	before, after, _ := strings.Cut(b.sh("cat ../store/turn"), "\n")
	changes, err := b.store.Changes(Snapshot(before), Snapshot(after))
	b.must(err)
	undo := b.planUndo(Snapshot(before), changes)
	aside, err := Restore(b.top, undo.Steps(false, false), filepath.Join(b.dir, "../aside"), time.Now().Add(-time.Hour))
	b.must(err)
	if got := b.sh("wc -c < big; cat conf " + aside[0].Now); got != "300000\nbase\nmine\n" || len(undo.Conflicts) > 0 || paths(undo.Lost) != "conf.local" {
		t.Errorf("got %q, %+v", got, undo)
	}
}

func TestADatabaseAndItsLogsGoBackTogetherOrNotAtAll(t *testing.T) {
	for _, c := range []struct{ turn, later string }{
		{"echo 2 > db-wal", "echo 3 > db; rm db-wal"},
		{"echo 2 > db-wal", "echo 3 > db"},
		{"echo 2 > db", "echo 3 > db-journal"},
	} {
		b := startWhole(t)
		b.sh("echo 1 > db; echo 1 > db-wal")
		want, before := b.state(false), b.take()
		b.sh(c.turn)
		changes, _ := b.since(before)
		b.sh(c.later)
		undo := b.planUndo(before, changes)
		if len(undo.Clean) > 0 {
			t.Errorf("%v: %s would go back alone", c, undo.Clean[0].Path)
		}
		_, err := b.restore(undo.Steps(true, false))
		b.must(err)
		b.expect(want, false)
	}
}

func TestADatabaseThatIsInUseIsLeftAlone(t *testing.T) {
	b := startWhole(t)
	b.sh("echo 1 > db; echo 1 > db-wal")
	before := b.take()
	b.sh("echo 2 > db-wal")
	changes, _ := b.since(before)
	steps := b.planUndo(before, changes).Steps(false, false)
	db, err := os.Open(filepath.Join(b.dir, "db"))
	b.must(err)
	b.must(unix.FcntlFlock(db.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}))
	if _, err := b.restore(steps); err == nil || !strings.Contains(err.Error(), "db is locked") || b.sh("cat db-wal") != "2\n" {
		t.Errorf("got %v", err)
	}
	b.must(db.Close())
	_, err = b.restore(steps)
	b.must(err)
}
