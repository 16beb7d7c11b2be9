// Package links keeps a write through a hard link from changing a file outside the
// grants. The kernel judges paths, and does not say where a file's other names are.
// So the names inside are counted: a file that has more is shared with the outside,
// and is replaced by a private copy before it changes.
package links

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
)

// Census counts the names that files have below some roots.
type Census struct {
	roots  []string
	counts func(guard.Object) bool

	mu      sync.Mutex
	folders map[guard.ID]*folder
	// names has only the files that had several links when they were read.
	names map[guard.ID]uint64
	// blind is set if a folder that commands could get into was not read.
	blind bool
	began time.Time // of the last pass

	survey
}

// NewCensus reads nothing yet. counts says whether a file or folder is one that commands may change.
func NewCensus(roots []string, counts func(guard.Object) bool) *Census {
	c := &Census{counts: counts}
	for _, root := range slices.Sorted(slices.Values(roots)) {
		if !slices.ContainsFunc(c.roots, func(above string) bool { return sandbox.Within(root, above) }) {
			c.roots = append(c.roots, root)
		}
	}
	return c
}

// Shared reports whether a file has a name that the census does not count. Nothing
// may be renamed or linked meanwhile, or one name could be counted twice.
func (c *Census) Shared(file *unix.Stat_t) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	short := func() bool { return c.names[guard.IDOf(file)] < linksOf(file) }
	// Gaining or losing a name sets a file's ctime.
	if short() && settledBy(file.Ctim, c.began) {
		return true
	}
	c.pass(false, func() {})
	return short()
}

// Holds reports whether a file has any name that the census counts.
func (c *Census) Holds(file *unix.Stat_t) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pass(false, func() {})
	for _, f := range c.folders {
		if slices.Contains(f.files, guard.IDOf(file)) {
			return true
		}
	}
	return false
}

// settledBy is false if a change at that moment could still have got the same timestamp.
func settledBy(changed unix.Timespec, moment time.Time) bool {
	return moment.Sub(time.Unix(changed.Unix())) > 20*time.Millisecond
}

type folder struct {
	path    string
	changed unix.Timespec // zero if it must be read again
	files   []guard.ID
	linked  []linkedFile
	below   []string
}

type linkedFile struct {
	name  string
	id    guard.ID
	links uint64
}

// walk is one pass over the roots. It goes by descriptor, so no symlink leads it outside.
type walk struct {
	*Census
	earlier map[guard.ID]*folder
	all     bool
	step    func()
	moved   bool
}

// pass reads the folders that have changed, or all. It calls step for each name that it
// looks at, and reports whether every folder was where the last pass had found it.
func (c *Census) pass(all bool, step func()) (steady bool) {
	w := &walk{Census: c, earlier: c.folders, all: all, step: step}
	c.folders, c.blind, c.began = make(map[guard.ID]*folder, len(w.earlier)), false, time.Now()
	top := &folder{}
	c.folders[guard.ID{}] = top
	w.sort(unix.AT_FDCWD, top, c.roots)
	for _, root := range top.below {
		w.visit(unix.AT_FDCWD, root, root)
	}
	c.countNames()
	return !w.moved && len(c.folders) == len(w.earlier)
}

func (w *walk) visit(parent int, name, path string) {
	w.step()
	var stat unix.Stat_t
	// Most folders hold no other, and need not be opened to be found unchanged.
	if !w.all && unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		if f := w.earlier[guard.IDOf(&stat)]; f != nil && f.path == path && f.changed == stat.Ctim && len(f.below) == 0 {
			w.folders[guard.IDOf(&stat)] = f
			return
		}
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		w.blind = w.blind || mayBeEntered(parent, name)
		return
	}
	defer unix.Close(fd)
	if unix.Fstat(fd, &stat) != nil {
		w.blind = true
		return
	}
	id := guard.IDOf(&stat)
	if w.folders[id] != nil {
		return // it is mounted twice
	}
	f := w.earlier[id]
	isKnown := f != nil && f.path == path
	w.moved = w.moved || !isKnown
	if w.all || !isKnown || f.changed != stat.Ctim {
		f = w.read(fd, path, stat.Ctim)
	}
	w.folders[id] = f
	for _, name := range f.below {
		w.visit(fd, name, filepath.Join(path, name))
	}
}

// mayBeEntered is false for a folder that has gone, or that another user keeps shut.
func mayBeEntered(parent int, name string) bool {
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return !errors.Is(err, unix.ENOENT)
	}
	return int(stat.Uid) == os.Geteuid() || unix.Faccessat(parent, name, unix.X_OK, 0) == nil
}

func (w *walk) read(fd int, path string, changed unix.Timespec) *folder {
	names, err := namesIn(fd)
	f := &folder{path: path}
	if complete := w.sort(fd, f, names); err != nil || !complete {
		w.blind = true
	} else if settledBy(changed, w.began) {
		f.changed = changed
	}
	return f
}

func namesIn(fd int) (names []string, err error) {
	var buffer [8 << 10]byte
	for {
		n, err := unix.ReadDirent(fd, buffer[:])
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// sort enters each name in f as a file or a folder.
func (w *walk) sort(fd int, f *folder, names []string) (complete bool) {
	complete = true
	for _, name := range names {
		w.step()
		entry := guard.Object{Path: filepath.Join(f.path, name)}
		err := unix.Fstatat(fd, name, &entry.Stat, unix.AT_SYMLINK_NOFOLLOW)
		switch {
		case err != nil:
			complete = complete && errors.Is(err, unix.ENOENT)
		case !w.counts(entry):
		case entry.Is(unix.S_IFDIR):
			f.below = append(f.below, name)
		default:
			id := guard.IDOf(&entry.Stat)
			f.files = append(f.files, id)
			if entry.Stat.Nlink > 1 {
				f.linked = append(f.linked, linkedFile{name, id, linksOf(&entry.Stat)})
			}
		}
	}
	return complete
}

func linksOf(stat *unix.Stat_t) uint64 { return uint64(stat.Nlink) } //nolint:unconvert // it is 32 bits on arm64

// countNames looks at every file: a new link leaves the folder of the first name as it was.
func (c *Census) countNames() {
	c.names = map[guard.ID]uint64{}
	for _, f := range c.folders {
		for _, file := range f.linked {
			c.names[file.id] = 0
		}
	}
	if len(c.names) == 0 {
		return
	}
	for _, f := range c.folders {
		for _, id := range f.files {
			if count, linked := c.names[id]; linked {
				c.names[id] = count + 1
			}
		}
	}
}
