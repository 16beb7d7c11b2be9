package checkpoint

import (
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/tree"
)

// SpareMovedIn makes a conflict of each deletion that could remove a file's only copy:
// the file is older than since, yet the plan restores its content nowhere. It was then
// moved from where checkpoints do not look, such as an ignored folder.
func (p *Plan) SpareMovedIn(top *os.File, since time.Time) {
	restored := map[sum]bool{}
	for _, c := range slices.Concat(p.Clean, p.Conflicts) {
		restored[c.New.content.sum] = true
	}
	p.Clean = slices.DeleteFunc(p.Clean, func(c Change) bool {
		spared := c.Old.kind == regular && c.New.kind == absent && !restored[c.Old.content.sum] && isOnlyLinkSince(top, c.Path, since)
		if spared {
			p.Conflicts = append(p.Conflicts, c)
		}
		return spared
	})
}

// isOnlyLinkSince reports whether the file was there before since, and has no other name.
func isOnlyLinkSince(top *os.File, name string, since time.Time) bool {
	parent, err := tree.OpenBeneath(int(top.Fd()), path.Dir(name))
	if err != nil {
		return false
	}
	defer unix.Close(parent)
	var stat unix.Statx_t
	if unix.Statx(parent, path.Base(name), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_MTIME|unix.STATX_NLINK, &stat) != nil {
		return false
	}
	born := stat.Btime
	if stat.Mask&unix.STATX_BTIME == 0 {
		born = stat.Mtime
	}
	return stat.Nlink == 1 && time.Unix(born.Sec, int64(born.Nsec)).Before(since)
}
