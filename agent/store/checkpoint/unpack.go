package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// Copy is a folder that Unpack has filled.
type Copy struct {
	// Snapshot has the copy's own stats, so that Follow and Unpack read only what has changed in it.
	Snapshot Snapshot `json:"snapshot"`
	Bytes    int64    `json:"bytes"` // on disk, roughly
}

// Unpack makes the folder top hold a snapshot of original, and nothing else. Of what top holds
// already, it keeps the files that are still as in earlier, a snapshot of top that may be none.
// Unlike Apply, it spends nothing on being atomic.
func (s *Store) Unpack(ctx context.Context, snapshot, earlier Snapshot, original, top *os.File) (Copy, error) {
	root, err := s.root(snapshot)
	if err != nil {
		return Copy{}, err
	}
	was, _ := s.root(earlier)
	if was.pack != root.pack {
		was = Version{}
	}
	dir, err := tree.OpenBare(int(top.Fd()), ".")
	if err != nil {
		return Copy{}, err
	}
	defer dir.Close()
	s.taking.Lock()
	defer s.taking.Unlock()
	out, err := root.pack.beginAppend(ctx, s.packLimit())
	if err != nil {
		return Copy{}, err
	}
	u := unpacker{out: out, began: time.Now(), workers: tree.NewWorkers()}
	u.ctx, u.fail = context.WithCancelCause(ctx)
	defer u.fail(nil)
	if earlier != "" {
		u.check("", makePlain(dir.FD()))
	}
	copied := u.fill(folders{int(original.Fd()), dir}, root.entry, was.entry)
	return Copy{root.pack.snapshotAt(copied), u.bytes.Load()}, out.finish(context.Cause(u.ctx))
}

type unpacker struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	out     *appender
	began   time.Time
	workers tree.Workers
	bytes   atomic.Int64
}

// folders are an original, which is -1 if it has gone, and its copy.
type folders struct {
	from int
	to   *tree.Dir
}

// fill makes a folder's entries, and stores its listing with the stamps of the copies.
func (u *unpacker) fill(at folders, dir, earlier entry) ref {
	const block = 4096
	entries, err := Version{u.out.pack, dir}.listing()
	u.check(dir.name, err)
	before, _ := Version{u.out.pack, earlier}.listing()
	kept, unseen := u.clear(at.to, entries, before), before
	var subfolders sync.WaitGroup
	size := int64(block)
	for i := 0; i < len(entries) && u.ctx.Err() == nil; i++ {
		e := &entries[i]
		was := unseen.seek(e.name)
		switch e.kind {
		case regular:
			size += (e.content.size + block - 1) / block * block
			if kept[i] {
				e.stamp = was.stamp
			} else {
				u.check(e.name, u.file(at, e))
			}
		case symlink:
			e.stamp = 0
			u.check(e.name, writeSymlink(at.to.FD(), e.name, Version{u.out.pack, *e}))
		case folder:
			u.workers.Do(&subfolders, func() { u.check(e.name, u.folder(at, e, was, kept[i])) })
		}
	}
	u.workers.Wait(&subfolders)
	u.bytes.Add(size)
	if len(entries) > 0 && slices.Equal(entries, before) {
		return earlier.content
	}
	stored, err := u.out.put(entries.encode(), cmp.Or(earlier.content, dir.content))
	u.check(dir.name, err)
	return stored
}

// clear removes all from a folder but the files that are as wanted, and the folders. It says of each wanted entry whether it is kept.
func (u *unpacker) clear(dir *tree.Dir, wanted, before listing) (kept []bool) {
	kept = make([]bool, len(wanted))
	for _, found := range dir.Entries {
		want := wanted.seek(found.Name)
		if found.Kind == tree.Folder && want.kind == folder || isStill(dir, before.seek(found.Name), want) {
			kept[len(kept)-len(wanted)] = true
		} else {
			u.check(found.Name, dir.Remove(found, u.workers))
		}
	}
	return kept
}

