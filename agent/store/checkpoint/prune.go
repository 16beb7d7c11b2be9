package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nullray/sandbox/safefile"
	"nullray/sandbox/safefile/abandoned"
)

const (
	packSuffix = ".pack"
	heldSuffix = ".held"
	// HeldDays is how long a deleted file that the quota has no room for is kept beside it.
	HeldDays = 7
)

// prune removes the packs that have been idle longest, of any project, down to the quota.
func (s *Store) prune(inUse ...*pack) {
	entries, _ := os.ReadDir(s.dir)
	var packs []fs.FileInfo
	var total int64
	for _, e := range entries {
		info, err := e.Info()
		path := filepath.Join(s.dir, e.Name())
		switch {
		case err != nil:
		case filepath.Ext(path) == packSuffix:
			packs, total = append(packs, info), total+info.Size()
		case filepath.Ext(path) == heldSuffix && time.Since(changeTime(info)) > HeldDays*24*time.Hour:
			_ = os.Remove(path)
		case safefile.IsTemporary(e.Name()):
			abandoned.Remove(path)
		}
	}
	slices.SortFunc(packs, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range packs {
		needed := slices.ContainsFunc(inUse, func(p *pack) bool { return p != nil && p.name == info.Name() })
		if total > s.quota && !needed && os.Remove(filepath.Join(s.dir, info.Name())) == nil {
			total -= info.Size()
			project, _, _ := strings.Cut(info.Name(), "-")
			forgetTurns(s.turnsDir(project), info.ModTime())
		}
	}
}

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
