package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/layer"
	"nullray/sandbox/safefile"
)

// seedCache shows a cache where no overlay can be mounted, as real folders whose files
// are links to the host's. It links what is new in the host's cache into dir. After the first time it
// reads only the folders that have changed.
func seedCache(cache sandbox.Cache, dir, workspace string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	for _, name := range dropOldIndexes(cache, dir) {
		_ = os.Symlink(filepath.Join(cache.Host, name), filepath.Join(dir, name))
	}
	if cache.Unpacked != "" {
		seedPackages(cache, dir, workspace)
	}
	s := seeding{cache: cache, dir: dir, seen: map[string]int64{".": 0}}
	record := filepath.Join(dir, ".nullray-seeded")
	s.load(record)
	var stale []string
	for folder, was := range s.seen {
		if s.changeTime(folder) != was {
			stale = append(stale, folder)
		}
	}
	for _, folder := range stale {
		s.link(folder)
	}
	if len(stale) == 0 {
		return nil
	}
	return s.save(record)
}

type seeding struct {
	cache sandbox.Cache
	dir   string
	seen  map[string]int64 // each host folder's change time when it was linked
}

func (s *seeding) changeTime(folder string) int64 {
	var stat unix.Stat_t
	_ = unix.Lstat(filepath.Join(s.cache.Host, folder), &stat)
	return stat.Ctim.Nano()
}

func (s *seeding) link(folder string) {
	s.seen[folder] = s.changeTime(folder)
	if time.Now().UnixNano()-s.seen[folder] < int64(20*time.Millisecond) {
		s.seen[folder] = 0 // it may change again within the same tick
	}
	entries, err := os.ReadDir(filepath.Join(s.cache.Host, folder))
	if err != nil || os.MkdirAll(filepath.Join(s.dir, folder), 0o755) != nil {
		delete(s.seen, folder)
		return
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if _, known := s.seen[name]; known || strings.ContainsRune(name, '\n') || matchesFolder(s.cache.Unlinked, name) {
			continue
		}
		if entry.IsDir() && !matchesFolder(s.cache.Whole, name) {
			s.link(name)
		} else if !strings.HasSuffix(name, "lock") {
			_ = os.Symlink(filepath.Join(s.cache.Host, name), filepath.Join(s.dir, name))
		}
	}
}

func matchesFolder(patterns []string, folder string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		byPath, _ := filepath.Match(pattern, folder)
		byName, _ := filepath.Match(pattern, filepath.Base(folder))
		return byPath || byName
	})
}

// dropOldIndexes removes from dir the copies that would hide what the user has downloaded since, and gives their names.
func dropOldIndexes(cache sandbox.Cache, dir string) (dropped []string) {
	if cache.Indexes == "" {
		return nil
	}
	root, err := os.OpenRoot(dir) // commands have made what is in it
	if err != nil {
		return nil
	}
	defer root.Close()
	names, _ := fs.Glob(root.FS(), cache.Indexes)
	for _, name := range names {
		own, ownErr := root.Lstat(name)
		hosts, hostsErr := os.Lstat(filepath.Join(cache.Host, name))
		if ownErr == nil && hostsErr == nil && own.Mode().IsRegular() && hosts.ModTime().After(own.ModTime()) && root.Remove(name) == nil {
			dropped = append(dropped, name)
		}
	}
	return dropped
}

func (s *seeding) load(record string) {
	if info, err := os.Lstat(record); err != nil || !info.Mode().IsRegular() {
		return
	}
	text, _ := safefile.Read(record, maxRecord)
	lines := strings.Split(string(text), "\n")
	if lines[0] != s.cache.Host {
		return
	}
	for _, line := range lines[1:] {
		if changed, folder, _ := strings.Cut(line, " "); filepath.IsLocal(folder) {
			s.seen[folder], _ = strconv.ParseInt(changed, 10, 64)
		}
	}
}

func (s *seeding) save(record string) error {
	text := []byte(s.cache.Host + "\n")
	for folder, changed := range s.seen {
		text = fmt.Appendf(text, "%d %s\n", changed, folder)
	}
	return layer.WriteFile(record, text)
}

// maxRecord is far above what any cache lists. Commands can write the record.
const maxRecord = 256 << 20