// isStill holds for a file that was as wanted, and has not changed since.
func isStill(dir *tree.Dir, was, want entry) bool {
	if was.kind != regular || want.kind != regular || was.mode != want.mode || was.content.sum != want.content.sum {
		return false
	}
	var stat unix.Stat_t
	return unix.Fstatat(dir.FD(), was.name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stampOf(&stat) == was.stamp
}

func (u *unpacker) check(name string, err error) {
	if err != nil {
		u.fail(fmt.Errorf("%s: %w", cmp.Or(name, "."), err))
	}
}

func (u *unpacker) folder(parent folders, e *entry, earlier entry, exists bool) error {
	if !exists {
		if err := unix.Mkdirat(parent.to.FD(), e.name, 0o700); err != nil {
			return err
		}
	}
	to, err := tree.OpenBare(parent.to.FD(), e.name)
	if err != nil {
		return err
	}
	defer to.Close()
	from, err := unix.Openat(parent.from, e.name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(from)
	}
	if err := changeMode(to.FD(), uint32(e.mode)|unix.S_IRWXU); err != nil {
		return err
	}
	if exists {
		u.check(e.name, makePlain(to.FD()))
	}
	e.content = u.fill(folders{from, to}, *e, earlier)
	return changeMode(to.FD(), uint32(e.mode))
}

// makePlain takes from a folder what no snapshot shows: its attributes, among them ACLs, and another owner.
func makePlain(fd int) error {
	var names [1024]byte
	size, err := unix.Flistxattr(fd, names[:])
	if errors.Is(err, unix.ENOTSUP) {
		err = nil
	}
	for name := range strings.SplitSeq(string(names[:max(size, 0)]), "\x00") {
		if name != "" && !strings.HasPrefix(name, "security.") {
			err = cmp.Or(err, unix.Fremovexattr(fd, name))
		}
	}
	var stat unix.Stat_t
	if user, group := ownIDs(); unix.Fstat(fd, &stat) == nil && (int(stat.Uid) != user || int(stat.Gid) != group) {
		_ = unix.Fchown(fd, user, group) // where that is refused, it was to commands too
	}
	return err
}

var ownIDs = sync.OnceValues(func() (user, group int) { return os.Geteuid(), os.Getegid() })

// changeMode spares a folder that has the mode a new ctime.
func changeMode(fd int, mode uint32) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&^unix.S_IFMT == mode {
		return err
	}
	return unix.Fchmod(fd, mode)
}

func (u *unpacker) file(at folders, e *entry) (err error) {
	fd, err := unix.Openat(at.to.FD(), e.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), e.name)
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := unix.Fchmod(fd, uint32(e.mode)); err != nil {
		return err
	}
	var stat unix.Stat_t
	if !copyUnchanged(at.from, *e, fd) || unix.Fstat(fd, &stat) != nil {
		e.stamp = 0
		return cmp.Or(file.Truncate(0), Version{u.out.pack, *e}.copyTo(file))
	}
	// Its ctime is fresh, but a write would change the older mtime.
	e.stamp = stampOf(&stat)
	if !isSettled(stat.Mtim, u.began) {
		e.stamp = 0
	}
	return nil
}

// copyUnchanged copies the original with its mtime, if that is still as e has it. The
// kernel does the work, and on btrfs or XFS the two share their blocks until one is written.
func copyUnchanged(dir int, e entry, to int) bool {
	var stat unix.Stat_t
	original, err := tree.OpenFile(dir, e.name, &stat)
	if err != nil {
		return false
	}
	defer original.Close()
	if stampOf(&stat) != e.stamp {
		return false
	}
	n, err := unix.CopyFileRange(int(original), nil, to, new(int64), int(e.content.size), 0)
	if err != nil || int64(n) != e.content.size || unix.Fstat(int(original), &stat) != nil || stampOf(&stat) != e.stamp {
		return false
	}
	_ = tree.SetModified(to, stat.Mtim)
	return true
}
