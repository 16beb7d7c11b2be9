package mediator

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
)

// mayWrite judges a change to an object's content or metadata, or a new name.
func (c *call) mayWrite(o guard.Object) error {
	isAnonymous := !strings.HasPrefix(o.Path, "/") || o.Exists() && o.Stat.Nlink == 0 && strings.HasPrefix(o.Path, "/memfd:")
	switch {
	case isAnonymous:
		return nil
	case c.m.Policy.Writable(o.Path):
		return c.unlessMoved(c.m.Guards().CheckWrite(o))
	case c.m.inCache(o.Path):
		return errInCache
	}
	return unix.EACCES
}

// mayMove judges removing a name, or putting another object under it.
func (c *call) mayMove(e entry) error {
	if !c.m.Policy.Writable(filepath.Dir(e.Path)) || c.m.isPassage(e.Path) {
		return unix.EACCES
	}
	return c.unlessMoved(c.m.Guards().CheckMove(e.Object))
}

// direct reports whether the kernel may carry out a change at this path. Should the
// path change first, the commands' Landlock layer lets it change only what is in Direct.
func (c *call) direct(path string) bool { return !c.redirected && c.m.isDirect(path) }

func (m *Mediator) isDirect(path string) bool {
	return slices.ContainsFunc(m.Direct, func(dir string) bool { return sandbox.Within(path, dir) })
}

// withUmask has create make something in dir as it would be made under the caller's umask. A mode
// cannot be put right afterwards: chmod may clear the set-gid bit, and overrides a default ACL.
func (c *call) withUmask(dir int, mode uint32, create func(mode uint32) error) error {
	c.m.mu.Lock()
	parsed, err := strconv.ParseUint(c.m.status.Field(int(c.thread), "Umask"), 8, 32)
	c.m.mu.Unlock()
	if err != nil {
		return unix.ESRCH
	}
	mask := uint32(parsed)
	// The server's own umask is not relied on, since another call may have loosened it.
	if mode&mask != 0 && !hasDefaultACL(dir) {
		mode &^= mask
	}
	if mode&c.m.umask&^mask != 0 {
		// Threads share their umask, and Docker lets none have its own. So the
		// server's is loosened for this one call, during which it starts no command.
		c.m.loosening.Lock()
		defer c.m.loosening.Unlock()
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		defer unix.Umask(unix.Umask(int(c.m.umask & mask)))
	}
	return create(mode)
}

// hasDefaultACL reports whether the kernel ignores the umask in a folder.
func hasDefaultACL(dir int) bool {
	size, _ := unix.Getxattr(guard.FDPath(dir), "system.posix_acl_default", nil)
	return size > 0
}

// freeEntry is describe for the place of a new name.
func (c *call) freeEntry(e entry, err error) (entry, error) {
	e, err = c.describe(e, err)
	err = cmp.Or(err, e.unreachable)
	switch {
	case err != nil:
		return e, err
	case e.Exists():
		return e, unix.EEXIST
	}
	return e, c.mayWrite(e.Object)
}

func (c *call) mknod(arg at, mode uint32) error {
	switch mode & (unix.S_IFMT | unix.S_ISUID) {
	case 0, unix.S_IFREG, unix.S_IFIFO, unix.S_IFSOCK:
		return c.create(arg, mode)
	case unix.S_IFDIR, unix.S_IFCHR, unix.S_IFBLK:
		return unix.EPERM
	}
	if mode&unix.S_ISUID != 0 {
		return unix.EPERM
	}
	return unix.EINVAL
}

func (c *call) create(arg at, mode uint32) error {
	e, err := c.freeEntry(c.folder(arg))
	isFolderOfHooks := isRefusal(err) && mode&unix.S_IFMT == unix.S_IFDIR && c.m.Guards().Renewable(e.Object) != nil
	if err != nil && !isFolderOfHooks {
		return err
	}
	if c.direct(e.Path) {
		return errLetThrough
	}
	return c.withUmask(e.dir, mode, func(mode uint32) error {
		if mode&unix.S_IFMT == unix.S_IFDIR {
			return unix.Mkdirat(e.dir, e.name, mode&0o7777)
		}
		return unix.Mknodat(e.dir, e.name, mode, 0)
	})
}

func (c *call) symlink(textAddress uint64, arg at) error {
	text, err := c.string(textAddress)
	if c.m.StandIns == nil {
		return c.symlinkBesideMounts(text, arg)
	}
	if err != nil {
		return err
	}
	if text == "" {
		return unix.ENOENT
	}
	e, err := c.freeEntry(c.folder(arg))
	if err == nil {
		err = c.unlessMoved(c.m.Guards().CheckMove(e.Object))
	}
	if err != nil && (!isRefusal(err) || !c.m.Guards().AllowsLink(e.Object, text)) {
		return err
	}
	if c.m.isPassage(text) {
		return unix.EACCES
	}
	return unix.Symlinkat(c.m.linkTo(text, e), e.dir, e.name)
}

