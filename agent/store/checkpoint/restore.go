package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/sandbox/safefile"
)

// restoration puts stored versions into a tree, and follows no symlink. With an aside it only
// renames and adds until all steps are made, so each can be reversed, and a kill destroys nothing.
type restoration struct {
	top     int
	aside   *aside // nil if what is in the way is simply replaced
	reverse []func() error
	// locked are the folders that their owner may not write to, and the modes that they end with.
	locked []lockedFolder
}

type lockedFolder struct {
	fd         int
	was, final uint32
}

func formerMode(f lockedFolder) uint32 { return f.was }
func finalMode(f lockedFolder) uint32  { return f.final }

// Restore makes all of the steps in the tree at top, or none. They are sorted by path.
// What is in their way and may have no other copy is set aside, in a new folder in
// asideDir if it can be moved there. since is when the undone turns began.
func Restore(top *os.File, steps []Step, asideDir string, since time.Time) ([]SetAside, error) {
	r := &restoration{top: int(top.Fd())}
	r.aside = newAside(r, top.Name(), asideDir)
	defer r.aside.close()
	if err := r.makeAll(steps); err != nil {
		var stuck error
		for _, reverse := range slices.Backward(r.reverse) {
			stuck = errors.Join(stuck, reverse())
		}
		r.relock(formerMode)
		if stuck != nil {
			return r.aside.left(), fmt.Errorf("%w; and not all could be put back as it was: %w", err, stuck)
		}
		if errors.Is(err, unix.ENOSPC) {
			err = fmt.Errorf("%w; an undo needs room for a file before it removes any, so free some and try again", err)
		}
		return nil, fmt.Errorf("no file was changed, since %w", err)
	}
	r.aside.dropRestorable(steps, since)
	for _, step := range slices.Backward(steps) {
		if step.Old.IsFolder() && !step.New.Exists() {
			_ = r.remove(step.Path, step.Old)
		}
	}
	return r.aside.left(), nil
}

func (r *restoration) makeAll(steps []Step) error {
	if err := refuseLocked(r.top, steps); err != nil {
		return err
	}
	// What has to be moved back is taken first, before anything takes its place.
	for _, step := range steps {
		if step.MovedTo == "" {
			continue
		}
		if err := r.aside.take(step.MovedTo); err != nil {
			return fmt.Errorf("%s cannot be moved: %w", step.MovedTo, err)
		}
	}
	for _, step := range steps {
		if err := r.make(step); err != nil {
			return fmt.Errorf("%s cannot be restored: %w", step.Path, err)
		}
	}
	return nil
}

func (r *restoration) make(step Step) error {
	switch {
	case step.New.IsFolder():
		return r.makeFolder(step.Path, step.New.mode)
	case !step.New.Exists() && (!step.Old.IsFolder() || isGitName(path.Base(step.Path))):
		return r.aside.take(step.Path)
	case !step.New.Exists():
		return nil // the folder goes last, once it is empty
	}
	if err := r.makeParents(step.Path); err != nil {
		return err
	}
	if step.MovedTo != "" {
		return r.moveBack(step)
	}
	return r.inParent(location{r.top, step.Path}, func(dir int, name string) error { return r.makeLeaf(dir, name, step) })
}

func (r *restoration) makeLeaf(dir int, name string, step Step) (err error) {
	if step.New.kind == symlink {
		err = r.aside.take(step.Path)
		if err == nil {
			err = writeSymlink(dir, name, step.New)
		}
	} else {
		to := ownerFor(dir, name)
		err = safefile.ReplaceAt(dir, name, 0o600, func(file *os.File) error {
			if err := step.fill(file, to); err != nil {
				return err
			}
			return r.aside.take(step.Path)
		})
	}
	if err == nil {
		r.reverseByRemoving(step.Path, 0)
	}
	return err
}

func (s Step) fill(file *os.File, to owner) error {
	if s.held == "" {
		to.give(int(file.Fd()))
		return s.New.writeTo(file)
	}
	saved, err := safefile.Open(s.held)
	if err != nil {
		return err
	}
	defer saved.Close()
	return copyWhole(file, saved)
}

