package guard

import (
	"maps"
	"slices"
)

// clear leaves a file readable until it changes.
func (s *secrets) clear(path string, as stamp) {
	s.harmless[path] = as
	s.tree.events.watchContent(path)
}

// clearIfKnown reports whether commands wrote a file or could read it before, and then leaves it readable.
func (s *secrets) clearIfKnown(path string) bool {
	before := stampOf(path)
	isKnown := !s.hiddenEarlier(path) && s.known.holds(path)
	if isKnown {
		s.clear(path, before)
	}
	return isKnown
}

// clearRenamed clears the files that git has under another name, and gives the rest. One that was there at
// the start must have been moved: the user's .env is theirs, though it may still read as its example does.
func (s *secrets) clearRenamed(paths []string, index map[string]string) []string {
	if len(paths) == 0 {
		return nil
	}
	elsewhere := map[string]string{}
	for path, blob := range index {
		elsewhere[blob] = path
	}
	maps.Copy(elsewhere, s.blobs)
	return slices.DeleteFunc(paths, func(path string) bool {
		before, names := stampOf(path), namesAt(path)
		isRenamed := slices.ContainsFunc(names, func(name string) bool {
			other := elsewhere[name]
			return other != "" && other != path && (s.midRun || !exists(other))
		})
		if isRenamed {
			s.known.add(names)
			s.clear(path, before)
		}
		return isRenamed
	})
}
