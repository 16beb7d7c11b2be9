package crew

import (
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/setups"
)

const pool = ".local/state/nullray/agent/worktrees"

// look tells a file from any other copy of it.
const look = "stat -c 'copy %i %z' numbers.txt"

func (p *project) pooled(pattern string) []string {
	found, _ := filepath.Glob(p.Path(pool + "/*/idle-*/" + pattern))
	return found
}

// copySeenBy gives what look has last printed for a party.
func (p *project) copySeenBy(party string) string {
	requests := p.requests(party)
	history := requests[len(requests)-1].History()
	line, _, _ := strings.Cut(history[strings.LastIndex(history, "copy "):], "\n")
	return line
}

// age lets the files' times settle, as those of a real project have.
const age = "touch -d yesterday *; sleep 0.06; git status"

func TestALaterWriterGetsTheSameCopiesAndNothingOfTheEarlier(t *testing.T) {
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("verify", "a"), say("done"), tasks("edit", "b")},
			"a": {shell("cp -p forged ref; echo 2 > forged; touch -r ref forged; mkdir out; echo x > out/left; git stash -q; git branch left; echo 2 > forged; " + look)},
			"b": {shell("echo [$(ls)] [$(cat forged users)] [$(git stash list; git branch --list left)]; echo new > new; " + look)}})
		p.Do("echo out > .gitignore; echo 1 | tee forged > users; git add -A; git commit -qm more; " + age)
		p.print(orchestrate, 0)
		if len(p.pooled("numbers.txt")) != 1 || len(p.pooled("out"))+len(p.pooled(".git")) > 0 {
			t.Errorf("the pool has %v", p.pooled("*"))
		}
		p.Do("echo 3 > users; rm old.txt")
		p.print(orchestrate, 0)
		p.told("b", "[forged numbers.txt users] [1 3] []", p.copySeenBy("a"))
		p.status(" D old.txt\n M users\n?? new\n")
		p.cleared()
	})
}

func TestALaterWriterGetsNoLinksOrAttributesOfTheEarlier(t *testing.T) {
	const (
		mark = `ln -f d/one d/two; chmod 777 .; python3 -c 'import os; [os.setxattr(p, "user.left", b"x") for p in (".", "d", "old.txt")]'; `
		show = `stat -c '[%h]' d/two; stat -c '[%a]' .; python3 -c 'import os; print([os.listxattr(p) for p in (".", "d", "old.txt")])'; `
	)
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("edit", "a"), say("done"), tasks("edit", "b")},
			"a": {shell(mark + "sleep 0.06; " + look)}, "b": {shell(show + look)}})
		p.Do("mkdir d; echo 1 | tee d/one > d/two; " + age)
		p.print(orchestrate, 0)
		p.print(orchestrate, 0)
		p.told("b", "[1]", "[700]", "!user.left", p.copySeenBy("a"))
	})
}

func TestThePoolBringsNothingBackThatTheUserHasDeleted(t *testing.T) {
	p := plain(t, script{})
	p.Do("echo Smith-7 > customers; " + age)
	p.print(peak+"3", 0)
	p.Do("rm customers")
	term := p.open("--perms", "yolo")
	enter(term, "/peak 2 again", "* candidate")
	p.Do("test -d .nullray/worktrees/1 && ! grep -ra Smith-7 .")
	term.Line("/quit")
	term.Wait()
}

func TestASecondPeakUsesTheCopiesOfTheFirst(t *testing.T) {
	turns := replies{shell("echo 1 >> a; " + look), say("done"), shell("echo 2 >> a; " + look)}
	p := plain(t, script{"1": turns, "2": turns})
	p.Do(age)
	term := p.open("--perms", "yolo")
	enter(term, "/peak 2 first", "/pick N takes another")
	first := p.copySeenBy("1") + p.copySeenBy("2")
	enter(term, "/peak 2 second", "/pick N takes another")
	enter(term, "/pick 2", "* candidate 2")
	p.holds("a", "1\n2\n")
	setups.Contains(t, first, p.copySeenBy("1"), p.copySeenBy("2"))
	term.Line("/quit")
	term.Wait()
	p.cleared()
}

func TestWhatIsHiddenSinceIsInNoWorktree(t *testing.T) {
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("verify", "a"), say("done"), tasks("verify", "b")}, "a": {shell(look)}, "b": {shell("cat *; " + look)}})
		p.Do("echo Smith-7 > customers; " + age)
		p.print(orchestrate, 0)
		p.config("settings.json", `{"permissions": {"allow": ["Bash"], "deny": ["Read(./customers)"]}}`)
		p.print(orchestrate, 0)
		p.told("b", p.copySeenBy("a"), "!Smith-7")
		if len(p.pooled("numbers.txt")) != 1 || len(p.pooled("customers")) > 0 {
			t.Errorf("the pool has %v", p.pooled("*"))
		}
	})
}

func TestThePoolKeepsToItsQuota(t *testing.T) {
	p := plain(t, script{"main": {tasks("verify", "a", "b"), say("done"), tasks("verify", "c")}})
	p.Do("head -c 1M /dev/urandom > large")
	p.Set("NULLRAY_WORKTREE_QUOTA=3M")
	p.print(orchestrate, 0)
	if kept := p.pooled("large"); len(kept) != 1 {
		t.Errorf("beside the snapshots there is room for one, and the pool has %v", kept)
	}
	p.Set("NULLRAY_WORKTREE_QUOTA=0")
	p.print(orchestrate, 0)
	if kept := p.pooled("large"); len(kept) > 0 {
		t.Errorf("the pool has %v", kept)
	}
	p.cleared()
}

func TestADamagedPoolCostsOnlyTime(t *testing.T) {
	for name, damage := range map[string]string{"pack": "truncate -s 30 */pack", "header": "printf x | dd of=$(echo */pack) conv=notrunc", "worktree": "rm -r */idle-*", "mode": "chmod 0 */idle-*/d", "record": "echo { > $(echo */stock.json)"} {
		t.Run(name, func(t *testing.T) {
			p := plain(t, script{"main": {tasks("verify", "a"), say("done"), tasks("edit", "b")}, "b": {shell("cat d/f >> old.txt")}})
			p.Do("mkdir d; echo f > d/f; " + age)
			p.print(orchestrate, 0)
			p.Do("cd " + p.Path(pool) + " && " + damage)
			p.print(orchestrate, 0)
			p.holds("old.txt", "old\nf\n")
			p.cleared()
		})
	}
}
