package checkpoint

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/sandbox/guard"
)

// Apply makes the changes of a Plan in the tree at top. It follows no symlink, and
// replaces each file in one step. It does all that it can, and reports the rest.
// A folder that still holds something else is left.
func Apply(top *os.File, changes []Change) (faults []error) {
	changes = slices.SortedFunc(slices.Values(changes), func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	attempt := func(c Change, step func(parent int, name string, c Change) error) {
		if err := inParent(top, c, step); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", c.Path, err))
		}
	}
	for _, c := range slices.Backward(changes) {
		if c.Old.kind != absent && (c.New.kind == absent || (c.Old.kind == folder) != (c.New.kind == folder)) {
			attempt(c, remove)
		}
	}
	for _, c := range changes {
		if c.New.kind != absent {
			attempt(c, create)
		}
	}
	return faults
}

func inParent(top *os.File, c Change, step func(parent int, name string, c Change) error) error {
	if why := c.Skipped(); why != "" {
		return errors.New(why)
	}
	parent, err := tree.OpenBeneath(int(top.Fd()), path.Dir(c.Path))
	if errors.Is(err, unix.ENOENT) && c.New.kind != absent && path.Dir(c.Path) != "." {
		// The user has removed the folder since.
		err = inParent(top, Change{Path: path.Dir(c.Path), New: Version{entry: entry{kind: folder, mode: 0o755}}}, create)
		if err == nil {
			parent, err = tree.OpenBeneath(int(top.Fd()), path.Dir(c.Path))
		}
	}
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	var stat unix.Stat_t
	if unix.Fstat(parent, &stat) == nil && stat.Mode&unix.S_IWUSR == 0 && unix.Fchmod(parent, stat.Mode|unix.S_IWUSR) == nil {
		defer func() { _ = unix.Fchmod(parent, stat.Mode) }()
	}
	return step(parent, path.Base(c.Path), c)
}

func remove(parent int, name string, c Change) error {
	if c.Old.kind != folder {
		return unix.Unlinkat(parent, name, 0)
	}
	if err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR); !errors.Is(err, unix.ENOTEMPTY) {
		return err
	}
	return nil
}

func create(parent int, name string, c Change) error {
	if c.New.kind == folder {
		return makeFolder(parent, name, c.New)
	}
	if c.New.kind != symlink {
		to := ownerFor(parent, name)
		return guard.Replace(parent, name, 0o600, func(file *os.File) error { return fill(file, c.New, to) })
	}
	temporary := ".nullray-" + rand.Text()
	err := writeSymlink(parent, temporary, c.New)
	if err == nil {
		err = unix.Renameat(parent, temporary, parent, name)
	}
	if err != nil {
		_ = unix.Unlinkat(parent, temporary, 0)
	}
	return err
}

// owner keeps root from taking over what it restores in another user's checkout.
type owner struct{ user, group int }

// ownerFor is the owner of what name now is, or else of its folder.
func ownerFor(parent int, name string) owner {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil && unix.Fstat(parent, &stat) != nil {
		return owner{-1, -1}
	}
	return owner{int(stat.Uid), int(stat.Gid)}
}

// give does nothing for a user who may not give files away.
func (o owner) give(fd int) { _ = unix.Fchown(fd, o.user, o.group) }

func makeFolder(parent int, name string, v Version) error {
	to := ownerFor(parent, name)
	if err := unix.Mkdirat(parent, name, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	dir, err := tree.OpenBeneath(parent, name)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	to.give(dir)
	var stat unix.Stat_t
	if err := unix.Fstat(dir, &stat); err != nil {
		return err
	}
	return unix.Fchmod(dir, uint32(v.mode)|stat.Mode&(unix.S_ISGID|unix.S_ISVTX))
}

func fill(file *os.File, v Version, to owner) error {
	to.give(int(file.Fd()))
	return errors.Join(v.copyTo(file), file.Chmod(os.FileMode(v.mode)))
}

// writeSymlink cannot give the link away: the jail changes owners only through descriptors.
func writeSymlink(parent int, name string, v Version) error {
	target, err := v.pack.read(v.content)
	if err != nil {
		return err
	}
	return unix.Symlinkat(string(target), parent, name)
}
