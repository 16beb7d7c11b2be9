package abandoned

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

func TestAFailedReplacementLeavesTheOldFileAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("file", []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := safefile.ReplaceAt(unix.AT_FDCWD, "file", 0o600, func(file *os.File) error {
		_, _ = file.WriteString("half")
		names, _ := filepath.Glob(".nullray*")
		Remove(names[0])
		if !safefile.IsTemporary(names[0]) || unix.Access(names[0], unix.F_OK) != nil {
			t.Errorf("%s was removed under its writer", names[0])
		}
		return unix.ENOSPC
	})
	data, _ := os.ReadFile("file")
	entries, _ := os.ReadDir(".")
	if !errors.Is(err, unix.ENOSPC) || string(data) != "12345" || len(entries) != 1 {
		t.Errorf("%v; the file holds %q, the folder %v", err, data, entries)
	}
}
