package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
)

// Root owns the system's files, so no dropped capability keeps it from them, and a walk of
// /usr would take a second. But an overlay reads the folder below it with the rights of
// whoever mounted it. So the policy's Public folders are shown through overlays that a
// stranger has mounted: a user with no files and no groups.

// publicMounts gives what must lie over the Public folders' plain mounts.
func (c *Cell) publicMounts() (mounts []mount) {
	if len(c.Policy.Public) == 0 {
		return nil
	}
	policy := c.WithOwnGrants()
	stranger := restrict.NewThread()
	defer close(stranger)
	empty := c.root.newName()
	hasStranger := unix.Mkdirat(c.root.stage, empty, 0o755) == nil && unix.Fchmodat(c.root.stage, empty, 0o755, 0) == nil && stranger.Do(becomeStranger) == nil

	// Where an overlay is refused, as it is over other mounts, the folder's entries are taken one by one.
	var show func(dir string, triesLeft int)
	show = func(dir string, triesLeft int) {
		var view int
		mountView := func() (err error) { view, err = c.root.publicView(dir, stagingPoint+"/"+empty); return err }
		if hasStranger && triesLeft > 0 && !barsAGrant(&policy, dir) && stranger.Do(mountView) == nil {
			c.root.public = append(c.root.public, dir)
			mounts = append(mounts, mount{path: dir, source: func() (int, error) { return view, nil }})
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
			case err != nil || !policy.IsPublicOnly(path):
			case !sandbox.IsOpenToAll(info.Mode()):
				mounts = append(mounts, c.root.blank(path, info)...)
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

// publicView gives a detached overlay of dir. With no upper layer it needs two lower ones, so one is empty.
func (r *root) publicView(dir, empty string) (int, error) {
	lower, err := restrict.OpenExact(unix.AT_FDCWD, dir)
	if err != nil {
		return -1, err
	}
	defer unix.Close(lower)
	context, err := newContext("overlay", "ro", "userxattr", "lowerdir="+guard.FDPath(lower)+":"+empty)
	if err != nil {
		return -1, err
	}
	r.views = append(r.views, context)
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, readOnly)
}

// refreshViews has the overlays forget what they have looked up, so that they show what has been installed since.
func (r *root) refreshViews() {
	for _, context := range r.views {
		_ = unix.FsconfigSetFlag(context, "ro")
		_ = unix.FsconfigReconfigure(context)
	}
}

// barsAGrant reports whether a stranger could not get to a grant below dir.
func barsAGrant(policy *sandbox.Policy, dir string) bool {
	return slices.ContainsFunc(policy.Grants, func(g sandbox.Grant) bool {
		return !g.Implicit && g.Path != dir && sandbox.Within(g.Path, dir) && sandbox.IsClosed(filepath.Dir(g.Path), dir)
	})
}

// isShutByView reports whether an overlay keeps root from a path already.
func (c *Cell) isShutByView(path string) bool {
	return c.Policy.IsPublicOnly(path) &&
		slices.ContainsFunc(c.root.public, func(dir string) bool { return sandbox.Within(path, dir) && sandbox.IsClosed(path, dir) })
}

// blank gives the mount that shows a file or a folder as empty.
func (r *root) blank(path string, info fs.FileInfo) []mount {
	switch {
	case info.IsDir():
		return []mount{{path, func() (int, error) { return r.newFolder(0o755) }, true}}
	case info.Mode().IsRegular():
		return []mount{{path: path, source: func() (int, error) { return r.standIn("") }}}
	}
	return nil
}
