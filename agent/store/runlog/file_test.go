package runlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/store/statedir"
)

func TestALogKeepsItsEndWithinItsSize(t *testing.T) {
	workspace := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		f, err := create(statedir.In(workspace, "tasks"), "command.log")
		if err != nil {
			t.Fatal(err)
		}
		defer os.Remove(filepath.Join(workspace, f.path))
		defer f.Close()
		var all strings.Builder
		for i, lines := range rapid.SliceOfN(rapid.SampledFrom([]int{1, 700, 2100}), 1, 4).Draw(t, "writes") {
			text := strings.Repeat(fmt.Sprintf("<%1000d\n", i), lines)
			all.WriteString(text)
			_, _ = f.Write([]byte(text))
		}
		kept, _ := os.ReadFile(filepath.Join(workspace, f.path))
		if len(kept) > maxSize || len(kept) < min(all.Len(), maxSize/2-1002) || kept[0] != '<' || !strings.HasSuffix(all.String(), string(kept)) {
			t.Fatalf("%d of %d bytes are kept, starting with %.20q", len(kept), all.Len(), kept)
		}
	})
}

func TestOnlyOldLogsAreRemoved(t *testing.T) {
	dir := statedir.In(t.TempDir(), "tasks")
	notes, err := dir.Create("notes.log")
	if err != nil {
		t.Fatal(err)
	}
	_ = notes.Close()
	for range maxFiles + 5 {
		f, err := create(dir, "command.log")
		if err != nil {
			t.Fatal(err)
		}
		_ = f.Close()
	}
	if notes, err = dir.Open("notes.log"); err != nil || len(dir.List()) != maxFiles+1 {
		t.Fatalf("%d files: %v", len(dir.List()), err)
	}
	_ = notes.Close()
}
