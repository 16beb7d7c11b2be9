package mediator

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/links"
)

// isShared reports whether a file has a hard link outside the writable grants.
func (m *Mediator) isShared(o guard.Object) bool {
	switch {
	case o.Is(unix.S_IFDIR) || o.Stat.Nlink == 0 || !strings.HasPrefix(o.Path, "/"):
		return false
	case o.Stat.Nlink == 1:
		// A descriptor outlives its name, and the one link that is left may lie outside.
		return strings.HasSuffix(o.Path, " (deleted)") && !links.HasName(o) && !m.Links.Holds(&o.Stat)
	}
	return m.Links.Shared(&o.Stat)
}

// unshared gives the file that a change may be made to: the one that fd holds or, if that
// is shared, a copy that has taken its place. If empty is set, the content is about to be dropped.
func (c *call) unshared(fd int, o guard.Object, empty bool) (int, error) {
	if !c.m.isShared(o) {
		return fd, nil
	}
	if !empty && !c.m.Caps.Admit(o.Stat.Dev, o.Stat.Size) {
		return -1, unix.ENOSPC
	}
	private, err := c.keep(links.Detach(fd, o, empty, c.outOfTurn))
	if errors.Is(err, links.ErrReplaced) {
		return -1, errAgain
	}
	if err != nil {
		c.m.Denied(fmt.Sprintf("%s has a hard link outside the jail's grants, so only a copy in its place may change, and none can be made: %v", o.Path, err))
		return -1, unix.EACCES
	}
	return private, nil
}

// mayArrive keeps shared files out of Direct, where writes are not mediated. On EXDEV tools copy instead.
func (m *Mediator) mayArrive(o guard.Object, destination string) error {
	if !o.Exists() || !m.isDirect(destination) || m.isDirect(o.Path) {
		return nil
	}
	if m.isShared(o) || o.Is(unix.S_IFDIR) && links.AnyBelow(o.Path) {
		return unix.EXDEV
	}
	return nil
}
