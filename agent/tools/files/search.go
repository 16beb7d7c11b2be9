package files

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// scope is the files that a search covers.
type scope struct {
	Path       string
	Glob       string // for paths below Path
	Unreadable []string
}

// search is one walk of a scope. It keeps the first results in the order of their
// paths, so the answer does not depend on which goroutine came first.
type search struct {
	scope
	server *server
	// inspect gives what a file has.
	inspect func(dir *tree.Dir, entry tree.Entry, path string) hits

	resolved string // Path, absolute and without symlinks
	prefix   string // makes a Dir's Path into a path for the model
	start    string // the Path of the first Dir
	workers  tree.Workers

	mu      sync.Mutex
	results []found
	added   int                    // bytes of hits, since the last prune
	cutoff  atomic.Pointer[string] // results beyond this path can no longer be shown
}

// maxFiles is how many files with results a search keeps.
const maxFiles = 2000

// hits are the matching lines of one file.
type hits struct {
	count int
	first []hit // no more than a result could show
	size  int   // of those
}

type hit struct {
	number int
	text   string
}

type found struct {
	path string
	hits
}

func (s *server) newSearch(where scope) *search {
	resolved, _ := filepath.EvalSymlinks(s.files.Abs(where.Path)) // opening it will tell of a fault
	return &search{scope: where, server: s, resolved: resolved}
}

func (s *search) run(ctx context.Context) error {
	if !doublestar.ValidatePattern(s.Glob) {
		return fmt.Errorf("the glob %q has an unclosed [ or {", s.Glob)
	}
	dir, err := s.open()
	if err != nil {
		return err
	}
	s.start, s.workers = dir.Path, tree.NewWorkers()
	s.walk(ctx, dir)
	s.prune()
	return ctx.Err()
}

// open comes down from the workspace where it can, to meet the .gitignore files above.
func (s *search) open() (*tree.Dir, error) {
	if s.Path == "." {
		return s.server.openDir(".")
	}
	dir, err := s.server.openDir(s.Path)
	if err != nil {
		return nil, err
	}
	if top, err := s.server.openDir("."); err == nil {
		if !filepath.IsLocal(s.Path) {
			top.Close()
		} else if below, err := top.Descend(s.Path); err == nil {
			dir.Close()
			return below, nil
		}
	}
	s.prefix = strings.TrimSuffix(s.Path, "/") + "/"
	return dir, nil
}

func (s *search) walk(ctx context.Context, dir *tree.Dir) {
	defer dir.Close()
	var subfolders sync.WaitGroup
	defer s.workers.Wait(&subfolders)
	for _, entry := range dir.Entries {
		if ctx.Err() != nil {
			return
		}
		if entry.Name == ".git" || entry.Kind != tree.Folder && !s.selects(dir, entry) || dir.Ignores(entry) {
			continue
		}
		path := s.prefix + dir.Path + entry.Name
		if cutoff := s.cutoff.Load(); cutoff != nil && path > *cutoff || s.forbids(path) {
			continue
		}
		if entry.Kind == tree.Folder {
			s.workers.Do(&subfolders, func() { s.enter(ctx, dir, entry.Name) })
		} else {
			s.add(path, s.inspect(dir, entry, path))
		}
	}
}

func (s *search) enter(ctx context.Context, parent *tree.Dir, name string) {
	dir, err := parent.Sub(name)
	if err != nil {
		return
	}
	var stat unix.Stat_t
	if unix.Fstat(dir.FD(), &stat) != nil || s.server.files.Conceals(&stat) {
		dir.Close()
		return
	}
	s.walk(ctx, dir)
}

func (s *search) selects(dir *tree.Dir, entry tree.Entry) bool {
	if name, deep := strings.CutPrefix(s.Glob, "**/"); deep && !strings.Contains(name, "/") {
		return doublestar.MatchUnvalidated(name, entry.Name)
	}
	path := dir.Path + entry.Name
	return doublestar.MatchUnvalidated(s.Glob, path[len(s.start):]) || doublestar.MatchUnvalidated(s.Glob, s.prefix+path)
}

// anyDepth lets a glob without a slash match names in every folder.
func anyDepth(glob string) string {
	if strings.Contains(glob, "/") {
		return strings.TrimPrefix(glob, "./")
	}
	return "**/" + cmp.Or(glob, "*")
}

// forbids applies the user's deny rules to a path as it is named, and as it really is.
func (s *search) forbids(path string) bool {
	if len(s.Unreadable) == 0 {
		return false
	}
	files := s.server.files
	named := files.Abs(path)
	below, _ := filepath.Rel(files.Abs(s.Path), named)
	return slices.ContainsFunc([]string{named, filepath.Join(s.resolved, below)}, func(absolute string) bool {
		relative, _ := filepath.Rel(files.Root(), absolute)
		return slices.ContainsFunc(s.Unreadable, func(pattern string) bool {
			if filepath.IsAbs(pattern) {
				return doublestar.MatchUnvalidated(pattern, absolute)
			}
			return doublestar.MatchUnvalidated(pattern, relative)
		})
	})
}

func (s *search) add(path string, h hits) {
	if h.count == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results, s.added = append(s.results, found{path, h}), s.added+h.size
	if len(s.results) > maxFiles*5/4 || s.added > 100*pageSize {
		s.prune()
	}
}

// prune sorts the results, and drops what can no longer be shown.
func (s *search) prune() {
	slices.SortFunc(s.results, func(a, b found) int { return strings.Compare(a.path, b.path) })
	if len(s.results) > maxFiles {
		s.results = s.results[:maxFiles+1] // one more shows that there are more
		s.cutoff.Store(new(s.results[maxFiles].path))
	}
	size := 0
	for i, result := range s.results {
		if size > pageSize {
			s.results[i].first = nil
		}
		size += result.size
	}
	s.added = 0
}
