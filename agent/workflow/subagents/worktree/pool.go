package worktree

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/phrase"
	"nullray/agent/store/checkpoint"
)

// Pool keeps the idle worktrees of each project, out of commands' reach, so that a later run
// copies only what has changed. The zero Pool keeps none.
type Pool struct {
	dir   string
	quota int64
	name  string // of this project's folder in it, while no run uses that
}

const (
	idleTime = 7 * 24 * time.Hour
	// runInfix marks the folder of a run that is alive, or was killed.
	runInfix = "-run-"
	// droppedPrefix marks a folder that is being removed.
	droppedPrefix = "dropped-"
)

// NewPool touches nothing yet.
func NewPool(dir string, quota int64, workspace string) Pool {
	key := sha256.Sum256([]byte(workspace))
	return Pool{dir, quota, fmt.Sprintf("%x", key[:16])}
}

func (p Pool) path(name string) string { return filepath.Join(p.dir, name) }

func (p Pool) nameFor(run int) string { return p.name + runInfix + strconv.Itoa(run) }

// depotFor gives a new run the project's folder, or an empty one. It is nil if the run's
// folder, at path, could move no worktree there.
func (p Pool) depotFor(run int, path string) *depot {
	var own, other unix.Stat_t
	if p.quota == 0 || os.MkdirAll(p.dir, 0o700) != nil || unix.Stat(p.dir, &own) != nil || unix.Lstat(path, &other) != nil || own.Dev != other.Dev {
		return nil
	}
	name := p.nameFor(run)
	p.drop(name)
	// One rename takes all of it, ahead of any other nullray.
	if os.Rename(p.path(p.name), p.path(name)) == nil {
		info, statErr := os.Lstat(p.path(name))
		held, err := p.readStock(name)
		if statErr == nil && err == nil && isFresh(info) && held.PackBytes == p.packBytes(name) && p.hasSoundPack(name) {
			return p.lockDepot(name, held)
		}
		p.drop(name)
	}
	if os.Mkdir(p.path(name), 0o700) != nil {
		return nil
	}
	return p.lockDepot(name, stock{})
}

// depotLeftBy gives that of a run that was killed, for its snapshots. It is nil if there is none.
func (p Pool) depotLeftBy(run int) *depot { return p.lockDepot(p.nameFor(run), stock{}) }

// lockDepot gives nil for a folder that is not there, or in use.
func (p Pool) lockDepot(name string, held stock) *depot {
	if p.dir == "" {
		return nil
	}
	lock, err := os.OpenFile(p.path(name), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil
	}
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		_ = lock.Close()
		return nil
	}
	return &depot{pool: p, name: name, lock: lock, stock: held}
}

// replaceWith makes a run's folder the project's.
func (p Pool) replaceWith(name string) bool {
	p.drop(p.name)
	return os.Rename(p.path(name), p.path(p.name)) == nil
}

func (p Pool) hasSoundPack(name string) bool {
	store, err := p.openStore(name)
	return err == nil && store.Close() == nil
}

// openPack is called for each request, since a descriptor has one lock and one offset.
func (p Pool) openPack(name string) (*os.File, error) {
	return os.OpenFile(p.path(name+"/"+packFile), os.O_RDWR|os.O_CREATE, 0o600)
}

func (p Pool) openStore(name string) (*checkpoint.Store, error) {
	pack, err := p.openPack(name)
	if err != nil {
		return nil, err
	}
	return checkpoint.StoreIn(pack)
}

func (p Pool) packBytes(name string) int64 {
	var stat unix.Stat_t
	_ = unix.Lstat(p.path(name+"/"+packFile), &stat)
	return stat.Size
}

// hasRoomFor holds for a project's folder that leaves at least as much of the disk free.
func (p Pool) hasRoomFor(bytes int64) bool {
	var disk unix.Statfs_t
	return bytes <= p.quota && unix.Statfs(p.dir, &disk) == nil && bytes <= int64(disk.Bavail)*disk.Bsize
}

// isFresh is false for a folder that has long been idle, or that a crash of the host may have torn.
func isFresh(folder fs.FileInfo) bool {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up)
	return time.Since(folder.ModTime()) < min(time.Duration(up.Nano()), idleTime)
}

// Prune removes the folders that are of no more use, and those that have been idle longest down to the quota.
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
		name := folder.Name()
		held, err := p.readStock(name)
		isOfUse := err == nil && isFresh(folder) && !strings.HasPrefix(name, droppedPrefix)
		if strings.Contains(name, runInfix) {
			// With its pack, a killed run's work is kept as a patch and not as a whole worktree.
			isOfUse = time.Since(folder.ModTime()) < idleTime
		}
		if bytes := held.idleBytes() + p.packBytes(name); isOfUse && bytes <= room {
			room -= bytes
		} else {
			p.drop(name)
		}
	}
}

// drop removes a folder, unless a run is using it.
func (p Pool) drop(name string) {
	if d := p.lockDepot(name, stock{}); d != nil {
		p.discard(name)
		_ = d.lock.Close()
	}
}

// discard renames a folder first, so that no run takes it half removed.
func (p Pool) discard(name string) {
	dropped := droppedPrefix + phrase.DatedName()
	if os.Rename(p.path(name), p.path(dropped)) == nil {
		clearFolder(p.dir, dropped)
		_ = os.RemoveAll(p.path(dropped))
	}
}
