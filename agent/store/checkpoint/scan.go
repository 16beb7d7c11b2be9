package checkpoint

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/sandbox"
	"nullray/sandbox/denied"
)

// MaxFile is the largest file in a patch, and in a snapshot that is not Whole.
const MaxFile = 100 << 20

// scan is the taking of one snapshot. It reads the last one's listings as it goes,
// so its memory does not grow with the tree.
type scan struct {
	manner
	store   *Store
	ctx     context.Context
	fail    context.CancelCauseFunc
	out     *appender
	base    *pack // of the last snapshot
	began   time.Time
	workers tree.Workers
	top     *os.File
	loans   loans

	room    int64        // for the tree's files in a new pack
	ceiling func() int64 // the highest rank that there is room for
	claimed atomic.Int64 // of that room, so far

	denied        denied.Rules
	deniedAreHeld bool // by the jail

	mu        sync.Mutex
	uncovered []Uncovered
	spareDisk int64
}

// manner is how a scan treats the last snapshot.
type manner struct {
	follow bool // hold and leave out what that one does, whatever the ignore rules say now
	// only, if set, has the folders to look in. That one's others are taken to be unchanged.
	only map[string]bool
}

// sighting is an entry that the scan has come to.
type sighting struct {
	tree.Entry
	dir  *tree.Dir
	at   place
	last entry // in the last snapshot
}

func (f sighting) path() string  { return f.dir.Path + f.Name }
func (f sighting) tracked() bool { return f.at.tracks(f.dir, f.Entry) }

// folder stores a folder's listing.
func (s *scan) folder(dir *tree.Dir, last entry, at place) ref {
	at = s.store.enter(dir, at)
	before, _ := Version{s.base, last}.listing() // without it, every file is read again
	if at.product && s.follow && last.kind == folder {
		// It may have come to look like one only since, as by a new CACHEDIR.TAG.
		at.product = slices.ContainsFunc(before, func(e entry) bool { return e.kind == product })
	}
	now := make(listing, len(dir.Entries))
	var subfolders sync.WaitGroup
	unseen := before
	for i, found := range dir.Entries {
		if s.store.skips(dir, found.Name, at) || s.ctx.Err() != nil {
			continue
		}
		f := sighting{found, dir, at.child(dir, found), unseen.seek(found.Name)}
		switch why := s.leavesOut(f); {
		case why != absent:
			now[i] = omit(f, why)
		case found.Kind == tree.Folder:
			s.subfolderLater(&subfolders, &now[i], f)
		default:
			now[i] = s.leaf(f)
			now[i].marks = now[i].marks&markSecret | s.ignoredMark(f)
		}
	}
	s.workers.Wait(&subfolders)
	now = slices.DeleteFunc(now, func(e entry) bool { return e.kind == absent })
	if len(now) > 0 && s.base == s.out.pack && slices.Equal(now, before) {
		return last.content
	}
	return s.check(s.out.put(now.encode(), s.reusable(last)))
}

// leavesOut gives the kind of an entry that is listed by name alone, or else absent.
func (s *scan) leavesOut(f sighting) kind {
	why, applies := ignored, f.at.ignored
	if s.store.Whole {
		why, applies = product, f.at.product || s.follow && f.last.kind == product && f.Kind == tree.Folder
	}
	if !applies || s.mustFollow(f) || f.tracked() {
		return absent
	}
	return why
}

// mustFollow holds for a path that the snapshot which this one follows has covered.
func (s *scan) mustFollow(f sighting) bool {
	return s.follow && f.last.kind != absent && f.last.kind != ignored && f.last.kind != product
}

func (s *scan) ignoredMark(f sighting) marks {
	wasInPatches := s.mustFollow(f) && f.last.marks&markIgnored == 0
	if s.store.Whole && !wasInPatches && (f.at.foreign || f.at.ignored && !f.tracked()) {
		return markIgnored
	}
	return 0
}

func (s *scan) subfolderLater(group *sync.WaitGroup, slot *entry, f sighting) {
	s.workers.Do(group, func() { *slot = s.subfolder(f) })
}

func (s *scan) subfolder(f sighting) entry {
	if s.only != nil && !s.only[f.path()] && f.last.kind == folder && s.base == s.out.pack {
		return f.last
	}
	var stat unix.Stat_t
	if err := unix.Fstatat(f.dir.FD(), f.Name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return s.failed(f, err)
	}
	if f.last.kind == folder && s.isUnchanged(f.last, &stat) {
		return f.last
	}
	dir, err := f.dir.Sub(f.Name)
	if err != nil {
		return s.failed(f, err)
	}
	defer dir.Close()
	if s.store.Whole && !f.at.inGit && dir.IsMarkedProduct() {
		f.at.product = true
		if s.leavesOut(f) == product {
			return omit(f, product)
		}
	}
	e := entry{name: f.Name, kind: folder, marks: s.ignoredMark(f), mode: modeOf(&stat), content: s.folder(dir, f.last, f.at)}
	if f.at.inGit && holdsLooseObjects(dir) {
		// Git never rewrites one, so the folder's stat stands for them all.
		e.stamp = s.settledStamp(&stat)
	} else if s.store.Whole && !f.at.inGit {
		e.stamp = uint64(describe(dir.FD(), "").offset)
	}
	return e
}

