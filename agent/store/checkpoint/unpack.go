package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// Unpack fills the empty folder top with a snapshot of original. Unlike Apply, it spends
// nothing on being atomic. It gives a snapshot of the same content, from which Follow
// reads only what has changed in the copy.
func (s *Store) Unpack(ctx context.Context, snapshot Snapshot, original, top *os.File) (Snapshot, error) {
	root, err := s.root(snapshot)
	if err != nil {
		return "", err
	}
	s.taking.Lock()
	defer s.taking.Unlock()
	out, err := root.pack.beginAppend(s.packLimit())
	if err != nil {
		return "", err
	}
	u := unpacker{out: out, began: time.Now(), workers: tree.NewWorkers()}
	u.ctx, u.fail = context.WithCancelCause(ctx)
	defer u.fail(nil)
	copied := u.fill(folders{int(original.Fd()), int(top.Fd())}, root.entry)
	return root.pack.snapshotAt(copied), out.finish(context.Cause(u.ctx))
}

type unpacker struct {
	ctx     context.Context
	fail    context.CancelCauseFunc
	out     *appender
	began   time.Time
	workers tree.Workers
}

// folders are an original, which is -1 if it has gone, and its copy.
type folders struct{ from, to int }

// fill makes a folder's entries, and stores its listing with the stamps of the copies.
func (u *unpacker) fill(at folders, dir entry) ref {
	entries, err := Version{u.out.pack, dir}.listing()
	u.check(dir.name, err)
	var subfolders sync.WaitGroup
	for i := 0; i < len(entries) && u.ctx.Err() == nil; i++ {
		switch e := &entries[i]; e.kind {
		case regular:
			u.check(e.name, u.file(at, e))
		case symlink:
			e.stamp = 0
			u.check(e.name, writeSymlink(at.to, e.name, Version{u.out.pack, *e}))
		case folder:
			u.workers.Do(&subfolders, func() { u.check(e.name, u.folder(at, e)) })
		}
	}
	u.workers.Wait(&subfolders)
	stored, err := u.out.put(entries.encode(), dir.content)
	u.check(dir.name, err)
	return stored
}

func (u *unpacker) check(name string, err error) {
	if err != nil {
		u.fail(fmt.Errorf("%s: %w", cmp.Or(name, "."), err))
	}
}

func (u *unpacker) folder(parent folders, e *entry) error {
	if err := unix.Mkdirat(parent.to, e.name, 0o700); err != nil {
		return err
	}
	to, err := tree.OpenBeneath(parent.to, e.name)
	if err != nil {
		return err
	}
	defer unix.Close(to)
	from, err := tree.OpenBeneath(parent.from, e.name)
	if err == nil {
		defer unix.Close(from)
	}
	e.content = u.fill(folders{from, to}, *e)
	return unix.Fchmod(to, uint32(e.mode))
}

func (u *unpacker) file(at folders, e *entry) (err error) {
	fd, err := unix.Openat(at.to, e.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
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
