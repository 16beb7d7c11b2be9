package confine

import (
	"os"
	"time"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
)

// guardian is the mediator.Guardian of a cell.
type guardian struct{ *Cell }

func (g guardian) MayBeNewSecret(path string) bool {
	lingering, _ := g.tasks.state()
	return lingering && g.root == nil && g.watcher.MayBeSecret(path)
}

// Judge returns once the guards have decided on a file, if the thread is in the background.
func (g guardian) Judge(path string, thread int) {
	caller, _ := procs.Stat(thread)
	g.spawning.Lock()
	isForGuards := caller.Session == g.guardsGit
	g.spawning.Unlock()
	g.tasks.mu.Lock()
	inForeground := g.tasks.foreground[caller.Session]
	g.tasks.mu.Unlock()
	if isForGuards || inForeground || !g.mindArrivals([]guard.Event{{Path: path}}) {
		return
	}
	for g.tasks.holding.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	g.endOnFailure(g.Refresh())
}

func (g guardian) GitChecker(program string, args func() []string) []string {
	return g.gitChecker(program, args)
}

func (g guardian) MayHaveLeftovers(top string) bool { return g.watcher.MayHaveLeftovers(top) }

func (g guardian) Undoes(top, tree string, parents []string) (why string) {
	_ = g.guarded(func() error { why = g.watcher.Undoes(top, tree, parents); return nil })
	return why
}

func (g guardian) Known() *guard.Known { return g.watcher.Known() }

func (g guardian) JudgesLinks() bool {
	g.spawning.Lock()
	defer g.spawning.Unlock()
	return g.root == nil || g.spawner.writes
}

func (g guardian) Travels(o guard.Object) guard.Kind { return g.Guards().Travels(o) }

func (g guardian) IsRemovable(o guard.Object) bool { return g.Guards().IsRemovable(o) }

func (g guardian) Remove(dir int, o guard.Object, flags int) (err error) {
	g.endOnFailure(g.guarded(func() error {
		var rules *guard.Set
		rules, err = g.watcher.Remove(dir, o, flags)
		return g.enforce(rules)
	}))
	if g.root != nil && err == nil {
		g.FollowEvents() // no mount keeps the name free
	}
	return err
}

func (g guardian) Discard(gitDir string) {
	g.endOnFailure(g.guarded(func() error { return g.enforce(g.watcher.Discard(gitDir, g.uncover)) }))
	g.mu.Lock()
	defer g.mu.Unlock()
	// By the end of the command, a new clone may have a file of that name.
	if _, err := os.Lstat(g.leftInPlace); err != nil {
		g.leftInPlace = ""
	}
}

func (g guardian) LeftInPlace(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.leftInPlace = path
}
