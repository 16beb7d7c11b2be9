// Package layer keeps what each project's cells leave for the next run: their homes, and
// their writes to the host's caches.
package layer

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/procs"
	"nullray/sandbox/restrict"
	"nullray/sandbox/safefile"
)

// Store is the folder of all projects' layers, as one run uses it. A layer that is in
// use has a shared lock on its folder, and is pruned only under an exclusive one.
type Store struct {
	dir, workspace string
	pruned         chan struct{}

	mu   sync.Mutex
	held map[string]*os.File
}

// Open starts to prune the store in the background. It leaves workspace's caches alone.
func Open(dir, workspace string, quota int64) *Store {
	resolved := sandbox.RealPath(dir)
	s := &Store{dir: resolved, workspace: workspace, pruned: make(chan struct{}), held: map[string]*os.File{}}
	procs.OnOwnThread(func() {
		defer close(s.pruned)
		if err := s.confineThread(); err == nil {
			s.prune(quota)
		}
	})
	return s
}

// confineThread keeps the calling thread inside the store, where commands have made most of the files.
func (s *Store) confineThread() error {
	abi := restrict.ProbeHost().LandlockABI
	if abi < sandbox.ABIRefer {
		return nil // Landlock 1 would refuse the moves to the trash
	}
	BootID() // while it can be read
	rules := restrict.NewRuleset(abi, restrict.Everything, restrict.Everything, 0)
	defer rules.Close()
	rules.Allow(s.dir, restrict.RightsFor(sandbox.Write))
	return rules.OnThread()
}

// Use keeps the layers that hold these paths from being pruned, until Close.
func (s *Store) Use(paths ...string) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		below, inStore := strings.CutPrefix(path, s.dir+"/")
		name, _, _ := strings.Cut(below, "/")
		if inStore && s.held[name] == nil {
			s.held[name] = s.hold(filepath.Join(s.dir, name))
		}
	}
}

func (s *Store) hold(layer string) *os.File {
	// Another run may prune the folder away before it is locked.
	for range 5 {
		_ = os.MkdirAll(layer, 0o700)
		held := lock(layer, unix.LOCK_SH)
		if held != nil {
			s.markUsed(layer)
			return held
		}
	}
	return nil // the cell works without its layer
}

func (s *Store) markUsed(layer string) {
	path, now := filepath.Join(layer, workspaceFile), time.Now()
	if named, _ := os.ReadFile(path); string(named) != s.workspace {
		_ = WriteFile(path, []byte(s.workspace))
	}
	_ = os.Chtimes(path, now, now)
}

// lock gives nil unless the folder was locked, and is still at its path.
func lock(dir string, how int) *os.File {
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	if err := unix.Flock(int(folder.Fd()), how); err == nil {
		locked, _ := folder.Stat()
		if present, err := os.Lstat(dir); err == nil && os.SameFile(locked, present) {
			return folder
		}
	}
	_ = folder.Close()
	return nil
}

// Close follows the end of the last cell. The pruning gets a moment to finish, so that
// short runs also get it done; the next run takes up what is left.
func (s *Store) Close() {
	const grace = 250 * time.Millisecond
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, held := range s.held {
		if held != nil {
			s.markUsed(held.Name())
			openModules(held.Name())
			_ = held.Close()
		}
	}
	select {
	case <-s.pruned:
	case <-time.After(grace):
	}
}

// WriteFile replaces a file in a folder that commands can write. It never writes
// through a link that one of them has left there.
func WriteFile(path string, content []byte) error {
	return safefile.ReplaceUnsynced(path, content, 0o600)
}