func (s *scan) isUnchanged(last entry, stat *unix.Stat_t) bool {
	return last.stamp == stampOf(stat) && s.base == s.out.pack
}

func (s *scan) leaf(f sighting) entry {
	var stat unix.Stat_t
	if err := unix.Fstatat(f.dir.FD(), f.Name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return s.failed(f, err)
	}
	switch format := stat.Mode & unix.S_IFMT; {
	case format != unix.S_IFREG && format != unix.S_IFLNK:
		return entry{name: f.Name, kind: special}
	case format == unix.S_IFREG && s.maybeSecret(f, &stat):
		return s.sensitiveFile(f, &stat)
	case !f.last.kind.omitted() && s.isUnchanged(f.last, &stat):
		return f.last
	case format == unix.S_IFLNK:
		return s.symlink(f, &stat)
	}
	return s.file(f, &stat)
}

func (s *scan) symlink(f sighting, stat *unix.Stat_t) entry {
	target, err := sandbox.ReadLinkAt(f.dir.FD(), f.Name)
	if err != nil {
		return s.failed(f, err)
	}
	return entry{name: f.Name, kind: symlink, stamp: s.settledStamp(stat), content: s.check(s.out.put([]byte(target), s.reusable(f.last)))}
}

func (s *scan) file(f sighting, stat *unix.Stat_t) entry {
	known, isLent := s.loans.find(f, stat)
	if isLent && (f.at.inGit || !s.loans.doubtful) {
		return entry{name: f.Name, kind: regular, mode: modeOf(stat), stamp: s.settledStamp(stat), content: known}
	}
	if !isLent {
		known = s.reusable(f.last)
	}
	if !isLent && !s.hasRoomFor(f, stat) {
		e := s.uncover(f, oversized, stat.Size)
		e.stamp = stampOf(stat)
		return e
	}
	file, err := f.dir.OpenFile(f.Name, stat)
	if err != nil {
		return s.failed(f, err)
	}
	defer file.Close()
	content, err := s.out.putFile(interruptible{s.ctx, file}, stat.Size, known)
	if isReadFailure(err) {
		return s.failed(f, err)
	}
	return entry{name: f.Name, kind: regular, mode: modeOf(stat), stamp: s.settledStamp(stat), content: s.check(content, err)}
}

// hasRoomFor surveys the tree only for a new pack, or where room has been short before.
func (s *scan) hasRoomFor(f sighting, stat *unix.Stat_t) bool {
	switch {
	case !s.store.Whole:
		return stat.Size <= MaxFile
	case stat.Size > s.out.limit, s.follow && f.last.kind == oversized && f.last.stamp == stampOf(stat):
		return false
	case s.base != s.out.pack || f.last.kind == oversized:
		// So little can be taken out of turn: it comes from the part that is kept for changes.
		isSlight := s.claimed.Add(stat.Size) <= s.room/32
		return isSlight || rank(stat.Size, f.at) <= s.ceiling()
	}
	return rank(stat.Size, f.at) <= largestSource || s.claimDisk(stat.Size)
}

// claimDisk keeps what a turn has made from filling the store's disk, where no undo could then begin.
func (s *scan) claimDisk(size int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > s.spareDisk {
		return false
	}
	s.spareDisk -= size
	return true
}

// interruptible ends the copy of a large file with the scan.
type interruptible struct {
	ctx  context.Context
	file io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.file.Read(p)
}

func (s *scan) failed(f sighting, err error) entry {
	if errors.Is(err, unix.ENOENT) {
		return entry{}
	}
	return s.uncover(f, unreadable, 0)
}

// uncover omits a path that a snapshot ought to hold.
func (s *scan) uncover(f sighting, why kind, size int64) entry {
	e := omit(f, why)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uncovered = append(s.uncovered, Uncovered{Path: f.path(), Size: size, entry: e})
	return e
}

func (s *scan) reusable(last entry) ref {
	if s.base != s.out.pack || last.kind.omitted() {
		return ref{}
	}
	return last.content
}

func (s *scan) check(r ref, err error) ref {
	if err != nil {
		s.fail(err)
	}
	return r
}

// settledStamp is zero for a file so fresh that it could change again, and keep its stat.
func (s *scan) settledStamp(stat *unix.Stat_t) uint64 {
	if !isSettled(stat.Ctim, s.began) {
		return 0
	}
	return stampOf(stat)
}
