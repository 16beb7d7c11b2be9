package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

func TestInstructions(t *testing.T) {
	for name, c := range map[string]struct {
		files        map[string]string // "->X" makes a link
		text, notice string
	}{
		"none":                 {},
		"AGENTS.md wins":       {files: map[string]string{"AGENTS.md": "\ufeffuse\r\ntabs", "CLAUDE.md": "private"}, text: "\n\nuse\ntabs"},
		"CLAUDE.md":            {files: map[string]string{"CLAUDE.md": "use tabs"}, text: "use tabs"},
		"link to a document":   {files: map[string]string{"AGENTS.md": "->docs/a.md", "docs/a.md": "use tabs"}, text: "use tabs"},
		"link to a secret":     {files: map[string]string{"AGENTS.md": "->.env", ".env": "private"}, notice: "secret"},
		"link through a link":  {files: map[string]string{"AGENTS.md": "->a.md", "a.md": "->.env", ".env": "private"}, notice: "secret"},
		"link into secrets":    {files: map[string]string{"AGENTS.md": "->secrets/a.md", "secrets/a.md": "private"}, notice: "secret"},
		"link to git's config": {files: map[string]string{"AGENTS.md": "->.git/config", ".git/config": "private"}, notice: "secret"},
		"link out":             {files: map[string]string{"CLAUDE.md": "->../a.md", "../a.md": "private"}, notice: "out of the workspace"},
		"link to nothing":      {files: map[string]string{"AGENTS.md": "->a.md"}, notice: "leads nowhere"},
		"folder":               {files: map[string]string{"AGENTS.md/a": "private"}, notice: "not a regular file"},
		"very long":            {files: map[string]string{"AGENTS.md": strings.Repeat("x", maxInstructions) + "private"}, text: "[cut here", notice: "over 64 KiB"},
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
			text, err := instructions(workspace)
			if !strings.Contains(text, c.text) || strings.Contains(text, "private") {
				t.Errorf("the prompt has %.200q", text)
			}
			if (err != nil) != (c.notice != "") || err != nil && !strings.Contains(err.Error(), c.notice) {
				t.Errorf("notice %v, want %q", err, c.notice)
			}
		})
	}
}

func TestThePromptClaimsOnlyWhatIsEnforced(t *testing.T) {
	partial := &sandbox.Plan{Gaps: []sandbox.Gap{{ID: "S3"}}}
	if text := describeJail(partial, setting.NetFull, false); strings.Contains(text, ".env") || strings.Contains(text, "network") || !strings.Contains(text, "writable") {
		t.Error(text)
	}
	off := sandbox.MakePlan(sandbox.Off, sandbox.Host{}, sandbox.Needs{})
	if text := describeJail(&off, "", false); !strings.Contains(text, "unconfined") {
		t.Error(text)
	}
}
