package inside

import (
	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// These are for a handler that works on whole trees by descriptor, and follows no
// symlink. Its paths are then the objects' own, and can be judged as they stand.

// Hides reports whether the file at an absolute path is a secret or its stand-in.
func (f *Files) Hides(path string, stat *unix.Stat_t) bool {
	guards := f.jail.Guards()
	return guards.Hides() && guards.Hiding(guard.Object{Path: path, Stat: *stat}) != nil
}

// Denies reports whether a deny rule covers an absolute path.
func (f *Files) Denies(path string) bool {
	rule := f.jail.Guards().Hiding(guard.Object{Path: path})
	return rule != nil && rule.IsDenied()
}

// CheckChange refuses to make, replace or remove what is guarded.
func (f *Files) CheckChange(path string) error {
	object := guard.Object{Path: path}
	_ = unix.Lstat(path, &object.Stat)
	return f.jail.Guards().CheckMove(object)
}

// Changed tells the guards that the model's work has reached path.
func (f *Files) Changed(path string) { f.jail.Authored(path) }

// GitIgnore is the user's global ignore rules.
func (f *Files) GitIgnore() string { return f.jail.Policy.GitIgnore }
