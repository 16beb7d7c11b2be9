package prompt

import (
	"strings"
	"testing"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

func TestThePromptClaimsOnlyWhatIsEnforced(t *testing.T) {
	partial := jail{plan: &sandbox.Plan{Gaps: []sandbox.Gap{{ID: "S3"}, {ID: "S7"}}}, settings: &setting.Settings{}, hasShell: true}
	if text := partial.describe(); strings.Contains(text, ".env") || strings.Contains(text, "hosts") || strings.Contains(text, "git") || !strings.Contains(text, "writable") {
		t.Error(text)
	}
	off := sandbox.MakePlan(sandbox.Off, sandbox.Host{}, sandbox.Needs{})
	if text := (jail{plan: &off, settings: &setting.Settings{}}).describe(); !strings.Contains(text, "unconfined") {
		t.Error(text)
	}
}
