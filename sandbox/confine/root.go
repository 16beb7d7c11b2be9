package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
)

const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
	// A device on a read-only mount can be written, but its mode and owner cannot.
	device = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

// stagingPoint is where the root is built. It is on every host, and no mount's source lies in it.
const stagingPoint = "/proc/fs"

// root is a cell's private root, which holds only what is granted.
type root struct {
	// stage is one tmpfs that backs all the cell's own folders and stand-ins. Commands
	// see only parts of it: its own mount lies hidden under /proc.
	stage       int
	stageDevice uint64
	made        int
	// skeletons are the folders under /tmp that only lead to grants.
	skeletons []string
	standIns  map[string]string
	pinned    map[guard.Birth]pinning
	// public are the folders that overlays show, and views their file system contexts.
	public []string
	views  []int
}

// mount is one entry of the root. source gives a detached mount.
type mount struct {
	path   string
	source func() (int, error)
	// sealed is writable while mount points are made in it, and read-only after.
	sealed bool
}

func (c *Cell) buildRoot() error {
	// The sources are found in the host's tree, which stays the root until the pivot.
	stage, err := newMount("tmpfs", writable, "mode=0755", "size="+strconv.FormatInt(c.Policy.Limits.Memory, 10))
	if err == nil {
		err = unix.MoveMount(stage, "", unix.AT_FDCWD, stagingPoint, unix.MOVE_MOUNT_F_EMPTY_PATH)
	}
	var stat unix.Stat_t
	if err = errors.Join(err, unix.Fstat(stage, &stat), unix.Mkdirat(stage, "root", 0o755)); err != nil {
		return fmt.Errorf("mount a tmpfs: %w", err)
	}
	r := &root{stage: stage, stageDevice: stat.Dev, standIns: map[string]string{}, pinned: map[guard.Birth]pinning{}}
	c.root = r
	top, sealed, err := r.mountAll(c.mounts())
	if err != nil {
		return err
	}
	defer unix.Close(top)
	for _, link := range slices.Concat(c.Policy.Links, deviceLinks()) {
		if parent, err := openFolder(top, filepath.Dir(link.Path)); err == nil {
			_ = unix.Symlinkat(link.Target, parent, filepath.Base(link.Path))
			_ = unix.Close(parent)
		}
	}
	err = r.mountProc(top)
	for _, fd := range sealed {
		err = errors.Join(err, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}), unix.Close(fd))
	}
	if err != nil {
		return err
	}
	_ = unix.Close(stage)
	if err := errors.Join(unix.Fchdir(top), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("pivot_root: %w; set NULLRAY_SANDBOX_NAMESPACES=0", err)
	}
	// The old root lies over the new one now.
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

func deviceLinks() []sandbox.Link {
	return []sandbox.Link{{Path: "/dev/ptmx", Target: "pts/ptmx"}, {Path: "/dev/fd", Target: "/proc/self/fd"},
		{Path: "/dev/stdin", Target: "fd/0"}, {Path: "/dev/stdout", Target: "fd/1"}, {Path: "/dev/stderr", Target: "fd/2"}}
}

// mounts lists the root's entries, each after those that it lies in.
func (c *Cell) mounts() []mount {
	r := c.root
	own := func(path string, mode uint32, sealed bool) mount {
		return mount{path, func() (int, error) { return r.newFolder(mode) }, sealed}
	}
	bind := func(path string, attributes uint64) mount {
		return mount{path: path, source: func() (int, error) { return clonePath(path, attributes) }}
	}
	all := []mount{own("/", 0o755, true), own("/dev", 0o755, true), own(restrict.OwnMount, 0o755, false),
		own("/tmp", 0o1777, false), own("/var/tmp", 0o1777, false), own("/dev/shm", 0o1777, false),
		{path: "/dev/pts", source: func() (int, error) {
			return newMount("devpts", unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC, "ptmxmode=0666", "mode=0600")
		}}}
	if c.KeepsHome() {
		all = append(all, bind(c.Home(), writable))
	} else {
		all = append(all, own(c.Home(), 0o700, false))
	}
	for _, grant := range c.Policy.Grants {
		switch {
		case grant.Access == sandbox.Device:
			all = append(all, bind(grant.Path, device))
		case grant.Access == sandbox.Write:
			all = append(all, bind(grant.Path, writable))
		case grant.Implicit && c.Policy.IsPublicOnly(grant.Path) && !slices.Contains(c.Policy.Public, grant.Path):
			// The folder that holds it shows it.
		case !c.Policy.Writable(grant.Path) && !sandbox.Within(grant.Path, "/proc"):
			all = append(all, bind(grant.Path, readOnly))
		}
	}
	all = slices.Concat(all, c.publicMounts(), c.overlays())
	for _, denial := range c.Policy.Denials {
		if !slices.ContainsFunc(c.Policy.Grants, denial.Cuts) || c.isShutByView(denial.Path) {
			continue
		}
		if info, err := os.Lstat(denial.Path); err == nil {
			all = append(all, r.blank(denial.Path, info)...)
		}
	}
	// A write beside a workspace under /tmp should fail, as it does anywhere else.
	for _, m := range all {
		for _, temp := range [...]string{"/tmp/", "/var/tmp/"} {
			below, inTemp := strings.CutPrefix(m.path, temp)
			if name, _, deeper := strings.Cut(below, "/"); inTemp && deeper && !c.Policy.Allows(temp+name, sandbox.Read) && !slices.Contains(r.skeletons, temp+name) {
				r.skeletons = append(r.skeletons, temp+name)
				all = append(all, own(temp+name, 0o755, true))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b mount) int { return cmp.Compare(a.path, b.path) })
	return all
}

func (r *root) mountAll(mounts []mount) (top int, sealed []int, err error) {
	top = -1
	// Sorted entries come folder by folder, so the last one's folder is kept open.
	folder, folderPath := -1, ""
	defer func() { _ = unix.Close(folder) }()
	for _, m := range mounts {
		source, err := m.source()
		if errors.Is(err, unix.ENOENT) || errors.Is(err, errNoOverlay) {
			continue // it has gone since the policy was made, which grants less
		}
		if err == nil && m.path == "/" {
			err = unix.MoveMount(source, "", r.stage, "root", unix.MOVE_MOUNT_F_EMPTY_PATH)
			top, _ = unix.FcntlInt(uintptr(source), unix.F_DUPFD_CLOEXEC, 0)
		} else if err == nil {
			if dir := filepath.Dir(m.path); dir != folderPath {
				_ = unix.Close(folder)
				folder, err = openFolder(top, dir)
				folderPath = dir
			}
			if err == nil {
				err = attachAt(source, folder, filepath.Base(m.path))
			}
		}
		if err != nil {
			return -1, nil, fmt.Errorf("mount %s: %w", m.path, err)
		}
		if m.sealed {
			sealed = append(sealed, source)
		} else {
			_ = unix.Close(source)
		}
	}
	return top, sealed, nil
}

// mountProc mounts /proc over the stage's second mount, which only a descriptor then reaches.
func (r *root) mountProc(top int) error {
	hidden, err := unix.OpenTree(r.stage, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err == nil {
		err = attachAt(hidden, top, "proc")
	}
	if err != nil {
		return fmt.Errorf("mount the stage: %w", err)
	}
	r.stage = hidden
	// Read-only, since root could otherwise write the host's sysctls.
	proc, err := newMount("proc", readOnly|unix.MOUNT_ATTR_NOEXEC)
	if err == nil {
		defer unix.Close(proc)
		err = attachAt(proc, top, "proc")
	}
	if err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
}
