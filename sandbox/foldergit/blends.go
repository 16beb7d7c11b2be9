package foldergit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"nullray/sandbox"
)

// Git blends an uncommitted edit into a file that has changed meanwhile, and then lets go of the edit.
// In a control file the blend is new content and is held back, so the work tree would lack one side of it.

func (s Scope) checkBlends(g git, subcommand, top string, line commandLine) error {
	blends := subcommands()[subcommand].blends
	if blends == nil || len(s.guarded.Controls) == 0 {
		return nil
	}
	held := slices.DeleteFunc(blends(g, line), func(name string) bool {
		return !slices.ContainsFunc(s.guarded.Controls, func(control string) bool { return sandbox.Within(filepath.Join(top, name), control) })
	})
	if len(held) == 0 {
		return nil
	}
	return fmt.Errorf("git %s was not run, as it would merge an uncommitted edit into a file that the user's git runs or reads (%s), "+
		"and the jail would hold the result back; the edit is still where it was, and the user can run this outside the jail", subcommand, some(held))
}

func inBoth(names, others []string) []string {
	isOther := map[string]bool{}
	for _, name := range others {
		isOther[name] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return !isOther[name] })
}

func blendsOfStash(g git, l commandLine) []string {
	if !isOneOf(l.operand(0), "pop apply") {
		return nil
	}
	entry := stashEntry(l.operand(1))
	changedSince := inBoth(g.diff("--cached", entry+"^1", "--"), g.diff("--cached", entry, "--"))
	return inBoth(g.between(entry+"^1", entry), changedSince)
}

func blendsOfSwitch(g git, l commandLine) []string {
	commit := g.branch(l.operand(0))
	if commit == "" || !l.has("-m --merge --conflict") || len(l.pathsFrom(1)) > 0 {
		return nil
	}
	return inBoth(g.unlike("HEAD"), g.between("HEAD", commit))
}

func blendsOfMerge(g git, l commandLine) []string { return blendsOfAutostash(g, l, "merge.autoStash") }

func blendsOfRebase(g git, l commandLine) []string {
	return blendsOfAutostash(g, l, "rebase.autoStash")
}

func blendsOfAutostash(g git, l commandLine, key string) []string {
	if l.has("--abort --continue --skip --quit --edit-todo --show-current-patch --keep-base") {
		return nil
	}
	edited := autostashed(g, l, key)
	theirs := g.commit(cmp.Or(l.options["--onto"], l.operand(0), "@{upstream}"))
	if len(edited) == 0 || theirs == "" {
		return nil
	}
	return inBoth(edited, g.diff("HEAD..."+theirs, "--"))
}
