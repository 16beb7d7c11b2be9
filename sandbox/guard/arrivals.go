package guard

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// Arrived reports whether the events have brought a file that may be a secret, and that
// Refresh has yet to judge. With no events it looks at the folders instead. It hides nothing.
func (w *Watcher) Arrived(events []Event) (bool, error) {
	var changed bool
	var err error
	if events == nil {
		changed, err = w.tree.refresh(false)
		changed = changed || w.secrets.stale()
	} else {
		changed, err = w.tree.read(w.foldersOf(events))
	}
	if !changed {
		return false, err
	}
	w.treeChanged = true
	return slices.ContainsFunc(w.secrets.newcomers(), func(path string) bool { return w.spared[path] != stampOf(path) && !w.secrets.clearIfKnown(path) }), err
}

// Spare keeps Arrived from reporting the files that are there now. A command that has
// just ended made them, perhaps for what it left running.
func (w *Watcher) Spare() {
	changed, _ := w.tree.refresh(false)
	w.treeChanged = w.treeChanged || changed
	w.spared = map[string]stamp{}
	for _, path := range w.secrets.newcomers() {
		w.spared[path] = stampOf(path)
	}
}

// foldersOf gives the known folders in which an event may have brought a secret.
func (w *Watcher) foldersOf(events []Event) (folders []string) {
	for _, event := range events {
		dir := filepath.Dir(event.Path)
		for w.tree.folders[dir] == nil && dir != "/" {
			dir = filepath.Dir(dir)
		}
		matters := event.IsFolder || w.MayBeSecret(event.Path)
		if matters && w.tree.folders[dir] != nil && !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
		// It has taken the place of one that was known.
		if event.IsFolder && w.tree.folders[event.Path] != nil {
			folders = append(folders, event.Path)
		}
	}
	return folders
}

func (t *tree) shallowest(count int) []string {
	outside := func(path string) int {
		if sandbox.Within(path, t.policy.Workspace) {
			return 0
		}
		return 1
	}
	paths := slices.SortedFunc(maps.Keys(t.folders), func(a, b string) int {
		return cmp.Or(outside(a)-outside(b), strings.Count(a, "/")-strings.Count(b, "/"))
	})
	return paths[:min(count, len(paths))]
}
