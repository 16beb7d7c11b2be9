package adopt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// A file that is adopted and not listed in builtin/adopted.toml would give its key to a cell.
func TestAdoptedFilesAreShutToCells(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	archives, _ := filepath.Glob("testdata/*.txtar")
	var files []string
	for _, archive := range archives {
		text, _ := os.ReadFile(archive)
		for line := range strings.Lines(string(text)) {
			if name, isFile := strings.CutPrefix(strings.TrimSuffix(line, " --\n"), "-- ."); isFile {
				files = append(files, filepath.Join(home, "."+name))
			}
		}
	}
	for _, file := range files {
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = os.WriteFile(file, nil, 0o600)
	}
	settings, _ := setting.Load(nil, []string{"HOME=" + home})
	policy, err := profiles.CellPolicy(settings, profiles.CellOptions{Workspace: home})
	if err != nil || len(files) < 20 {
		t.Fatal(len(files), err)
	}
	for _, file := range files {
		if policy.Allows(file, sandbox.Read) {
			t.Errorf("%s can be read", file)
		}
	}
}
