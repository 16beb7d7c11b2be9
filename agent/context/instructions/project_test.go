package instructions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/profiles/setup"
)

func TestInstructions(t *testing.T) {
	for name, c := range map[string]struct {
		files        map[string]string // "->X" makes a link
		text, notice string
	}{
		"none":                 {},
		"AGENTS.md wins":       {files: map[string]string{"AGENTS.md": "\ufeffuse\r\ntabs", "CLAUDE.md": "private"}, text: " use\ntabs"},
		"CLAUDE.md":            {files: map[string]string{"CLAUDE.md": "use tabs"}, text: "use tabs"},
		"link to a document":   {files: map[string]string{"AGENTS.md": "->docs/a.md", "docs/a.md": "use tabs"}, text: "use tabs"},
		"link to a secret":     {files: map[string]string{"AGENTS.md": "->.env", ".env": "private"}, notice: "secret"},
		"link through a link":  {files: map[string]string{"AGENTS.md": "->a.md", "a.md": "->.env", ".env": "private"}, notice: "secret"},
		"link into secrets":    {files: map[string]string{"AGENTS.md": "->secrets/a.md", "secrets/a.md": "private"}, notice: "secret"},
		"link to git's config": {files: map[string]string{"AGENTS.md": "->.git/config", ".git/config": "private"}, notice: "secret"},
		"link out":             {files: map[string]string{"CLAUDE.md": "->../a.md", "../a.md": "private"}, notice: "out of the workspace"},
		"link to nothing":      {files: map[string]string{"AGENTS.md": "->a.md"}, notice: "leads nowhere"},
		"folder":               {files: map[string]string{"AGENTS.md/a": "private"}, notice: "not a regular file"},
		"very long":            {files: map[string]string{"AGENTS.md": strings.Repeat("x", setup.MaxDocument) + "private"}, text: "[cut here", notice: "over 64 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			top, _ := filepath.EvalSymlinks(t.TempDir())
			workspace := filepath.Join(top, "project")
			_ = os.Mkdir(workspace, 0o755)
			for name, content := range c.files {
				path := filepath.Join(workspace, name)
				err := os.MkdirAll(filepath.Dir(path), 0o755)
				if target, isLink := strings.CutPrefix(content, "->"); isLink {
					err = os.Symlink(target, path)
				} else if err == nil {
					err = os.WriteFile(path, []byte(content), 0o644)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			p := &project{top: workspace, checkRules: func(string) error { return nil }}
			p.addFolder(workspace)
			text, notices := fmt.Sprint(p.Documents), strings.Join(p.Faults, "\n")
			if !strings.Contains(text, c.text) || strings.Contains(text, "private") {
				t.Errorf("the prompt has %.200q", text)
			}
			if (notices != "") != (c.notice != "") || !strings.Contains(notices, c.notice) {
				t.Errorf("notice %q, want %q", notices, c.notice)
			}
		})
	}
}
