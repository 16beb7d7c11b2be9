package guard

import (
	"maps"
	"sync"
	"sync/atomic"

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
