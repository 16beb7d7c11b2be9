package checkpoint

import (
	"context"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// survey is a look at the stat of each file that a Whole snapshot would hold. It reads none.
type survey struct {
	store   *Store
	ctx     context.Context
	withGit bool
	visit   func(f sighting, stat *unix.Stat_t) // called on any goroutine
	workers tree.Workers
}

func (v survey) run(top *os.File) {
	dir, err := v.store.Within.Open(top)
	if err != nil {
		return
	}
	defer dir.Close()
	v.workers = tree.NewWorkers()
	v.folder(dir, place{})
}

func (v *survey) folder(dir *tree.Dir, at place) {
	at = v.store.enter(dir, at)
	var subfolders sync.WaitGroup
	defer v.workers.Wait(&subfolders)
	var stat unix.Stat_t
	for _, found := range dir.Entries {
		f := sighting{Entry: found, dir: dir, at: at.child(dir, found)}
		switch {
		case v.ctx.Err() != nil:
			return
		case v.store.skips(dir, found.Name, at), f.at.inGit && !v.withGit, f.at.product && !f.tracked():
		case found.Kind == tree.Folder:
			v.subfolderLater(&subfolders, f)
		case unix.Fstatat(dir.FD(), found.Name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil:
			v.visit(f, &stat)
		}
	}
}

func (v *survey) subfolderLater(group *sync.WaitGroup, f sighting) {
	v.workers.Do(group, func() {
		dir, err := f.dir.Sub(f.Name)
		if err != nil {
			return
		}
		defer dir.Close()
		f.at.product = f.at.product || dir.IsMarkedProduct()
		if !f.at.product || f.tracked() {
			v.folder(dir, f.at)
		}
	})
}

// WrittenSince reports whether a file of the tree has been written after a time. It
// costs less than a snapshot, and passes over what repositories keep in .git.
func (s *Store) WrittenSince(ctx context.Context, top *os.File, since time.Time) bool {
	var written atomic.Bool
	survey{store: s, ctx: ctx, visit: func(_ sighting, stat *unix.Stat_t) {
		if stat.Ctim.Nano() > since.UnixNano() {
			written.Store(true)
		}
	}}.run(top)
	return written.Load()
}

const largestSource = 1 << 20

// rank orders files by their claim to room: source files first, and then by size.
func rank(size int64, at place) int64 {
	if size <= largestSource && !at.ignored && !at.foreign {
		return size
	}
	return largestSource + 1 + size
}

// findCeiling gives the highest rank up to which a new pack has room for the tree's files.
func (s *scan) findCeiling() int64 {
	type claim struct{ rank, size int64 }
	var mu sync.Mutex
	var claims []claim
	room := s.room
	survey{store: s.store, ctx: s.ctx, withGit: true, visit: func(f sighting, stat *unix.Stat_t) {
		_, isStored := s.loans.find(f, stat)
		mu.Lock()
		defer mu.Unlock()
		room -= int64(fixedSize + len(f.Name))
		if !isStored {
			claims = append(claims, claim{rank(stat.Size, f.at), stat.Size})
		}
	}}.run(s.top)
	slices.SortFunc(claims, func(a, b claim) int { return int(a.rank - b.rank) })
	for _, c := range claims {
		room -= c.size
		if room < 0 {
			return c.rank - 1
		}
	}
	return math.MaxInt64
}

// spareDisk is half of what is free, so that checkpoints never take the last of it.
func (p *pack) spareDisk() int64 {
	var disk unix.Statfs_t
	if unix.Fstatfs(int(p.file.Fd()), &disk) != nil || disk.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(disk.Bavail) * disk.Bsize / 2
}
