package guard

import (
	"os"

	"nullray/sandbox/safefile"
)

// Replace is safefile.ReplaceAt.
func Replace(dir int, name string, mode uint32, fill func(*os.File) error) error {
	return safefile.ReplaceAt(dir, name, os.FileMode(mode), fill)
}

// RemoveLeftovers deletes the temporary files that Scan found and that nobody holds.
func (w *Watcher) RemoveLeftovers() {
	for _, f := range w.tree.folders {
		for _, path := range f.temporaries {
			if w.policy.Writable(path) {
				safefile.RemoveAbandoned(path)
			}
		}
	}
}
