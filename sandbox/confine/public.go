package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/public"
	"nullray/sandbox/restrict"
)

// Root owns the system's files, so no dropped capability keeps it from them, and a walk of
// /usr would take a second. But an overlay reads the folder below it with the rights of
// whoever mounted it. So the policy's Public folders are shown through overlays that a
// stranger has mounted: a user with no files and no groups.

// hireStranger gives a stranger's thread, or nil for a user, and for root with no id to spare.
func (r *root) hireStranger() restrict.Thread {
	if os.Geteuid() != 0 {
		r.placeholdersRefuse = true
		return nil
	}
	stranger := restrict.NewThread()
	if stranger.Do(becomeStranger) != nil {
		close(stranger)
		return nil
	}
	r.placeholdersRefuse = r.shutPlaceholdersToRoot(stranger) == nil
	return stranger
}

// publicMounts gives what must lie over the Public folders' plain mounts.
func (c *Cell) publicMounts(stranger restrict.Thread, n needs) (mounts []mount) {
	policy := c.WithOwnGrants()
	// Where an overlay is refused, as it is over other mounts, the folder's entries are taken one by one.
	var show func(dir string, triesLeft int)
	show = func(dir string, triesLeft int) {
		var view int
		mountView := func() (err error) { view, err = c.root.viewOf(dir); return err }
		if stranger != nil && triesLeft > 0 && !barsAGrant(&policy, dir) && stranger.Do(mountView) == nil {
			c.root.public = append(c.root.public, dir)
			mounts = append(mounts, ready(dir, view, other))
			return
		}
		if dir == "/etc" {
			triesLeft = 0 // its walk is quicker than a mount for each of its folders
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			info, err := entry.Info()
			switch {
			case err != nil || !public.IsOnly(&policy, path):
			case !public.IsOpenToAll(info.Mode()):
				mounts = append(mounts, c.root.shut(path, n)...)
			case info.IsDir():
				show(path, triesLeft-1)
			}
		}
	}
	for _, dir := range c.Policy.Public {
		show(dir, 4)
	}
	return mounts
}

// becomeStranger changes the calling thread alone. It keeps the right to mount, and loses those over files.
func becomeStranger() error {
	last := func(file string) int {
		ids := restrict.IdentityMap(file)
		if len(ids) == 0 {
			return 0
		}
		return ids[len(ids)-1].ContainerID + ids[len(ids)-1].Size - 1
	}
	user, group := last("uid_map"), last("gid_map")
	if groups, _ := unix.Getgroups(); len(groups) > 0 {
		if _, _, errno := unix.RawSyscall(unix.SYS_SETGROUPS, 0, 0, 0); errno != 0 {
			return errno
		}
	}
	_, _ = unix.Setfsgid(group), unix.Setfsuid(user)
	// These calls report no failure, but each gives the id that was in force.
	nowGroup, _ := unix.SetfsgidRetGid(group)
	nowUser, _ := unix.SetfsuidRetUid(user)
	if user == 0 || group == 0 || nowUser != user || nowGroup != group {
		return errors.New("there is no id to spare")
	}
	return nil
}

// barsAGrant reports whether a stranger could not get to a grant below dir.
func barsAGrant(policy *sandbox.Policy, dir string) bool {
	return slices.ContainsFunc(policy.Grants, func(g sandbox.Grant) bool {
		return !g.Implicit && g.Path != dir && sandbox.Within(g.Path, dir) && public.IsClosed(filepath.Dir(g.Path), dir)
	})
}

// isShutByView reports whether an overlay keeps root from a path already.
func (c *Cell) isShutByView(path string) bool {
	return public.IsOnly(&c.Policy, path) &&
		slices.ContainsFunc(c.root.public, func(dir string) bool { return sandbox.Within(path, dir) && public.IsClosed(path, dir) })
}
