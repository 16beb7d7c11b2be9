package layer

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

const (
	longIdle = 30 * 24 * time.Hour
	// What is dropped gets this name first, so that no tool ever meets half a cache.
	trashPrefix = ".trash-"
)

// project is what a layer says of itself.
type project struct {
	layer, workspace string
	used             time.Time
}

func readProject(layer string) project {
	p := project{layer: layer}
	// A layer of the first release names no workspace.
	for _, path := range []string{layer, filepath.Join(layer, workspaceFile)} {
		if info, err := os.Lstat(path); err == nil {
			p.used = info.ModTime()
		}
	}
	named, _ := safefile.Read(filepath.Join(layer, workspaceFile), unix.PathMax)
	p.workspace = string(named)
	return p
}

func (p project) isIdle() bool { return time.Since(p.used) > longIdle }

func (p project) hasVanished() bool {
	_, err := os.Stat(p.workspace)
	return p.workspace != "" && safefile.IsAbsent(err)
}

// prune drops the caches of projects that are gone or idle, and those that do not
// fit the quota beside the ones that were used later.
func (s *Store) prune(quota int64) {
	var live []project
	for _, layer := range subfolders(s.dir, "[0-9a-f]*") {
		s.dropStaleSlots(layer)
		p := readProject(layer)
		switch {
		case p.workspace == s.workspace:
		case p.isIdle() || p.hasVanished():
			s.drop(p)
		default:
			live = append(live, p)
		}
	}
	s.emptyTrash()
	slices.SortFunc(live, func(a, b project) int { return b.used.Compare(a.used) })
	for _, p := range live {
		size := p.cacheSize()
		if size > quota {
			s.drop(p)
		} else {
			quota -= size
		}
	}
	s.emptyTrash()
}

func (s *Store) dropStaleSlots(layer string) {
	for _, slot := range slots(layer) {
		if isOfThisBoot(slot) {
			continue
		}
		held := lock(filepath.Join(layer, slot), unix.LOCK_EX|unix.LOCK_NB)
		if held != nil {
			s.discard(layer, slot)
			_ = held.Close()
		}
	}
}

// drop discards a layer's caches, and the layer too unless something else lies in it.
func (s *Store) drop(p project) {
	held := lock(p.layer, unix.LOCK_EX|unix.LOCK_NB)
	if held == nil {
		return
	}
	defer held.Close()
	for _, cache := range caches(p.layer) {
		s.discard(p.layer, cache)
	}
	_ = os.Remove(filepath.Join(p.layer, sizeFile))
	// A workspace that is only unmounted will need its record of hidden files again.
	record, err := os.Lstat(filepath.Join(p.layer, recordFile))
	needsRecord := err == nil && record.Size() > 0 && (!p.isIdle() || !p.hasVanished())
	if !needsRecord && !holdsFiles(p.layer) {
		s.discard(s.dir, filepath.Base(p.layer))
	}
}

// discard follows no link on the way from base.
func (s *Store) discard(base, path string) {
	parent, err := safefile.OpenFolderBeneath(base, filepath.Dir(path))
	if err != nil {
		return
	}
	defer parent.Close()
	_ = unix.Renameat(int(parent.Fd()), filepath.Base(path), unix.AT_FDCWD, filepath.Join(s.dir, trashPrefix+rand.Text()))
}

func (s *Store) emptyTrash() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), trashPrefix) {
			Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
}

// cacheSize is measured again after the layer was used; for one of many files, once an hour.
func (p project) cacheSize() (size int64) {
	const many = 5000
	path, files := filepath.Join(p.layer, sizeFile), 0
	noted, _ := safefile.Read(path, 100)
	_, _ = fmt.Sscan(string(noted), &size, &files)
	if info, err := os.Lstat(path); err == nil && (info.ModTime().After(p.used) || files >= many && time.Since(info.ModTime()) < time.Hour) {
		return size
	}
	note := func() {
		_ = WriteFile(path, fmt.Appendln(nil, size, files))
		_ = os.Chtimes(p.layer, p.used, p.used) // which may be all that tells of its last use
	}
	known := size
	size, files = 0, 0
	for _, cache := range caches(p.layer) {
		walk(p.layer, cache, func(_ *os.Root, _ string, entry fs.DirEntry) error {
			if info, err := entry.Info(); err == nil {
				size += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
			// Should the run end first, the next ones need not all try again.
			files++
			if files%many == 0 && (size > known || files == many) {
				note()
			}
			return nil
		})
	}
	note()
	return size
}
