package links

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"nullray/sandbox/guard"
)

func statsBelow(root string) (stats []unix.Stat_t) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if !entry.IsDir() && unix.Lstat(path, &stat) == nil {
			stats = append(stats, stat)
		}
		return nil
	})
	return stats
}

// One census follows a tree through any changes, and never takes a shared file for a private one.
func TestTheCensusAgreesWithAWalkOfTheOutside(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		base := t.TempDir()
		inside, outside := filepath.Join(base, "in"), filepath.Join(base, "out")
		for _, dir := range []string{inside + "/a", inside + "/b", outside + "/a"} {
			_ = os.MkdirAll(dir, 0o755)
		}
		census := NewCensus([]string{inside, inside + "/a"}, func(guard.Object) bool { return true })
		place := rapid.Custom(func(r *rapid.T) string {
			return filepath.Join(rapid.SampledFrom([]string{inside, inside, outside}).Draw(r, "side"),
				rapid.SampledFrom([]string{"f", "g", "a/f", "b/f", "b", "c"}).Draw(r, "name"))
		})
		for range 15 {
			from, to := place.Draw(r, "from"), place.Draw(r, "to")
			switch rapid.IntRange(0, 4).Draw(r, "act") {
			case 0:
				_ = os.WriteFile(from, nil, 0o644)
			case 1:
				_ = os.Rename(from, to)
			case 2:
				_ = os.Remove(from)
			default:
				_ = os.WriteFile(from, nil, 0o644)
				_ = os.Link(from, to)
			}
			isOutside, want := map[guard.ID]bool{}, NoneShared
			for _, stat := range statsBelow(outside) {
				isOutside[guard.IDOf(&stat)] = true
			}
			for _, stat := range statsBelow(inside) {
				shared := isOutside[guard.IDOf(&stat)]
				if shared {
					want = SomeShared
				}
				if stat.Nlink > 1 && census.Shared(&stat) != shared {
					r.Fatalf("inode %d: shared is %v", stat.Ino, shared)
				}
			}
			if got := census.LookAtAll(); got != want {
				r.Fatalf("found %d, want %d", got, want)
			}
		}
	})
}
