package setting

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"nullray/sandbox"
)

// ExpandHome replaces a leading ~.
func (s *Settings) ExpandHome(path string) string { return sandbox.ExpandHome(s.Dirs.Home, path) }

// Expand gives the absolute paths that entries of a profile stand for. A variable
// that lists several paths gives each.
func (s *Settings) Expand(entries ...string) (paths []string) {
	for _, entry := range entries {
		paths = append(paths, s.expand(entry)...)
	}
	return paths
}

func (s *Settings) expand(entry string) (paths []string) {
	base, rest, _ := strings.Cut(entry, "/")
	bases := []string{s.ExpandHome(base)}
	if name, isVariable := strings.CutPrefix(base, "$"); isVariable {
		bases = filepath.SplitList(s.Var(strings.Trim(name, "{}")))
	} else if base == "" && entry != "" {
		bases = []string{"/"}
	}
	for _, base := range bases {
		switch {
		case !filepath.IsAbs(base):
		case strings.Contains(rest, "*"):
			matches, _ := fs.Glob(os.DirFS(base), filepath.Clean(rest))
			for _, match := range matches {
				paths = append(paths, filepath.Join(base, match))
			}
		default:
			paths = append(paths, filepath.Join(base, rest))
		}
	}
	return paths
}
