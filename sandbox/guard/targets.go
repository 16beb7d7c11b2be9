package guard

import (
	"os"
	"path/filepath"

	"nullray/sandbox"
)

func (f *folder) noteTarget(link, root string) {
	target, err := os.Readlink(link)
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	if err == nil && !sandbox.Within(target, root) {
		f.targets = append(f.targets, filepath.Clean(target))
	}
}

// revealTargets keeps the workspace's symlinks from looking broken.
func (w *Watcher) revealTargets() {
	for _, f := range w.tree.folders {
		for _, target := range f.targets {
			resolved, _, _ := sandbox.Resolve(target)
			w.Reveal(resolved)
		}
	}
}
