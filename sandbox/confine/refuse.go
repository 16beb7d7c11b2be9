package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/restrict"
)

// Landlock cannot refuse a path below one that it grants, such as /tmp. There a mount refuses it, the first of these that can be had:
//   - A blind view is an overlay whose mounter may open nothing. All in it can be looked up, but
//     not opened, and a socket in it leads nowhere. It cannot span other mounts.
//   - A sketch is a folder that cannot be listed, with a placeholder for each entry that it had at the start.
//   - A placeholder is an empty file or folder that nobody may open or enter.

// needs are the paths that a command must get to.
type needs struct {
	// mounted get a mount of their own, and shown do not.
	mounted, shown []string
}

func (c *Cell) needs(open []mount) needs {
	n := needs{mounted: []string{"/dev", "/proc"}}
	for _, m := range open {
		n.mounted = append(n.mounted, m.path)
	}
	for _, link := range c.Policy.Links {
		n.shown = append(n.shown, link.Path)
	}
	if home, _, err := sandbox.Resolve(c.Policy.UserHome); err == nil {
		n.shown = append(n.shown, home)
	}
	return n
}

// namesIn gives the entries of a folder that are needed, or lead to what is.
func (n needs) namesIn(dir string) (names []string) {
	for _, path := range slices.Concat(n.mounted, n.shown) {
		if path != dir && sandbox.Within(path, dir) {
			name, _, _ := strings.Cut(strings.TrimPrefix(path[len(dir):], "/"), "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (n needs) leadsOn(dir string) bool { return len(n.namesIn(dir)) > 0 }

// becomeBlind is for the thread that mounts blind views.
func (c *Cell) becomeBlind() error {
	rules := restrict.NewRuleset(c.ABI, ll.AccessFSReadFile|ll.AccessFSReadDir|ll.AccessFSExecute, 0, 0)
	defer rules.Close()
	return rules.OnThread()
}

// refuse gives the mounts that show a path of the host's, and open nothing of it.
func (r *root) refuse(path string, n needs) []mount {
	if view, err := r.blindView(path); err == nil {
		return []mount{view}
	}
	if isFolder(r.onHost(path)) {
		return r.sketchOf(path, n)
	}
	return r.placeholder(path)
}

// shut is refuse for what is kept from a grant. It shows no more than the way to the needs in it.
func (r *root) shut(path string, n needs) []mount {
	if n.leadsOn(path) {
		return r.refuse(path, n)
	}
	return r.placeholder(path)
}

func (r *root) blindView(dir string) (mount, error) {
	if !isFolder(r.onHost(dir)) || refusesOverlays(r.onHost(dir)) {
		return mount{}, errNoOverlay
	}
	view, err := r.blindViewOf(r.onHost(dir))
	return ready(dir, view, refusals), err
}

// refusesOverlays spares an attempt, since each that fails leaves an error in the kernel's log.
func refusesOverlays(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && (stat.Type == unix.SYSFS_MAGIC || stat.Type == unix.PROC_SUPER_MAGIC)
}

// blindViewOf gives a detached mount.
func (r *root) blindViewOf(dir string) (view int, err error) {
	err = r.blind.Do(func() (err error) { view, err = r.viewOf(dir); return err })
	if err != nil {
		return -1, err
	}
	// This thread may open anything, so only the view itself can refuse. Without Landlock it does not.
	opened, err := unix.Openat(view, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if !errors.Is(err, unix.EACCES) {
		return -1, errors.Join(errNoOverlay, unix.Close(opened), unix.Close(view))
	}
	return view, nil
}

// The stage's folder of placeholders, and the mount by which they are shown to root.
const (
	placeholders        = "placeholders"
	placeholdersForRoot = "placeholders-for-root"
)

// shutPlaceholdersToRoot takes a stranger's view of them, since root ignores modes.
func (r *root) shutPlaceholdersToRoot(stranger restrict.Thread) error {
	var view int
	err := stranger.Do(func() (err error) { view, err = r.viewOf(r.onStage(placeholders)); return err })
	if err != nil {
		return err
	}
	defer unix.Close(view)
	return attachAt(view, r.stage, placeholdersForRoot)
}

func (r *root) showPlaceholder(path, name string, shows showing) mount {
	folder := placeholders
	if os.Geteuid() == 0 && r.placeholdersRefuse {
		folder = placeholdersForRoot
	}
	return mount{path: path, shows: shows, source: func() (int, error) { return cloneAt(r.stage, filepath.Join(folder, name), readOnly) }}
}

// placeholder gives none for a symlink, or a path that is not there.
func (r *root) placeholder(path string) []mount {
	info, err := os.Lstat(r.onHost(path))
	if err != nil || info.Mode().Type() == fs.ModeSymlink {
		return nil
	}
	return []mount{r.newPlaceholder(path, info.IsDir())}
}

func (r *root) newPlaceholder(path string, isDir bool) mount {
	name := r.newName()
	if err := r.makePlaceholder(filepath.Join(placeholders, name), isDir); err != nil {
		return mount{path: path, source: func() (int, error) { return -1, err }}
	}
	return r.showPlaceholder(path, name, oneRefusal)
}

func (r *root) makePlaceholder(at string, isDir bool) error {
	if isDir {
		return unix.Mkdirat(r.stage, at, 0)
	}
	return unix.Mknodat(r.stage, at, unix.S_IFREG, 0)
}

// sketchOf gives the mount of a folder's sketch, and those of the blind views in it.
func (r *root) sketchOf(dir string, n needs) []mount {
	name := r.newName()
	views, err := r.sketch(filepath.Join(placeholders, name), dir, n)
	if err != nil {
		return []mount{{path: dir, source: func() (int, error) { return -1, err }}}
	}
	return append([]mount{r.showPlaceholder(dir, name, refusals)}, views...)
}

// sketch draws dir at a path on the stage. Only the folders that lead to a need are drawn in turn.
func (r *root) sketch(at, dir string, n needs) (views []mount, err error) {
	if err := r.makeFolder(at, 0o111); err != nil {
		return nil, err
	}
	needed := n.namesIn(dir)
	for name, kind := range r.entriesOf(dir, needed) {
		path, at := filepath.Join(dir, name), filepath.Join(at, name)
		switch {
		case ownLink(path) != "":
			err = unix.Symlinkat(ownLink(path), r.stage, at)
		case slices.Contains(n.mounted, path):
			err = r.makePlaceholder(at, kind == fs.ModeDir || kind == fs.ModeSymlink)
		case kind == fs.ModeSymlink:
			if target, gone := os.Readlink(r.onHost(path)); gone == nil {
				err = unix.Symlinkat(target, r.stage, at)
			}
		case kind == fs.ModeDir && slices.Contains(needed, name):
			var below []mount
			below, err = r.sketchOrView(at, path, n)
			views = append(views, below...)
		default:
			err = r.makePlaceholder(at, kind == fs.ModeDir)
		}
		if err != nil {
			return nil, err
		}
	}
	return views, nil
}

func (r *root) sketchOrView(at, dir string, n needs) ([]mount, error) {
	if view, err := r.blindView(dir); err == nil {
		return []mount{view}, r.makePlaceholder(at, true)
	}
	return r.sketch(at, dir, n)
}

// entriesOf gives the type of each entry of a host's folder. A needed one that is not there counts as a folder.
func (r *root) entriesOf(dir string, needed []string) map[string]fs.FileMode {
	kinds := map[string]fs.FileMode{}
	if r.placeholdersRefuse {
		entries, _ := os.ReadDir(r.onHost(dir))
		for _, entry := range entries {
			kinds[entry.Name()] = entry.Type()
		}
	}
	if dir == "/dev" {
		needed = slices.Concat(needed, []string{"ptmx", "fd", "stdin", "stdout", "stderr"})
	}
	for _, name := range needed {
		if _, listed := kinds[name]; listed {
			continue
		}
		kinds[name] = fs.ModeDir
		if info, err := os.Lstat(r.onHost(filepath.Join(dir, name))); err == nil {
			kinds[name] = info.Mode().Type()
		}
	}
	return kinds
}

// ownLink gives the target of a symlink that every cell has, or "".
func ownLink(path string) string {
	switch path {
	case "/dev/ptmx":
		return "pts/ptmx"
	case "/dev/fd":
		return "/proc/self/fd"
	case "/dev/stdin":
		return "fd/0"
	case "/dev/stdout":
		return "fd/1"
	case "/dev/stderr":
		return "fd/2"
	}
	return ""
}
