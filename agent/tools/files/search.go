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
	limit  int
	// inspect gives a file's results.
	inspect func(dir *tree.Dir, entry tree.Entry, path string) []string

	resolved string // Path, absolute and without symlinks
	prefix   string // makes a Dir's Path into a path for the model
	start    string // the Path of the first Dir
	workers  tree.Workers

	mu      sync.Mutex
	results []found
	cutoff  atomic.Pointer[string] // results beyond this path can no longer be shown
}

type found struct{ path, line string }

func (s *server) newSearch(where scope, limit int) *search {
	resolved, _ := filepath.EvalSymlinks(s.files.Abs(where.Path)) // opening it will tell of a fault
	return &search{scope: where, server: s, limit: limit, resolved: resolved}
}

func (s *search) run(ctx context.Context) (string, error) {
	if !doublestar.ValidatePattern(s.Glob) {
		return "", fmt.Errorf("the glob %q has an unclosed [ or {", s.Glob)
	}
	dir, err := s.open()
	if err != nil {
		return "", err
	}
	s.start, s.workers = dir.Path, tree.NewWorkers()
	s.walk(ctx, dir)
	return s.report(), ctx.Err()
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

func (s *search) add(path string, lines []string) {
	if len(lines) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range lines {
		s.results = append(s.results, found{path, line})
	}
	if len(s.results) > 2*s.limit {
		s.sort()
		s.results = s.results[:s.limit+1] // one more tells report that there are more
		s.cutoff.Store(new(s.results[s.limit].path))
	}
}

func (s *search) sort() {
	slices.SortStableFunc(s.results, func(a, b found) int { return strings.Compare(a.path, b.path) })
}

func (s *search) report() string {
	if len(s.results) == 0 {
		return "[no matches]"
	}
	s.sort()
	var out page
	for _, result := range s.results {
		if out.lines == s.limit || !out.add(result.line) {
			return fmt.Sprintf("%s[only the first %d are shown; narrow the search]", out.String(), out.lines)
		}
	}
	return out.String()
}
