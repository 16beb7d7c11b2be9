// Package checkpoint takes snapshots of a tree, compares them, and puts files back.
// It has a store of its own and runs no git, so it works without a repository and
// cannot disturb one.
package checkpoint

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/sandbox/denied"
)

// ErrExpired is returned for a snapshot that the quota has pushed out.
var ErrExpired = errors.New("its checkpoint is no longer stored; NULLRAY_CHECKPOINT_QUOTA says how much is kept")

// ErrTooLarge is returned for a tree of which no pack can hold even the names.
var ErrTooLarge = errors.New("the workspace has too many files for half of the quota")

// Snapshot names a tree's state in a Store. Transcripts hold it. The zero value is none.
type Snapshot string

// Pack names the file in the store's folder that holds the snapshot.
func (s Snapshot) Pack() string {
	name, _, _ := strings.Cut(string(s), " ")
	return name
}

// Store is one project's part of the folder that holds every project's packs.
type Store struct {
	// Whole makes snapshots hold all that no tool can make again: ignored files, repositories
	// and files of any size that the quota has room for. Otherwise they hold what git would.
	Whole bool
	// Excluded are paths in the tree that snapshots leave out altogether.
	Excluded []string
	// Hidden, if set, says which files are secrets, in place of their names.
	Hidden func(path string, stat *unix.Stat_t) bool
	// Exposed, if set, says which secret files commands can change. A Whole snapshot holds those.
	Exposed func(path string) bool
	// Denied, if set, gives the deny rules. What they cover is left out, or kept out of patches if commands can change it.
	Denied func() (rules denied.Rules, areHeld bool)
	// GitDir, if set, holds the index, in place of the tree's own .git folder.
	GitDir string
	// CommonDir, if set, holds git's objects, in place of GitDir.
	CommonDir string
	// Converted, if set, lists the tracked files that git is told to filter or to encode.
	// Without it, a first snapshot borrows nothing from git.
	Converted func(ctx context.Context) ([]string, error)
	// Within is the repository around the tree, whose ignore rules and index hold in it.
	Within tree.Subfolder

	dir, project string
	quota        int64
	only         *pack // if set, there is no folder

	taking    sync.Mutex // guards the next three, and is held while a pack grows
	latest    Snapshot
	uncovered []Uncovered // by that
	walked    time.Time   // when that began to look at the files
	indexes   indexCache

	unsaved atomic.Pointer[Snapshot] // the head, until the disk has it; no Take waits for that
	saving  sync.WaitGroup
	syncing sync.Mutex

	mu    sync.Mutex
	packs map[string]*pack
}

// NewStore touches nothing yet. quota bounds all of dir.
func NewStore(dir, project string, quota int64) *Store {
	return &Store{dir: dir, project: project, quota: quota, packs: map[string]*pack{}}
}

// StoreIn is a store that consists of one pack, which may be an empty file. It has no quota and
// keeps no head. The file is the store's to close.
func StoreIn(file *os.File) (*Store, error) {
	s := NewStore("", "only", math.MaxInt64)
	size, _ := file.Seek(0, io.SeekEnd)
	only, err := packIn(file, s.project+"-"+packSuffix, size == 0)
	if err != nil {
		return nil, err
	}
	s.only, s.packs[only.name] = only, only
	return s, nil
}

// Close waits for the store's work in the background.
func (s *Store) Close() (err error) {
	s.saving.Wait()
	for _, p := range s.packs {
		err = errors.Join(err, p.file.Close())
	}
	return err
}

// Take makes a snapshot of the project's own tree. It reads only the files that
// have changed since the last one, by this process or another.
func (s *Store) Take(ctx context.Context, top *os.File) (Snapshot, error) {
	return s.TakeSince(ctx, top, time.Now())
}

// TakeSince is Take, but for a snapshot that was still busy with git's packs at that time: that one serves.
func (s *Store) TakeSince(ctx context.Context, top *os.File, since time.Time) (Snapshot, error) {
	s.taking.Lock()
	defer s.taking.Unlock()
	if s.walked.After(since) {
		return s.latest, nil
	}
	base := s.head()
	snapshot, err := s.take(ctx, top, base, manner{})
	if err == nil && snapshot != base {
		s.setHead(snapshot)
	}
	return snapshot, err
}

// Follow makes a snapshot to compare with base. It holds every path that base does, even
// if git has come to ignore it. Unless the store is Whole, top may be a copy of base's tree.
func (s *Store) Follow(ctx context.Context, top *os.File, base Snapshot) (Snapshot, error) {
	s.taking.Lock()
	defer s.taking.Unlock()
	snapshot, err := s.take(ctx, top, base, manner{follow: true})
	if err == nil && snapshot != base && s.Whole {
		s.setHead(snapshot)
	}
	return snapshot, err
}

// FollowPaths is Follow for a caller that will look up no paths but those of some changes.
func (s *Store) FollowPaths(ctx context.Context, top *os.File, base Snapshot, changes []Change) (Snapshot, error) {
	only := map[string]bool{}
	for _, c := range changes {
		for path := c.Path; path != "." && !only[path]; path = filepath.Dir(path) {
			only[path] = true
		}
	}
	s.taking.Lock()
	defer s.taking.Unlock()
	return s.take(ctx, top, base, manner{follow: true, only: only})
}

// IsNew holds for a project whose next snapshot has none to build on.
func (s *Store) IsNew() bool {
	s.taking.Lock()
	defer s.taking.Unlock()
	last, _ := s.root(s.head())
	return last.pack == nil
}

