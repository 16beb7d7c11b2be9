package confine

import (
	"errors"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
)

// site is what the guards need for their copies of git's files.
func (c *Cell) site() guard.Site {
	switch c.Method {
	case sandbox.Namespaces:
		return guard.Site{Own: c.OwnDir(), Mounts: guardMounts{c}}
	case sandbox.Mediator:
		return guard.Site{Own: c.OwnDir(), Mediated: true}
	}
	return guard.Site{}
}

// guardMounts is the guard.Mounts of a cell with namespaces.
type guardMounts struct{ *Cell }

// Beneath runs on the mounting thread: the view is joined to no grant, so Landlock would refuse it.
func (g guardMounts) Beneath(dir int, work func(dir int) error) error {
	return g.mounting.Do(func() error {
		view, err := unix.OpenTree(dir, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
		if err != nil {
			return err
		}
		defer unix.Close(view)
		return work(view)
	})
}

func (g guardMounts) Lift(dir int, name string) {
	_ = g.mounting.Do(func() error {
		for g.root.park(dir, name) {
		}
		g.root.unpin(dir, name)
		return nil
	})
}

// copyOf gives the mount that shows the cell's copy. Git renames a lock file over a config, which no mount allows,
// but it follows a symlink first.
func (r *root) copyOf(rule *guard.Rule) (int, error) {
	if rule.Renewal != nil {
		return clonePath(rule.Copy, writable)
	}
	name := r.newName()
	if err := unix.Symlinkat(rule.Copy, r.stage, name); err != nil {
		return -1, err
	}
	return cloneAt(r.stage, name, readOnly)
}

// coverWithCopy leaves a file read-only if commands have spoilt its copy.
func (r *root) coverWithCopy(rule *guard.Rule, target int) error {
	source, err := r.copyOf(rule)
	if err == nil {
		err = errors.Join(attach(source, target), unix.Close(source))
	}
	if err == nil || rule.Renewal == nil {
		return err
	}
	source, err = clone(target, readOnly)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	return attach(source, target)
}

// park moves the mount on a name to the stage, and reports whether there was one.
func (r *root) park(dir int, name string) bool {
	mount, err := restrict.OpenExact(dir, name)
	if err != nil {
		return false
	}
	defer unix.Close(mount)
	return attachAt(mount, r.stage, r.newName()) == nil
}

func (r *root) unpin(dir int, name string) {
	var stat unix.Statx_t
	if unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat) != nil {
		return
	}
	if was, isPinned := r.pinned[guard.BirthOf(&stat)]; isPinned {
		r.park(r.stage, was.view)
		delete(r.pinned, guard.BirthOf(&stat))
	}
}

// Begin must come before a command starts, and end be called before its Sweep.
func (c *Cell) Begin() (end func()) {
	_ = c.guarded(func() error { c.watcher.Begin(); return nil })
	return func() { _ = c.guarded(func() error { c.watcher.End(); return nil }) }
}

// Offers lists the changes to git's files that are held back, and says whether commits were made that the user would have signed.
func (c *Cell) Offers() (offers []sandbox.Offer, unsigned bool) {
	_ = c.guarded(func() error { offers, unsigned = c.watcher.Offers(), c.watcher.CommittedUnsigned(); return nil })
	return offers, unsigned
}

// Accept carries one over.
func (c *Cell) Accept(offer sandbox.Offer) error {
	return errors.Join(c.guarded(func() error { return c.watcher.Accept(offer) }), c.Refresh())
}
