package profiles

import (
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

// Whatever the agent names, and whatever commands have planted, a worktree's cell gets nothing else of the workspace.
func TestWorktreePolicyOpensNothingElse(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	workspace := filepath.Join(home, "src/project")
	for _, dir := range []string{Worktrees + "/1/1", Worktrees + "/1/2/node_modules", ".git/objects", "node_modules", "config/bin", "venv"} {
		if err := os.MkdirAll(filepath.Join(workspace, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, link := range []string{Worktrees + "/1/3", Worktrees + "/2", "config/node_modules"} {
		if err := os.Symlink(workspace, filepath.Join(workspace, link)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(workspace, "config/pyvenv.cfg"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	lent := rapid.SampledFrom([]string{".", "..", "", "/", "config", "venv", "node_modules", "node_modules/..", "config/node_modules", Worktrees + "/1/2/node_modules"})
	rapid.Check(t, func(t *rapid.T) {
		settings, err := setting.Load(nil, []string{"HOME=" + home, rapid.SampledFrom([]string{"A=b", "NULLRAY_SANDBOX_EXTRA_RW=~/src", "NULLRAY_SANDBOX_EXTRA_RO=" + home}).Draw(t, "grant")})
		if err != nil {
			t.Fatal(err)
		}
		w := Worktree{rapid.IntRange(0, 2).Draw(t, "run"), rapid.SampledFrom([]int{-1, 1, 3}).Draw(t, "number"), rapid.SliceOfN(lent, 0, 4).Draw(t, "lent")}
		policy, err := WorktreePolicy(settings, workspace, w.Name())
		if (err == nil) != (w.Run == 1 && w.Number == 1) {
			t.Fatalf("error %v", err)
		}
		for _, path := range []string{".env", "config/.env", "venv/.env", ".git/config", Worktrees + "/1/2/node_modules"} {
			if policy.Allows(filepath.Join(workspace, path), sandbox.Read) {
				t.Fatalf("%s can be read", path)
			}
		}
		if policy.Allows(workspace+"/node_modules", sandbox.Write) || policy.Allows(workspace+"/.git/objects", sandbox.Write) ||
			policy.Allows(filepath.Join(workspace, w.Path()), sandbox.Write) != (err == nil) {
			t.Fatalf("grants: %v", policy.Grants)
		}
	})
}
