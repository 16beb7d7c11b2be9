package foldergit

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo"
)

func (s Scope) checkWorktree(g git, l commandLine) error {
	switch {
	case l.operand(1) == "":
		return nil
	case l.operand(0) == "add":
		return s.checkNewWorktree(g, l)
	case l.operand(0) == "remove":
		return s.checkWorktreeRemoval(g, l.operand(1))
	}
	return nil
}

// checkNewWorktree is needed since git makes the branch first, and leaves it if the rest fails.
func (s Scope) checkNewWorktree(g git, l commandLine) error {
	const subcommand = "worktree add"
	top := g.resolve(l.operand(1))
	if s.isShut(top) {
		return fmt.Errorf("git %s was not run, as commands cannot write to %s; put the worktree in the workspace, or the user can run it outside the jail", subcommand, top)
	}
	if l.has("--no-checkout --orphan") || !s.Partial && !s.Denied.Freeze(top) {
		return nil
	}
	start := l.operand(2)
	if start == "" && !l.has("-b -B -d --detach") {
		start = g.commit("refs/heads/" + filepath.Base(top))
	}
	if s.Partial {
		g.fetching = g.newFetching()
	}
	written := g.between(g.emptyTree(), g.branch(orHead(start)))
	return cmp.Or(s.checkDenied(g, subcommand, top, written), g.fetching.check(subcommand))
}

func (s Scope) checkWorktreeRemoval(g git, word string) error {
	const subcommand = "worktree remove"
	worktree, found := g.worktree(word)
	if !found {
		return nil
	}
	top := filepath.Dir(worktree.Link)
	if sandbox.Exists(top) && s.isShut(filepath.Dir(top)) {
		return fmt.Errorf("git %s was not run, as commands cannot remove %s from the folder that it lies in; the user can run it outside the jail", subcommand, top)
	}
	// The rest of the record is let go once the worktree has gone.
	return s.checkRemoval(subcommand, top, filepath.Join(worktree.Record, "modules"))
}

// worktree finds one as git does: by the last names of its path if no other has those, or else by the path.
func (g git) worktree(word string) (_ gitrepo.Worktree, found bool) {
	common := g.commonDir()
	if common == "" {
		return gitrepo.Worktree{}, false
	}
	all := gitrepo.Worktrees(common)
	matching := slices.DeleteFunc(slices.Clone(all), func(w gitrepo.Worktree) bool { return !strings.HasSuffix(w.Link, "/"+word+"/.git") })
	if len(matching) != 1 {
		matching = slices.DeleteFunc(all, func(w gitrepo.Worktree) bool { return filepath.Dir(w.Link) != g.resolve(word) })
	}
	if len(matching) == 0 {
		return gitrepo.Worktree{}, false
	}
	return matching[0], true
}

// isShut reports whether the jail lets nothing be made in a folder, or in the nearest above it that exists.
// It tries, since the cell's own temporary folders are no grants.
func (s Scope) isShut(dir string) bool {
	if s.mayChange(dir) {
		return false
	}
	for !sandbox.Exists(dir) && dir != "/" {
		dir = filepath.Dir(dir)
	}
	unnamed, err := unix.Open(dir, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err == nil {
		_ = unix.Close(unnamed)
	}
	return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS)
}
