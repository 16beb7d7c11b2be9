package profiles

import (
	"os"
	"path/filepath"

	"nullray/sandbox"
)

// AgentPolicy is what the agent process may open: the workspace, its own state,
// and the config files that hold no key.
func AgentPolicy(s *Settings, workspace string, writable bool) (sandbox.Policy, error) {
	const origin = "agent"
	b := newBuilder(s, workspace)
	access := sandbox.Read
	if writable && CheckWritable(s, workspace) == nil {
		access = sandbox.Write
	}
	b.Grants = append(b.Grants, sandbox.Grant{Path: workspace, Access: access, Origin: "workspace"})
	b.denyOwnFolders()
	b.grantAll([]string{"/etc/localtime", "/usr/share/zoneinfo"}, sandbox.Read, origin)

	// A folder that cannot be made is left out; whatever needs it says so.
	own := func(dir, name string, access sandbox.Access) {
		if dir != "" {
			_, _ = b.grant(filepath.Join(dir, name), access, origin)
		}
	}
	for _, dir := range [][2]string{{s.Dirs.Config, "sessions"}, {s.Dirs.State, "agent"}} {
		if dir[0] != "" && os.MkdirAll(filepath.Join(dir[0], dir[1]), 0o700) == nil {
			own(dir[0], dir[1], sandbox.Write)
		}
	}
	own(s.Dirs.Config, "open_tabs", sandbox.Write)
	for _, name := range []string{"keys.ini", "settings.json", "models.json", "hooks.json", "lint.json", "skills", "commands"} {
		own(s.Dirs.Config, name, sandbox.Read)
	}
	return b.finish()
}
