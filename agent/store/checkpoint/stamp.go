package checkpoint

import (
	"encoding/binary"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// isSettled holds if the file system's clock had ticked past a file's time by now.
func isSettled(at unix.Timespec, now time.Time) bool {
	tick := 50 * time.Millisecond
	if at.Nsec == 0 {
		tick = 2 * time.Second
	}
	return !time.Unix(at.Unix()).Add(tick).After(now)
}

func stampOf(stat *unix.Stat_t) uint64 {
	return mix(stat.Ctim.Nano(), stat.Mtim.Nano(), stat.Size, int64(stat.Ino), int64(stat.Mode))
}

// mix is never zero.
func mix(fields ...int64) (hash uint64) {
	for _, field := range fields {
		hash = (hash ^ uint64(field)) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	return hash | 1
}

func modeOf(stat *unix.Stat_t) uint16 { return uint16(stat.Mode & 0o777) }

// emptyFolder is the sum of a product that is a folder with nothing in it.
var emptyFolder = sum{0: 1}

func (v Version) isEmptyFolder() bool { return v.kind == product && v.content.sum == emptyFolder }

// KeepsIdentities is false on an overlay, which gives a folder a new time of birth at its first change.
func KeepsIdentities(top *os.File) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(int(top.Fd()), &system) == nil && system.Type != unix.OVERLAYFS_SUPER_MAGIC
}

// omit notes enough of a path to tell later that it has changed, or where it has gone.
func omit(f sighting, why kind) entry {
	e := entry{name: f.Name, kind: why, content: describe(f.dir.FD(), f.Name)}
	switch {
	case why == ignored:
		e.content.offset = 0 // such snapshots are compared with those of copies
	case why == product && f.Kind == tree.Folder && f.dir.LooksEmpty(f.Name):
		e.content.sum = emptyFolder
	}
	return e
}

// describe gives a path's identity in place of an offset and, for a regular file, its
// size and mtime in place of a sum. With no name, it describes the descriptor.
func describe(dir int, name string) (r ref) {
	var stat unix.Statx_t
	if unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) != nil {
		return r
	}
	// The time of birth tells a new file from the one whose inode number it has taken.
	r.offset = int64(mix(int64(stat.Ino), stat.Btime.Sec, int64(stat.Btime.Nsec)))
	if stat.Mode&unix.S_IFMT == unix.S_IFREG {
		binary.LittleEndian.PutUint64(r.sum[:], stat.Size)
		binary.LittleEndian.PutUint64(r.sum[8:], uint64(time.Unix(stat.Mtime.Sec, int64(stat.Mtime.Nsec)).UnixNano()))
	}
	return r
}