func (r *restoration) moveBack(step Step) error {
	from, found := r.aside.claim(step.MovedTo)
	if !found {
		return fmt.Errorf("%s has gone", step.MovedTo)
	}
	if err := r.aside.take(step.Path); err != nil {
		return err
	}
	return r.move(from, location{r.top, step.Path})
}

// makeParents makes the folders above a path that have been removed or replaced since.
func (r *restoration) makeParents(name string) error {
	parent := path.Dir(name)
	dir, err := tree.OpenBeneath(r.top, parent)
	if err == nil || parent == "." {
		_ = unix.Close(dir)
		return err
	}
	return r.makeFolder(parent, 0o755)
}

func (r *restoration) makeFolder(name string, mode uint16) error {
	dir, err := tree.OpenBeneath(r.top, name)
	if err != nil {
		dir, err = r.addFolder(name)
		if err != nil {
			return err
		}
	}
	defer unix.Close(dir)
	var stat unix.Stat_t
	if err := unix.Fstat(dir, &stat); err != nil {
		return err
	}
	r.reverse = append(r.reverse, func() error {
		return r.inFolder(location{r.top, name}, func(dir int) error { return unix.Fchmod(dir, stat.Mode) })
	})
	return r.setMode(dir, stat.Mode, uint32(mode)|stat.Mode&(unix.S_ISGID|unix.S_ISVTX))
}

// addFolder makes a folder in the place of whatever has its name, and opens it.
func (r *restoration) addFolder(name string) (fd int, err error) {
	if err := r.makeParents(name); err != nil {
		return -1, err
	}
	if err := r.aside.take(name); err != nil {
		return -1, err
	}
	err = r.inParent(location{r.top, name}, func(dir int, base string) error {
		to := ownerFor(dir, base)
		if err := unix.Mkdirat(dir, base, 0o700); err != nil {
			return err
		}
		r.reverseByRemoving(name, unix.AT_REMOVEDIR)
		fd, err = tree.OpenBeneath(dir, base)
		to.give(fd)
		return err
	})
	return fd, err
}

func (r *restoration) reverseByRemoving(name string, flags int) {
	r.reverse = append(r.reverse, func() error { return r.unlink(location{r.top, name}, flags) })
}

func (r *restoration) unlink(at location, flags int) error {
	return r.inParent(at, func(dir int, name string) error { return unix.Unlinkat(dir, name, flags) })
}

// location is a clean path below an open folder.
type location struct {
	base int
	path string
}

func (r *restoration) move(from, to location) error {
	if err := r.rename(from, to); err != nil {
		return err
	}
	r.reverse = append(r.reverse, func() error { return r.rename(to, from) })
	return nil
}

func (r *restoration) rename(from, to location) error {
	_ = r.inFolder(from, func(int) error { return nil }) // a folder that moves is written to
	return r.inParent(from, func(fromDir int, fromName string) error {
		return r.inParent(to, func(toDir int, toName string) error { return unix.Renameat(fromDir, fromName, toDir, toName) })
	})
}

func (r *restoration) inParent(at location, work func(dir int, name string) error) error {
	return r.inFolder(location{at.base, path.Dir(at.path)}, func(dir int) error { return work(dir, path.Base(at.path)) })
}

// inFolder opens a folder for work, and lets its owner write to it until relock.
func (r *restoration) inFolder(at location, work func(dir int) error) error {
	dir, err := tree.OpenBeneath(at.base, at.path)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	var stat unix.Stat_t
	if unix.Fstat(dir, &stat) == nil && stat.Mode&unix.S_IRWXU != unix.S_IRWXU {
		_ = r.setMode(dir, stat.Mode, stat.Mode) // the work tells if that was needed
	}
	return work(dir)
}

func (r *restoration) setMode(dir int, was, final uint32) error {
	if err := unix.Fchmod(dir, final|unix.S_IRWXU); err != nil || final&was&unix.S_IRWXU == unix.S_IRWXU {
		return err
	}
	kept, err := unix.FcntlInt(uintptr(dir), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		r.locked = append(r.locked, lockedFolder{kept, was, final})
	}
	return err
}

func (r *restoration) relock(mode func(lockedFolder) uint32) {
	for _, f := range r.locked {
		_ = unix.Fchmod(f.fd, mode(f))
		_ = unix.Close(f.fd)
	}
	r.locked = nil
}
