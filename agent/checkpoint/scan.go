package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/tree"
	"nullray/sandbox"
)

const (
	// MaxFile is the largest file that a snapshot holds.
	MaxFile = 100 << 20
	// A larger file is streamed.
	smallFile = 256 << 10
)

// scan is the taking of one snapshot. It reads the last one's listings as it goes,
// so its memory does not grow with the tree.
type scan struct {
	ctx      context.Context
	fail     context.CancelCauseFunc
	out      *appender
	base     *pack // of the last snapshot
	follow   bool  // keep what that one holds, even if git ignores it now
	tracked  func() tracked
	excluded []string
	hidden   func(path string, stat *unix.Stat_t) bool
	began    time.Time
	workers  tree.Workers
}

// status is what an entry's name, or a folder above it, makes of it.
type status struct{ ignored, secret bool }

// folder stores a folder's listing.
func (s *scan) folder(dir *tree.Dir, last entry, above status) ref {
	before, _ := Version{s.base, last}.listing() // without it, every file is read again
	now := make(listing, len(dir.Entries))
	var subfolders sync.WaitGroup
	for i, found := range dir.Entries {
		if !isPlainName(found.Name) || s.excludes(dir.Path, found.Name) || s.ctx.Err() != nil {
			continue
		}
		last, is := before.find(found.Name), above
		is.ignored = is.ignored || dir.Ignores(found)
		switch {
		case is.ignored && !s.keeps(dir, found, last):
			now[i] = ignoredEntry(dir, found)
		case found.Kind == tree.Folder:
			is.secret = is.secret || sandbox.IsSecretFolder(found.Name)
			s.subfolderLater(&subfolders, &now[i], dir, found.Name, last, is)
		default:
			now[i] = s.leaf(dir, found.Name, last, is.secret)
		}
	}
	s.workers.Wait(&subfolders)
	now = slices.DeleteFunc(now, func(e entry) bool { return e.kind == absent })
	return s.check(s.out.put(now.encode(), s.reusable(last)))
}

func (s *scan) excludes(parent, name string) bool {
	return slices.ContainsFunc(s.excluded, func(path string) bool {
		return len(path) == len(parent)+len(name) && path == parent+name
	})
}

// keeps says whether a path that .gitignore matches is wanted all the same.
func (s *scan) keeps(dir *tree.Dir, found tree.Entry, last entry) bool {
	if s.follow && last.kind != absent && last.kind != ignored {
		return true
	}
	path := dir.Path + found.Name
	if found.Kind == tree.Folder {
		path += "/"
	}
	_, isTracked := s.tracked().find(path)
	return isTracked
}

func (s *scan) subfolderLater(group *sync.WaitGroup, slot *entry, parent *tree.Dir, name string, last entry, is status) {
	s.workers.Do(group, func() {
		dir, err := parent.Sub(name)
		if err != nil {
			*slot = failed(name, err)
			return
		}
		defer dir.Close()
		var stat unix.Stat_t
		if err := unix.Fstat(dir.FD(), &stat); err != nil {
			*slot = failed(name, err)
			return
		}
		*slot = entry{name: name, kind: folder, mode: modeOf(&stat), content: s.folder(dir, last, is)}
	})
}

func (s *scan) leaf(dir *tree.Dir, name string, last entry, inSecretFolder bool) entry {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir.FD(), name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return failed(name, err)
	}
	secretName := inSecretFolder || sandbox.IsSecretFile(name)
	switch format := stat.Mode & unix.S_IFMT; {
	case format != unix.S_IFREG && format != unix.S_IFLNK:
		return entry{name: name, kind: special}
	case stat.Size > MaxFile:
		return omit(name, oversized, &stat)
	case s.hidden != nil && format == unix.S_IFREG && s.hidden(dir.Path+name, &stat):
		return omit(name, secret, &stat)
	case s.hidden == nil && format == unix.S_IFREG && (secretName || sandbox.IsPEM(name)):
		return s.sensitiveFile(dir, name, last, secretName, &stat)
	case last.stamp == stampOf(&stat) && s.base == s.out.pack:
		return last
	case format == unix.S_IFLNK:
		target, err := tree.Readlink(dir.FD(), name)
		if err != nil {
			return failed(name, err)
		}
		return entry{name, symlink, 0, s.settledStamp(&stat), s.check(s.out.put([]byte(target), s.reusable(last)))}
	}
	return s.file(dir, name, last)
}

var buffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

func (s *scan) file(dir *tree.Dir, name string, last entry) entry {
	var stat unix.Stat_t
	file, err := dir.OpenFile(name, &stat)
	if err != nil {
		return failed(name, err)
	}
	defer file.Close()
	e := entry{name: name, kind: regular, mode: modeOf(&stat), stamp: s.settledStamp(&stat)}
	if stat.Size > smallFile {
		e.content = s.check(s.largeFile(file, min(stat.Size, MaxFile), s.reusable(last)))
		return e
	}
	buffer := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	n, err := io.ReadFull(file, buffer[:stat.Size])
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return failed(name, err)
	}
	e.content = s.check(s.out.put(buffer[:n], s.reusable(last)))
	return e
}

func (s *scan) largeFile(file tree.Reader, size int64, known ref) (ref, error) {
	if known.size == size {
		hash := sha256.New()
		if _, err := io.CopyN(hash, file, size); err == nil && sum(hash.Sum(nil)) == known.sum {
			return known, nil
		}
		if _, err := unix.Seek(int(file), 0, io.SeekStart); err != nil {
			return ref{}, err
		}
	}
	return s.out.putStream(file, size)
}

// sensitiveFile stores a file that looks like a secret only if it is none: a .pem
// with no private key, or a file that git tracks. A command can put any name in the
// index, so the first copy must also be the very content that git has.
func (s *scan) sensitiveFile(dir *tree.Dir, name string, last entry, secretName bool, stat *unix.Stat_t) entry {
	inIndex, isTracked := s.tracked().find(dir.Path + name)
	known := last.kind == regular && (isTracked || s.follow && secretName)
	if secretName && !isTracked && !known || stat.Size > 4<<20 {
		return omit(name, secret, stat)
	}
	file, err := dir.OpenFile(name, stat)
	if err != nil {
		return omit(name, secret, stat)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, stat.Size))
	cleared := known || isTracked && inIndex.blob == blobName(content) || !secretName && !sandbox.HoldsPrivateKey(content)
	if err != nil || !cleared {
		return omit(name, secret, stat)
	}
	return entry{name: name, kind: regular, mode: modeOf(stat), content: s.check(s.out.put(content, s.reusable(last)))}
}

func ignoredEntry(dir *tree.Dir, found tree.Entry) entry {
	var stat unix.Stat_t
	if found.Kind == tree.File {
		_ = unix.Fstatat(dir.FD(), found.Name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	return omit(found.Name, ignored, &stat)
}

// omit notes enough of a file to tell later that it has changed.
func omit(name string, why kind, stat *unix.Stat_t) entry {
	e := entry{name: name, kind: why}
	binary.LittleEndian.PutUint64(e.content.sum[:], uint64(stat.Size))
	binary.LittleEndian.PutUint64(e.content.sum[8:], uint64(stat.Mtim.Nano()))
	return e
}

func failed(name string, err error) entry {
	if errors.Is(err, unix.ENOENT) {
		return entry{}
	}
	return entry{name: name, kind: unreadable}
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

// isSettled holds if the file system's clock had ticked past a file's time by now.
func isSettled(at unix.Timespec, now time.Time) bool {
	tick := 50 * time.Millisecond
	if at.Nsec == 0 {
		tick = 2 * time.Second
	}
	return !time.Unix(at.Unix()).Add(tick).After(now)
}

func stampOf(stat *unix.Stat_t) (stamp uint64) {
	for _, field := range [...]int64{stat.Ctim.Nano(), stat.Mtim.Nano(), stat.Size, int64(stat.Ino), int64(stat.Mode)} {
		stamp = (stamp ^ uint64(field)) * 0x9e3779b97f4a7c15
		stamp ^= stamp >> 29
	}
	return stamp | 1
}

func modeOf(stat *unix.Stat_t) uint16 { return uint16(stat.Mode & 0o777) }
