package checkpoint

import (
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/phrase"
	"nullray/agent/internal/tree"
	"nullray/sandbox"
)

// AsideInTree takes what an undo cannot move to another file system.
const AsideInTree = ".nullray/set-aside"

// SetAside says where an undo has put something that was in its way.
type SetAside struct {
	Path string `msgpack:"path"`
	Now  string `msgpack:"now"`
}

// aside takes everything out of a restoration's way, by renaming it.
type aside struct {
	r    *restoration
	name string // of this undo's folders
	// shelves are the folders that things go to, under their own paths, best first.
	shelves []location
	dirs    map[int]string // the paths of their bases
	taken   map[string]location
	made    []location // folders, outermost first
}

func newAside(r *restoration, treeDir, asideDir string) *aside {
	a := &aside{r: r, name: phrase.DatedName(), dirs: map[int]string{r.top: treeDir}, taken: map[string]location{}}
	_ = os.MkdirAll(asideDir, 0o700)
	if dir, err := unix.Open(asideDir, unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		a.dirs[dir] = asideDir
		a.shelves = []location{{dir, a.name}}
	}
	a.shelves = append(a.shelves, location{r.top, path.Join(AsideInTree, a.name)})
	return a
}

// take moves whatever has this name out of the way. A nil aside leaves it there.
func (a *aside) take(name string) error {
	if a == nil || !isThere(location{a.r.top, name}) {
		return nil
	}
	var err error
	for _, shelf := range a.shelves {
		to := location{shelf.base, path.Join(shelf.path, name)}
		err = a.makeFolders(location{to.base, path.Dir(to.path)})
		if err == nil {
			err = a.move(name, to)
		}
		if err == nil {
			return nil
		}
	}
	if sandbox.IsSecret(name) {
		return err // under another name, commands could read it
	}
	// It is on a file system of its own, or a folder that only its neighbours' names can change.
	return a.move(name, location{a.r.top, name + ".set-aside-" + a.name})
}

func (a *aside) move(name string, to location) error {
	if isThere(to) {
		return unix.EEXIST
	}
	err := a.r.move(location{a.r.top, name}, to)
	if err == nil {
		a.taken[name] = to
	}
	return err
}

func isThere(at location) bool {
	dir, err := tree.OpenBeneath(at.base, path.Dir(at.path))
	if err != nil {
		return false
	}
	defer unix.Close(dir)
	return !errors.Is(unix.Fstatat(dir, path.Base(at.path), new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW), unix.ENOENT)
}

func (a *aside) makeFolders(at location) error {
	if at.path == "." || isThere(at) {
		return nil
	}
	if err := a.makeFolders(location{at.base, path.Dir(at.path)}); err != nil {
		return err
	}
	err := a.r.inParent(at, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o755) })
	if err == nil {
		a.made = append(a.made, at)
	}
	return err
}

// claim gives where something was taken to, and leaves it to the caller.
func (a *aside) claim(name string) (location, bool) {
	at, found := a.taken[name]
	delete(a.taken, name)
	return at, found
}

// find gives where a path of the tree went, by itself or with a folder above it.
func (a *aside) find(name string) (location, bool) {
	for above := name; above != "."; above = path.Dir(above) {
		if at, found := a.taken[above]; found {
			return location{at.base, at.path + name[len(above):]}, true
		}
	}
	return location{}, false
}

// dropRestorable deletes what the undone turns made, and the store holds as it is.
func (a *aside) dropRestorable(steps []Step, since time.Time) {
	restored := sync.OnceValue(func() map[sum]bool {
		sums := map[sum]bool{}
		for _, step := range steps {
			sums[step.New.digest()] = true
		}
		return sums
	})
	for _, step := range slices.Backward(steps) {
		at, found := a.find(step.Path)
		if !found || step.theirs {
			continue
		}
		_ = a.r.inParent(at, func(dir int, name string) error {
			switch {
			case step.Old.IsFolder():
				return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
			case isExpendable(dir, name, step.Old, since, restored):
				return unix.Unlinkat(dir, name, 0)
			}
			return nil
		})
	}
}

func isExpendable(dir int, name string, stored Version, since time.Time, restored func() map[sum]bool) bool {
	if stored.kind == symlink {
		target, err := sandbox.ReadLinkAt(dir, name)
		return err == nil && sumOf([]byte(target)) == stored.content.sum
	}
	var stat unix.Stat_t
	if stored.kind == special {
		err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		return err == nil && (stat.Mode&unix.S_IFMT == unix.S_IFIFO || stat.Mode&unix.S_IFMT == unix.S_IFSOCK)
	}
	file, err := tree.OpenFile(dir, name, &stat)
	if err != nil {
		return false
	}
	defer file.Close()
	// Content that is older than the turns, and goes back nowhere, was moved here from
	// where no snapshot looks. The store's copy would expire.
	movedIn := time.Unix(stat.Mtim.Unix()).Before(since) && !restored()[stored.digest()]
	if stored.kind != regular || movedIn {
		return false
	}
	hash := sha256.New()
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	_, err = io.CopyBuffer(hash, file, buffer[:])
	return err == nil && sum(hash.Sum(nil)) == stored.digest()
}

// left lists what is still set aside.
func (a *aside) left() (kept []SetAside) {
	for _, name := range slices.Sorted(maps.Keys(a.taken)) {
		if at := a.taken[name]; isThere(at) {
			kept = append(kept, SetAside{name, filepath.Join(a.dirs[at.base], at.path)})
		}
	}
	return kept
}

// close removes the folders that stayed empty, and hides the rest from git.
func (a *aside) close() {
	for _, at := range slices.Backward(a.made) {
		_ = a.r.unlink(at, unix.AT_REMOVEDIR)
	}
	_ = a.r.inFolder(location{a.r.top, AsideInTree}, func(dir int) error {
		fd, err := unix.Openat(dir, ".gitignore", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
		if err == nil {
			_, _ = unix.Write(fd, []byte("*\n"))
			err = unix.Close(fd)
		}
		return err
	})
	a.r.relock(finalMode)
	for base := range a.dirs {
		if base != a.r.top {
			_ = unix.Close(base)
		}
	}
}
