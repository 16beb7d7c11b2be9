// Package monorepo stands before npm, pnpm and Yarn where commands may change only one package of a monorepo.
// These tools change that package first, and then fail at the root's node_modules or lock file. So such a
// command is refused before it begins. This is no boundary: the kernel refuses those writes in any case.
package monorepo

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

const pnpmMarker = "pnpm-workspace.yaml"

// LiesAbove reports whether a folder above the workspace, up to top, is the root of a monorepo.
func LiesAbove(workspace, top string) bool {
	return nearest(filepath.Dir(workspace), func(dir string) bool {
		return sandbox.Within(dir, top) && (has(dir, pnpmMarker) || len(memberPatterns(dir)) > 0)
	}) != ""
}

// rootOf gives the monorepo that a tool would install into from a folder, or "".
func rootOf(tool, start string) string {
	member := nearest(start, func(dir string) bool { return has(dir, "package.json") })
	switch {
	case member == "", tool == "pnpm" && has(member, "pnpm-lock.yaml"):
		return ""
	case tool == "pnpm":
		return nearest(member, func(dir string) bool { return has(dir, pnpmMarker) })
	}
	return nearest(filepath.Dir(member), func(root string) bool {
		name, isMember := sandbox.Prefix(root, member), false
		for _, pattern := range memberPatterns(root) {
			pattern, excludes := strings.CutPrefix(pattern, "!")
			if doublestar.MatchUnvalidated(filepath.Clean(pattern), filepath.Clean(name)) {
				isMember = !excludes
			}
		}
		return isMember
	})
}

// memberPatterns gives the "workspaces" of a folder's package.json, which is a list or holds one.
func memberPatterns(dir string) []string {
	const maxSize = 1 << 20
	text, _ := safefile.Read(filepath.Join(dir, "package.json"), maxSize)
	var flat struct{ Workspaces []string }
	var nested struct{ Workspaces struct{ Packages []string } }
	_ = json.Unmarshal(text, &flat)
	_ = json.Unmarshal(text, &nested)
	return append(flat.Workspaces, nested.Workspaces.Packages...)
}

// nearest gives the first folder from dir upwards that fits, or "".
func nearest(dir string, fits func(string) bool) string {
	for ; len(dir) > 1; dir = filepath.Dir(dir) {
		if fits(dir) {
			return dir
		}
	}
	return ""
}

func has(dir, name string) bool { return sandbox.Exists(filepath.Join(dir, name)) }
