package setting

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
)

// Dirs are nullray's own folders. One is empty when neither its XDG variable nor
// $HOME says where it is. No cell can reach them, but for its own layer in Cache.
type Dirs struct {
	Home   string
	Config string // settings, sessions, skills
	State  string // trust, tickets, audit log, checkpoints, history
	Cache  string // the projects' toolchain layers
}

func findDirs(s *Settings) Dirs {
	var home string
	if filepath.IsAbs(s.Var("HOME")) {
		home = filepath.Clean(s.Var("HOME"))
	}
	find := func(variable, underHome string) string {
		switch {
		case filepath.IsAbs(s.Var(variable)):
			return filepath.Join(s.Var(variable), "nullray")
		case home != "":
			return filepath.Join(home, underHome, "nullray")
		}
		return ""
	}
	return Dirs{home, find("XDG_CONFIG_HOME", ".config"), find("XDG_STATE_HOME", ".local/state"), find("XDG_CACHE_HOME", ".cache")}
}

// EnvFile is the path of the user's settings.
func (d Dirs) EnvFile() string { return filepath.Join(d.Config, "env") }

// ProjectID names a workspace in nullray's own folders.
func ProjectID(workspace string) string {
	sum := sha256.Sum256([]byte(workspace))
	return hex.EncodeToString(sum[:12])
}