// Retake is Take for a store that keeps no head: it builds on earlier, which may be none.
func (s *Store) Retake(ctx context.Context, top *os.File, earlier Snapshot) (Snapshot, error) {
	s.taking.Lock()
	defer s.taking.Unlock()
	return s.take(ctx, top, earlier, manner{})
}

// packLimit lets the pack that has filled up stand beside its successor.
func (s *Store) packLimit() int64 { return s.quota / 2 }

// take adds to the base's pack, and starts another when that one is full or gone.
func (s *Store) take(ctx context.Context, top *os.File, base Snapshot, how manner) (Snapshot, error) {
	last, _ := s.root(base)
	if s.only != nil {
		return s.scanInto(ctx, s.only, top, last, how)
	}
	if last.pack != nil && last.pack.exists() {
		snapshot, err := s.scanInto(ctx, last.pack, top, last, how)
		if !errors.Is(err, errFull) {
			return snapshot, err
		}
	}
	fresh, err := s.newPack()
	if err != nil {
		return "", err
	}
	snapshot, err := s.scanInto(ctx, fresh, top, last, how)
	if err != nil {
		_ = os.Remove(fresh.file.Name())
	}
	if errors.Is(err, errFull) {
		err = fmt.Errorf("%w (%d MiB); raise NULLRAY_CHECKPOINT_QUOTA", ErrTooLarge, s.packLimit()>>20)
	}
	return snapshot, err
}

func (s *Store) scanInto(ctx context.Context, p *pack, top *os.File, last Version, how manner) (Snapshot, error) {
	out, err := p.beginAppend(ctx, s.packLimit())
	if err != nil {
		return "", err
	}
	if last.pack == p {
		out.base = last
	}
	walk := scan{store: s, out: out, base: last.pack, manner: how, began: time.Now(), workers: tree.NewWorkers(), top: top, spareDisk: p.spareDisk()}
	walk.room = min(s.packLimit()/4*3, walk.spareDisk) // the last quarter is for what turns change
	if s.Denied != nil {
		walk.denied, walk.deniedAreHeld = s.Denied()
	}
	walk.ctx, walk.fail = context.WithCancelCause(ctx)
	defer walk.fail(nil)
	walk.ceiling = sync.OnceValue(walk.findCeiling)
	// Later on, a command could have had its hands on git's files.
	if last.pack == nil {
		walk.loans = walk.borrow()
		walk.ceiling = sync.OnceValue(walk.findCeiling)
	}
	walked := time.Now()
	dir, err := s.Within.Open(top)
	if err != nil {
		return "", out.finish(err)
	}
	defer dir.Close()
	root := walk.folder(dir, last.entry, place{})
	if err := out.finish(context.Cause(walk.ctx)); err != nil {
		return "", err
	}
	s.latest, s.uncovered, s.walked = p.snapshotAt(root), walk.uncovered, walked
	if out.end > out.start && s.only == nil {
		s.prune(p, last.pack)
	}
	return s.latest, nil
}

func (p *pack) snapshotAt(root ref) Snapshot {
	return Snapshot(fmt.Sprintf("%s %d %d %x", p.name, root.offset, root.size, root.sum))
}

// root is the top folder of a snapshot.
func (s *Store) root(snapshot Snapshot) (Version, error) {
	var name, digits string
	root := entry{kind: folder}
	_, err := fmt.Sscan(string(snapshot), &name, &root.content.offset, &root.content.size, &digits)
	if err == nil && len(digits) == 2*len(sum{}) {
		_, err = hex.Decode(root.content.sum[:], []byte(digits))
	}
	if err != nil || !isPlainName(name) {
		return Version{}, errDamaged
	}
	if !strings.HasPrefix(name, s.project+"-") {
		return Version{}, errors.New("its checkpoint is of another workspace")
	}
	p, err := s.openPack(name, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return Version{}, ErrExpired
	} else if err != nil {
		return Version{}, err
	}
	return Version{p, root}, nil
}

func (s *Store) newPack() (*pack, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	return s.openPack(fmt.Sprintf("%s-%x.pack", s.project, time.Now().UnixNano()), os.O_CREATE|os.O_EXCL)
}

// openPack keeps the pack open, so this run can read it even once it is pruned.
func (s *Store) openPack(name string, create int) (*pack, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.packs[name]; p != nil {
		return p, nil
	}
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_RDWR|create, 0o600)
	if err != nil {
		return nil, err
	}
	p, err := packIn(file, name, create != 0)
	if err != nil {
		return nil, err
	}
	s.packs[name] = p
	return p, nil
}

func (s *Store) headPath() string { return filepath.Join(s.dir, s.project+".head") }

func (s *Store) head() Snapshot {
	if unsaved := s.unsaved.Load(); unsaved != nil {
		return *unsaved
	}
	saved, _ := os.ReadFile(s.headPath())
	return Snapshot(saved)
}

func (s *Store) setHead(snapshot Snapshot) {
	s.unsaved.Store(&snapshot)
	s.saving.Go(s.saveHead)
}

// saveHead lets later snapshots build on this one, once a power cut can no longer
// take its contents. A head that is lost or torn costs only time.
func (s *Store) saveHead() {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	snapshot := s.unsaved.Load()
	if snapshot == nil {
		return
	}
	if root, err := s.root(*snapshot); err == nil && root.pack.file.Sync() == nil {
		_ = os.WriteFile(s.headPath(), []byte(*snapshot), 0o600)
	}
	s.unsaved.CompareAndSwap(snapshot, nil)
}
