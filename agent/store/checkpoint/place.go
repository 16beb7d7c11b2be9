package checkpoint

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"nullray/agent/internal/tree"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// place is what a path's name, and the folders above it, make of it.
type place struct {
	ignored bool // by its own repository
	foreign bool // it is in a repository that an outer one ignores
	product bool
	secret  bool // it is in a secret folder
	inGit   bool // it is a .git, or in one
	repo    *repository
}

// repository is the innermost one around a path.
type repository struct {
	prefix string // a tree.Dir's Path
	above  string // for the one around the tree, the way from its top
	gitDir string // absolute, or from its top
	index  func() index
}

func isGitName(name string) bool { return strings.EqualFold(name, ".git") }

// enter gives the place of what dir holds.
func (s *Store) enter(dir *tree.Dir, at place) place {
	gitDir, above, isTop := ".git", "", dir.Path == ""
	_, hasGit := dir.Find(gitDir)
	switch {
	case isTop && s.Within.Top != "":
		gitDir, above = cmp.Or(s.GitDir, s.Within.Top+"/.git"), s.Within.Prefix
	case isTop && (hasGit || s.GitDir != ""):
		gitDir = cmp.Or(s.GitDir, gitDir)
	case hasGit && s.Whole && !at.inGit:
		dir.StartRepository()
		at.foreign, at.ignored = at.foreign || at.ignored, false
	default:
		return at
	}
	at.repo = &repository{dir.Path, above, gitDir, sync.OnceValue(func() index { return s.indexes.load(dir, gitDir) })}
	return at
}

// child gives the place of an entry of dir, whose own is p.
func (p place) child(dir *tree.Dir, found tree.Entry) place {
	if p.inGit || isGitName(found.Name) {
		return place{inGit: true, foreign: true}
	}
	p.product = p.product || p.isProduct(dir, found)
	p.ignored = p.ignored || dir.Ignores(found)
	p.secret = p.secret || found.Kind == tree.Folder && sandbox.IsSecretFolder(found.Name)
	return p
}

// isProduct does not take an ignored folder for one by a name such as "build" where the
// index is out of reach, since git may track files in it.
func (p place) isProduct(dir *tree.Dir, found tree.Entry) bool {
	return dir.IsProduct(found, p.ignored) && (found.Kind != tree.Folder || tree.IsToolFolder(found.Name) || !p.hasOpaqueIndex())
}

func (p place) hasOpaqueIndex() bool { return p.repo != nil && p.repo.index().opaque }

// skips holds for the names that a snapshot does not even list.
func (s *Store) skips(dir *tree.Dir, name string, at place) bool {
	switch {
	case isGitName(name) && !s.Whole:
		return true
	case at.inGit && strings.HasSuffix(name, ".lock"), safefile.IsTemporary(name):
		return true // put back, it would only be in the way
	}
	return slices.ContainsFunc(s.Excluded, func(path string) bool {
		return len(path) == len(dir.Path)+len(name) && path == dir.Path+name
	})
}

// inIndex gives a file's entry in git's index or, for a folder, the first one below it.
func (p place) inIndex(dir *tree.Dir, found tree.Entry) (trackedFile, bool) {
	if p.repo == nil {
		return trackedFile{}, false
	}
	path := p.repo.above + dir.Path[len(p.repo.prefix):] + found.Name
	if found.Kind == tree.Folder {
		path += "/"
	}
	return p.repo.index().find(path)
}

func (p place) tracks(dir *tree.Dir, found tree.Entry) bool {
	_, tracked := p.inIndex(dir, found)
	return tracked
}
