package guard

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// moves are the rules that have travelled with a renamed folder, as mounts do by themselves.
// All the Sets of a cell share them, so that a command gains nothing while a Set is replaced.
type moves struct {
	mu     sync.Mutex
	byPath atomic.Pointer[map[string]*Rule]
}

func (m *moves) rules() map[string]*Rule {
	if rules := m.byPath.Load(); rules != nil {
		return *rules
	}
	return nil
}

// Rename calls rename, which moves from to to, or swaps the two. The rules below a folder go with it.
func (s *Set) Rename(from, to string, swaps bool, rename func() error) error {
	if s == nil {
		return rename()
	}
	s.touches.add(to)
	if swaps {
		s.touches.add(from)
	}
	s.moves.mu.Lock()
	defer s.moves.mu.Unlock()
	before := s.moves.rules()
	arriving := map[string]*Rule{}
	for _, rules := range [...]map[string]*Rule{s.travelling, before} {
		for path, rule := range rules {
			moved := *rule
			switch {
			case sandbox.Within(path, from):
				moved.Path = to + path[len(from):]
			case swaps && sandbox.Within(path, to):
				moved.Path = from + path[len(to):]
			default:
				continue
			}
			arriving[moved.Path] = &moved
		}
	}
	if len(arriving) == 0 {
		return rename()
	}
	// Both places are guarded while the folder is on its way.
	during := maps.Clone(arriving)
	maps.Copy(during, before)
	s.moves.byPath.Store(&during)
	if err := rename(); err != nil {
		s.moves.byPath.Store(&before)
		return err
	}
	for path, rule := range before {
		if !sandbox.Within(path, from) && !sandbox.Within(path, to) {
			arriving[path] = rule
		}
	}
	s.moves.byPath.Store(&arriving)
	return nil
}

// Travels gives the kind of an object's rule if that belongs to a repository which may be moved or removed whole, or 0.
func (s *Set) Travels(o Object) Kind {
	if rule := s.strongest(o); rule != nil && rule.travels && !rule.Absent && rule.Renewal == nil {
		return rule.Kind
	}
	return 0
}

// Discard removes the config and hooks of such a repository once they are all that is left of
// it, and gives the new rules, or nil. uncover takes the mounts off the open folder and those names.
func (w *Watcher) Discard(gitDir string, uncover func(dir int, names []string)) *Set {
	dir, err := os.OpenFile(gitDir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	// Commands may move the folder meanwhile, so it is known by its descriptor alone.
	fd := int(dir.Fd())
	names, _ := dir.Readdirnames(-1)
	slices.Sort(names)
	if !slices.Equal(names, []string{"config", "hooks"}) && !slices.Equal(names, []string{"config", "config.worktree", "hooks"}) {
		return nil
	}
	for repository, known := range w.git.users {
		if !known.movable || known.id != idAt(FDPath(fd)+"/.") {
			continue
		}
		uncover(fd, names)
		_ = os.Remove(FDPath(fd) + "/config.worktree")
		if errors.Join(os.Remove(FDPath(fd)+"/config"), os.RemoveAll(FDPath(fd)+"/hooks")) == nil {
			delete(w.git.users, repository)
			w.moves.forget(gitDir)
		}
		return w.build(true)
	}
	return nil
}

func (m *moves) forget(dir string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := maps.Clone(m.rules())
	maps.DeleteFunc(left, func(path string, _ *Rule) bool { return sandbox.Within(path, dir) })
	m.byPath.Store(&left)
}
