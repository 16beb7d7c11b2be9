package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/layer"
	"nullray/sandbox/restrict"
)

// errNoOverlay leaves a cache read-only, to be linked into the home instead.
var errNoOverlay = errors.New("no overlay")

// overlays are the mounts that give tools, at the usual paths, what they must not have of the user's own.
func (c *Cell) overlays() []mount {
	caches := c.cacheOverlays()
	return append(caches, c.settingsOverlays(caches)...)
}

// settingsOverlays lays the copies of the user's settings over the originals that tools would open.
func (c *Cell) settingsOverlays(caches []mount) (mounts []mount) {
	for _, settings := range c.Policy.Settings {
		if settings.Original == "" || c.Policy.Allows(settings.Original, sandbox.Read) {
			continue
		}
		// A dotfile manager's link is not there in a folder that is the cell's own.
		path, _, err := sandbox.Resolve(settings.Original)
		dir, _, _ := sandbox.Resolve(filepath.Dir(settings.Original))
		if slices.ContainsFunc(caches, func(m mount) bool { return m.path == dir }) {
			path = filepath.Join(dir, filepath.Base(settings.Original))
		} else if err != nil || len(settings.Markers) == 0 || c.Policy.Allows(path, sandbox.Read) {
			continue
		}
		mounts = append(mounts, mount{path: path, source: func() (int, error) {
			fd, err := c.root.standIn(settings.Text)
			if err == nil {
				c.overlayGrants = append(c.overlayGrants, sandbox.Grant{Path: path, Access: sandbox.Read})
			}
			return fd, err
		}})
	}
	return mounts
}

// cacheOverlays shows the caches that the project uses, with all writes going to the project's layer.
func (c *Cell) cacheOverlays() (mounts []mount) {
	var slot string
	for _, cache := range c.Policy.Caches {
		if !c.KeepsHome() || c.Policy.Writable(cache.Host) || !cache.Recorded && !c.watcher.Uses(cache.Markers) {
			continue
		}
		if slot == "" {
			slot = takeSlot(c.Policy.Layer, c.Policy.Writable(c.Policy.Workspace))
			if slot == "" {
				return nil
			}
		}
		opened := cache.Host
		if cache.Named != cache.Host && !cache.Recorded {
			// The tool keeps its locks beside the cache, so that folder is one of the cell's own.
			if c.Policy.Allows(cache.Named, sandbox.Read) || filepath.Base(cache.Host) != filepath.Base(cache.Home) || sandbox.Within(c.Policy.Workspace, cache.Named) {
				cache.Named, cache.Variable = cache.Host, ""
			} else {
				opened = cache.Named
				mounts = append(mounts, mount{path: cache.Named, source: func() (int, error) { return c.root.newFolder(0o755) }})
			}
		}
		mounts = append(mounts, mount{path: cache.Host, source: func() (int, error) {
			fd, err := overlay(cache, filepath.Join(slot, cache.Name))
			if err != nil {
				return -1, errNoOverlay
			}
			c.overlaid = append(c.overlaid, cache)
			c.overlayGrants = append(c.overlayGrants, sandbox.Grant{Path: opened, Access: sandbox.Write})
			return fd, nil
		}})
	}
	return mounts
}

// takeSlot locks, for this process's life, a folder of upper layers: two overlays
// must not share one. Read-only cells leave the first, and warmest, to those that build.
func takeSlot(project string, builds bool) string {
	const slots = 64
	for n := range slots {
		if !builds {
			n = slots - 1 - n
		}
		name, err := slotName(n)
		if err != nil {
			break
		}
		dir := filepath.Join(project, name)
		_ = os.Mkdir(dir, 0o700)
		fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			break
		}
		if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil {
			return dir
		}
		_ = unix.Close(fd)
	}
	return ""
}

func overlay(cache sandbox.Cache, dir string) (int, error) {
	upper, work := filepath.Join(dir, "files"), filepath.Join(dir, "work")
	// "volatile" spares a sync of the whole disk at each exit, and leaves this marker.
	// It may be removed while the host has not crashed, which the slot's name vouches for.
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o700), os.RemoveAll(filepath.Join(work, "work/incompat"))); err != nil {
		return -1, err
	}
	dropOldIndexes(cache, upper)
	options := []string{"userxattr", "volatile"}
	for _, part := range [...][2]string{{"lowerdir", cache.Host}, {"upperdir", upper}, {"workdir", work}} {
		// By descriptor, since commas and colons mean something in these options.
		fd, err := restrict.OpenExact(unix.AT_FDCWD, part[1])
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		options = append(options, part[0]+"="+guard.FDPath(fd))
	}
	fd, err := newMount("overlay", writable, options...)
	// The kernel gives these no permissions, which would defeat the user's rm -rf.
	for _, folder := range [...]string{"work", "work/incompat", "work/incompat/volatile"} {
		_ = os.Chmod(filepath.Join(work, folder), 0o700)
	}
	return fd, err
}

// slotName names a folder for one cell's overlays. Those are never synced, so after a
// crash their files may be wrong: each boot has slots of its own, and the others are pruned.
func slotName(n int) (string, error) {
	if layer.BootID() == "" {
		return "", errors.New("this boot cannot be told from the last")
	}
	return "upper-" + strconv.Itoa(n) + "-" + layer.BootID(), nil
}
