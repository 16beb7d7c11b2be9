package profiles

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

// AgentPolicy is what the agent process may open: the workspace and its repository, its own state,
// and the config files that hold no key.
func AgentPolicy(s *setting.Settings, workspace string, writable bool) (sandbox.Policy, error) {
	const origin = "agent"
	b := newBuilder(s, workspace)
	access := sandbox.Read
	if writable && CheckWritable(s, workspace) == nil {
		access = sandbox.Write
	}
	b.Grants = append(b.Grants, sandbox.Grant{Path: workspace, Access: access, Origin: "workspace"})
	b.Top = EnclosingRepository(s, workspace)
	if b.Top != "" {
		b.Grants = append(b.Grants, sandbox.Grant{Path: b.Top, Access: sandbox.Read, Origin: "repository"})
	}
	if b.holdsHome(workspace) || b.Top != "" {
		b.hideStores()
	}
	b.denyOwnFolders()
	b.grantAll([]string{"/etc/localtime", "/usr/share/zoneinfo"}, sandbox.Read, origin)

	// A folder that cannot be made is left out; whatever needs it says so.
	own := func(dir, name string, access sandbox.Access) {
		if dir != "" {
			_, _ = b.grant(filepath.Join(dir, name), access, origin)
		}
	}
	for _, dir := range [][2]string{{s.Dirs.Config, "sessions"}, {s.Dirs.State, "agent"}} {
		if dir[0] == "" {
			continue
		}
		if err := os.MkdirAll(filepath.Join(dir[0], dir[1]), 0o700); err == nil {
			own(dir[0], dir[1], sandbox.Write)
		}
	}
	// Checkpoints must cover the keys that commands can change. Only what exists can be granted.
	if record := Record(s, workspace); access == sandbox.Write && record != "" {
		_ = os.MkdirAll(filepath.Dir(record), 0o700)
		_ = unix.Mknod(record, unix.S_IFREG|0o600, 0)
		_, _ = b.grant(record, sandbox.Read, origin)
	}
	own(s.Dirs.Config, "open_tabs", sandbox.Write)
	for _, name := range []string{"keys.ini", "settings.json", "models.json", "hooks.json", "lint.json"} {
		own(s.Dirs.Config, name, sandbox.Read)
	}
	for _, dir := range append(setting.SkillFolders(s), setting.CommandFolders(s)...) {
		b.grantLinked(dir, origin)
	}
	return b.finish()
}

// grantLinked grants a folder, and what the links in it lead to: that is how skills are often installed.
func (b *builder) grantLinked(dir, origin string) {
	if !filepath.IsAbs(dir) {
		return
	}
	_, _ = b.grant(dir, sandbox.Read, origin)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		target, _ := filepath.EvalSymlinks(path)
		if _, err := os.Stat(filepath.Join(path, "SKILL.md")); err == nil || filepath.Ext(target) == ".md" {
			_, _ = b.grant(path, sandbox.Read, origin)
		}
	}
}

// SessionsPolicy is the agent's when it only manages sessions: their folder, and
// what an import reads or an export writes.
func SessionsPolicy(s *setting.Settings, workspace string) (sandbox.Policy, error) {
	const origin = "sessions"
	b := newBuilder(s, workspace)
	b.grantAll([]string{"/etc/localtime", "/usr/share/zoneinfo"}, sandbox.Read, origin)
	if dir := filepath.Join(s.Dirs.Config, "sessions"); s.Dirs.Config != "" {
		_ = os.MkdirAll(dir, 0o700)
		_, _ = b.grant(dir, sandbox.Write, origin)
	}
	if s.Has(setting.ImportSession.Entry) {
		if _, err := b.grant(setting.ImportSession.In(s), sandbox.Read, origin); err != nil {
			return b.Policy, fmt.Errorf("--import-session %s: %w", setting.ImportSession.In(s), err)
		}
	}
	if s.Has(setting.ExportSession.Entry) && s.Has(setting.Out.Entry) {
		if _, err := b.grant(setting.Out.In(s), sandbox.Write, origin); err != nil {
			return b.Policy, fmt.Errorf("--out %s: %w", setting.Out.In(s), err)
		}
	}
	return b.finish()
}
