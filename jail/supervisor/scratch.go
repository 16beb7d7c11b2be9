package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"nullray/sandbox/layer"
)

// scratch is a cell's temporary folder where it has no private /tmp. Its lock tells
// a live one from what a killed run left, which the next start removes.
type scratch struct{ lock *os.File }

func scratchPrefix() string { return "nullray-" + strconv.Itoa(os.Geteuid()) + "-" }

func newScratch() (*scratch, error) {
	// Another start may sweep a folder away before it is locked.
	for range 5 {
		dir, err := os.MkdirTemp("", scratchPrefix())
		if err != nil {
			return nil, fmt.Errorf("make a temporary folder: %w; set TMPDIR to one that can be written", err)
		}
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			if s := lockScratch(resolved); s != nil {
				return s, nil
			}
		}
		_ = os.Remove(dir)
	}
	return nil, errors.New("cannot lock a temporary folder; set TMPDIR to a local one")
}

func lockScratch(dir string) *scratch {
	file := layer.Lock(dir, unix.LOCK_EX|unix.LOCK_NB)
	if file == nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(int(file.Fd()), &stat) != nil || int(stat.Uid) != os.Geteuid() {
		_ = file.Close()
		return nil
	}
	return &scratch{file}
}

func (s *scratch) path() string {
	if s == nil {
		return ""
	}
	return s.lock.Name()
}

func (s *scratch) remove() {
	if s == nil {
		return
	}
	defer s.lock.Close()
	layer.Remove(s.path())
}

// sweepScratch removes the folders of runs that were killed.
func sweepScratch() {
	names, _ := fs.Glob(os.DirFS(os.TempDir()), scratchPrefix()+"*")
	for _, name := range names {
		lockScratch(filepath.Join(os.TempDir(), name)).remove()
	}
}
