package app

import (
	"strings"

	"nullray/agent/tree"
)

// isIgnored reports whether a path exists and git would ignore it.
func (a *App) isIgnored(relative string) bool {
	top, err := a.Root.Open(".")
	if err != nil {
		return false
	}
	defer top.Close()
	if _, err := a.Root.Lstat(relative); err != nil {
		return false
	}
	dir, err := tree.Open(top)
	for name := range strings.SplitSeq(relative, "/") {
		if err != nil {
			return false
		}
		if entry, found := dir.Find(name); found && dir.Ignores(entry) {
			dir.Close()
			return true
		}
		dir, err = dir.Descend(name)
	}
	if err == nil {
		dir.Close()
	}
	return false
}
