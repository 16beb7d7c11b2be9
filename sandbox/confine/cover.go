package confine

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
)

// cover mounts what is missing of the rules, and reports whether anything was.
func (r *root) cover(rules *guard.Set) (mounted bool, err error) {
	for _, rule := range rules.Rules {
		if rule.Absent {
			continue // no mount can keep a name free; the sweep does
		}
		did, err := r.coverOne(rule)
		// A file that has just gone, or been swapped, is seen again at the next look.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOTDIR) {
			return mounted, fmt.Errorf("guard %s: %w", rule.Path, err)
		}
		mounted = mounted || did && err == nil
	}
	return mounted, nil
}

func (r *root) coverOne(rule *guard.Rule) (mounted bool, err error) {
	target, err := restrict.OpenExact(unix.AT_FDCWD, rule.Path)
	if err != nil {
		return false, err
	}
	defer unix.Close(target)
	var stat unix.Statx_t
	var fs unix.Statfs_t
	if err := errors.Join(unix.Statx(target, "", unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat), unix.Fstatfs(target, &fs)); err != nil {
		return false, err
	}
	isMount := stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	var source int
	switch {
	case rule.Kind == guard.Hidden && unix.Mkdev(stat.Dev_major, stat.Dev_minor) != r.stageDevice:
		source, err = r.standIn(rule.StandIn)
	case rule.Kind == guard.ReadOnly && fs.Flags&unix.ST_RDONLY == 0:
		source, err = clone(target, readOnly)
	case rule.Kind == guard.Pinned && !isMount && r.pinned[rule.Path] != birthOf(&stat):
		if err = r.pin(target, stat.Mode&unix.S_IFMT == unix.S_IFDIR); err == nil {
			r.pinned[rule.Path] = birthOf(&stat)
		}
		return true, err
	default:
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer unix.Close(source)
	return true, attach(source, target)
}

// birth tells a file from a later one that has its inode's number.
type birth struct {
	inode uint64
	time  unix.StatxTimestamp
}

func birthOf(stat *unix.Statx_t) birth { return birth{stat.Ino, stat.Btime} }

// pin keeps a file from being renamed or removed. The kernel refuses both for a
// mount point, whichever mount it is seen through. So the mount is made on a second
// view, out of sight: one in place would make renames across it fail with EXDEV.
func (r *root) pin(target int, isDir bool) error {
	view, err := clone(target, readOnly)
	if err != nil {
		return err
	}
	defer unix.Close(view)
	if err := attachAt(view, r.stage, r.newName()); err != nil {
		return err
	}
	var lid int
	if isDir {
		lid, err = r.newFolder(0)
	} else {
		lid, err = r.standIn("")
	}
	if err != nil {
		return err
	}
	defer unix.Close(lid)
	return attach(lid, view)
}
