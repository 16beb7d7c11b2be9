package worktree

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/phrase"
)

// Pool keeps the idle worktrees of each project, out of commands' reach, so that a later run
// copies only what has changed. The zero Pool keeps none.
type Pool struct {
	dir   string
	quota int64
	name  string // of this project's folder in it
}

const (
	idleDays = 7
	// droppedPrefix marks a folder that is being removed.
	droppedPrefix = "dropped-"
)

// NewPool touches nothing yet. sight describes which files commands may read: worktrees are used again only under the same.
func NewPool(dir string, quota int64, workspace, sight string) Pool {
	key := sha256.Sum256([]byte(workspace + "\x00" + sight))
	return Pool{dir, quota, fmt.Sprintf("%x", key[:16])}
}

func (p Pool) path() string { return filepath.Join(p.dir, p.name) }

// accepts holds for a folder that can be moved into the pool.
func (p Pool) accepts(path string) bool {
	var own, other unix.Stat_t
	return p.quota > 0 && unix.Stat(filepath.Dir(p.dir), &own) == nil && unix.Lstat(path, &other) == nil && own.Dev == other.Dev
}

// hasRoomFor holds for a project's folder that leaves at least as much of the disk free.
func (p Pool) hasRoomFor(bytes int64) bool {
	var disk unix.Statfs_t
	return bytes <= p.quota && unix.Statfs(filepath.Dir(p.dir), &disk) == nil && bytes <= int64(disk.Bavail)*disk.Bsize
}

// isFresh is false for a folder that has long been idle, or that a crash of the host may have torn.
func isFresh(folder fs.FileInfo) bool {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up)
	return time.Since(folder.ModTime()) < min(time.Duration(up.Nano()), idleDays*24*time.Hour)
}

// Prune removes the folders that are not fresh, and those that have been idle longest down to the quota.
func (p Pool) Prune() {
	entries, _ := os.ReadDir(p.dir)
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := p.quota
	for _, folder := range folders {
		held, err := readStock(p.dir, folder.Name())
		if err == nil && held.bytes() <= room && isFresh(folder) && !strings.HasPrefix(folder.Name(), droppedPrefix) {
			room -= held.bytes()
		} else {
			p.drop(folder.Name())
		}
	}
}

// drop renames a folder first, so that no run takes it half removed.
func (p Pool) drop(name string) {
	dropped := droppedPrefix + phrase.DatedName()
	if os.Rename(filepath.Join(p.dir, name), filepath.Join(p.dir, dropped)) == nil {
		clearFolder(p.dir, dropped)
		_ = os.RemoveAll(filepath.Join(p.dir, dropped))
	}
}
