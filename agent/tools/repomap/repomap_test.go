package repomap

import (
	"testing"

	"golang.org/x/sys/unix"

	"nullray/agent/tools/files"
)

func TestOfTooMuchCodeTheUpperLevelsAreRead(t *testing.T) {
	s := &survey{top: "src", folders: map[string]int{}, code: map[int]int64{}}
	for _, step := range []struct {
		path  string
		size  int64
		depth int
		all   bool
	}{
		{"src/a/b/c/deep.c", maxCode - 1, 3, true},
		{"src/a/picture.png", maxCode, 3, true},
		{"src/a/upper.c", 2, 1, false},
		{"src/top.c", 2 * maxCode, 0, false},
	} {
		s.count(&files.Source{Path: step.path, Stat: unix.Stat_t{Size: step.size}})
		if depth, all := s.reach(); depth != step.depth || all != step.all {
			t.Errorf("with %s: depth %d, all %v", step.path, depth, all)
		}
	}
}
