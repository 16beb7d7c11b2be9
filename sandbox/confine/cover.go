package confine

import (
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/sandbox/dotenv"
	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
)

// cover mounts what is missing of the rules, and reports whether anything was.
func (r *root) cover(rules *guard.Set) (mounted bool, err error) {
	viewed := map[string]string{}
	for _, rule := range rules.Rules {
		if rule.Absent {
			continue // no mount can keep a name free; the sweep does
		}
		did, err := r.coverOne(rule, viewed)
		// A file that has just gone, or been swapped, is seen again at the next look.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOTDIR) {
			return mounted, fmt.Errorf("guard %s: %w", rule.Path, err)
		}
		mounted = mounted || did && err == nil
	}
	return mounted, nil
}

func (r *root) coverOne(rule *guard.Rule, viewed map[string]string) (mounted bool, err error) {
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
	isOwn := unix.Mkdev(stat.Dev_major, stat.Dev_minor) == r.stageDevice
	switch {
	case rule.IsDenied():
		return r.deny(rule, target, viewed)
	case rule.Copy != "" && rule.Renewal == nil && (!isOwn || stat.Mode&unix.S_IFMT != unix.S_IFLNK),
		rule.Copy != "" && !isOwn && fs.Flags&unix.ST_RDONLY == 0:
		return true, r.coverWithCopy(rule, target)
	case rule.Copy != "":
		return false, nil
	case rule.Kind == guard.Hidden && (!isOwn || r.isOutdated(rule, stat.Ino)):
		source, err = r.standIn(rule.StandIn)
	case rule.Kind == guard.ReadOnly && fs.Flags&unix.ST_RDONLY == 0:
		source, err = clone(target, readOnly)
	case rule.Kind == guard.Pinned && !isMount && !r.isPinned(rule.Path, guard.BirthOf(&stat)):
		name := r.newName()
		err = r.pin(target, name, stat.Mode&unix.S_IFMT == unix.S_IFDIR)
		if err == nil {
			r.pinned[guard.BirthOf(&stat)] = pinning{rule.Path, name}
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

// isOutdated reports whether the file of the stage that is mounted on a dotenv file is another than its stand-in.
func (r *root) isOutdated(rule *guard.Rule, mounted uint64) bool {
	if !rule.Secret || !dotenv.IsFile(filepath.Base(rule.Path)) {
		return false
	}
	var wanted unix.Stat_t
	return unix.Fstatat(r.stage, r.standIns[rule.StandIn], &wanted, 0) != nil || wanted.Ino != mounted
}

// pinning is where a file lay when it was pinned, and the name of its view on the stage.
type pinning struct{ path, view string }

// isPinned follows a file that has moved, if its time of birth tells it from others.
func (r *root) isPinned(path string, birth guard.Birth) bool {
	was, known := r.pinned[birth]
	return known && (was.path == path || birth.Time.Sec != 0)
}

// uncover moves a folder's pin, and the mounts on these names in it, to the stage.
func (r *root) uncover(dir int, names []string) {
	for _, name := range names {
		for r.park(dir, name) {
		}
	}
	r.unpin(dir, "")
}

// pin keeps a file from being renamed or removed. The kernel refuses both for a
// mount point, whichever mount it is seen through. So the mount is made on a second
// view, out of sight: one in place would make renames across it fail with EXDEV.
func (r *root) pin(target int, name string, isDir bool) error {
	// Copies of the guards below would outlast uncover. Only where the host has a mount below must all come along.
	view, err := unix.OpenTree(target, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if errors.Is(err, unix.EINVAL) {
		view, err = clone(target, readOnly)
	}
	if err != nil {
		return err
	}
	defer unix.Close(view)
	if err := unix.MountSetattr(view, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}); err != nil {
		return err
	}
	if err := attachAt(view, r.stage, name); err != nil {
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
