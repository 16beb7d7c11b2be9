// Package public judges what root may read in the system's folders: only what anyone may.
package public

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"nullray/sandbox"
)

// IsOnly reports whether a path may be read only if anyone may read it: it lies
// in one of the policy's Public folders, and in no grant that the user has made or that lies in their home.
func IsOnly(p *sandbox.Policy, path string) bool {
	isInShut := func(g sandbox.Grant) bool {
		return slices.ContainsFunc(p.Denials, func(d sandbox.Denial) bool { return d.Private && sandbox.Within(g.Path, d.Path) })
	}
	return slices.ContainsFunc(p.Public, func(dir string) bool { return sandbox.Within(path, dir) }) &&
		!slices.ContainsFunc(p.Grants, func(g sandbox.Grant) bool {
			return g.Access != sandbox.List && sandbox.Within(path, g.Path) && (!g.Implicit || isInShut(g))
		})
}

// IsOpenToAll reports whether anyone may read a file, or enter a folder, of this mode.
func IsOpenToAll(mode fs.FileMode) bool {
	if mode.IsDir() {
		return mode&0o001 != 0
	}
	return mode&0o004 != 0
}

// IsClosed reports whether others are kept from a path, by its own mode or that of a folder between it and top.
func IsClosed(path, top string) bool {
	for ; path != top && path != "/"; path = filepath.Dir(path) {
		if info, err := os.Lstat(path); os.IsPermission(err) || err == nil && !IsOpenToAll(info.Mode()) {
			return true
		}
	}
	return false
}