func (c *call) link(from, to at, flags int) error {
	if err := c.judgeObject(from); err != nil {
		return err
	}
	if !c.m.Guardian.JudgesLinks() {
		return errLetThrough
	}
	if flags&^(unix.AT_EMPTY_PATH|unix.AT_SYMLINK_FOLLOW) != 0 {
		return unix.EINVAL
	}
	named := target{at: from, flags: flags & unix.AT_EMPTY_PATH}
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		named.flags |= noFollow
	}
	folder, folderErr := c.folder(to) // before the call has its turn
	source, err := c.object(named)
	if err == nil {
		err = c.judged(source.Object)
	}
	if err != nil {
		return err
	}
	e, err := c.freeEntry(folder, folderErr)
	if err != nil {
		return err
	}
	if !c.m.Policy.Writable(source.Path) {
		return unix.EXDEV // on which tools copy instead
	}
	if err := c.unlessMoved(cmp.Or(c.m.Guards().CheckMove(source.Object), c.m.Guards().CheckMove(e.Object))); err != nil {
		return err
	}
	if err := c.m.mayArrive(source.Object, e.Path); err != nil {
		return err
	}
	c.m.Guardian.Known().Moves(source.Object, e.Path)
	return unix.Linkat(unix.AT_FDCWD, guard.FDPath(source.fd), e.dir, e.name, unix.AT_SYMLINK_FOLLOW)
}

// mayRemove judges taking away a name that must exist.
func (c *call) mayRemove(e entry) error {
	if !e.Exists() {
		return cmp.Or[error](e.unreachable, unix.ENOENT)
	}
	return c.mayMove(e)
}

func (c *call) unlink(arg at, flags int) error {
	if flags&^unix.AT_REMOVEDIR != 0 {
		return unix.EINVAL
	}
	e, err := c.entry(arg)
	if err != nil {
		return err
	}
	if e.isDots() {
		return unix.Unlinkat(e.dir, e.name, flags) // which fails
	}
	if e.Exists() && c.m.Guardian.IsRemovable(e.Object) {
		return c.removeGuarded(e, flags)
	}
	if kind := c.m.Guardian.Travels(e.Object); kind != 0 && e.Exists() {
		return c.removeWithRepository(e, kind, flags)
	}
	err = c.mayRemove(e)
	// Git tries to remove each folder above a file that it deletes; that is no denial to report.
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok && refusal.Rule.Kind == guard.Pinned && flags&unix.AT_REMOVEDIR != 0 {
		return unix.ENOTEMPTY
	}
	if err != nil {
		return err
	}
	return c.removing(e, func() error { return unix.Unlinkat(e.dir, e.name, flags) })
}

func (c *call) rename(from, to at, flags uint) error {
	// The kernel looks at the flags first.
	if flags != 0 && errors.Is(unix.Renameat2(unix.AT_FDCWD, "", unix.AT_FDCWD, "", flags), unix.EINVAL) {
		return unix.EINVAL
	}
	folder, folderErr := c.folder(to) // before the call has its turn
	source, err := c.entry(from)
	if err != nil {
		return err
	}
	destination, err := c.describe(folder, folderErr)
	if err != nil {
		return err
	}
	rename := func() error { return unix.Renameat2(source.dir, source.name, destination.dir, destination.name, flags) }
	if source.isDots() || destination.isDots() {
		return rename() // which fails
	}
	if copied := c.m.Guards().CopyOf(destination.Object); copied != "" && flags == 0 {
		return c.renameOntoCopy(source, destination, copied)
	}
	swaps := flags&unix.RENAME_EXCHANGE != 0
	if err := c.mayRename(source, destination, swaps); err != nil {
		return err
	}
	c.m.forgetDeep()
	c.m.Guardian.Known().Moves(source.Object, destination.Path)
	if !source.Is(unix.S_IFDIR) && !destination.Is(unix.S_IFDIR) {
		return c.removing(destination, rename)
	}
	return c.m.Guards().Rename(source.Path, destination.Path, swaps, func() error {
		if err := c.unlessMoved(nil); err != nil {
			return err
		}
		defer c.m.folderMoves.Add(1) // while both places are still guarded
		return rename()
	})
}

func (c *call) mayRename(source, destination entry, swaps bool) error {
	err := c.mayRemove(source)
	if err == nil {
		err = cmp.Or(c.judged(source.Object), destination.unreachable, c.mayMove(destination))
	}
	if err == nil && swaps {
		err = c.judged(destination.Object)
	}
	if err == nil {
		err = c.m.mayArrive(source.Object, destination.Path)
	}
	if err == nil && swaps {
		err = c.m.mayArrive(destination.Object, source.Path)
	}
	return err
}
