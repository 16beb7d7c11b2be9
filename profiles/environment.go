package profiles

import (
	"maps"
	"os"
	"slices"
	"strings"

	"nullray/profiles/setting"
)

// passEnv lets the named variables through, but never one that carries a key.
func (b *builder) passEnv(patterns []string) {
	for _, pattern := range patterns {
		names := []string{pattern}
		if start, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
			names = slices.DeleteFunc(slices.Collect(maps.Keys(b.settings.Values)), func(name string) bool { return !strings.HasPrefix(name, start) })
			slices.Sort(names)
		}
		for _, name := range names {
			// A password in a URL passes only when the user asks for that variable by name.
			value := b.settings.Var(name)
			if value != "" && !b.settings.IsKey(name) && (!HoldsURLPassword(value) || slices.Contains(setting.SandboxEnv.In(b.settings), name)) {
				b.Env = append(b.Env, name+"="+value)
			}
		}
	}
}

// passEverything is for a sandbox that is off. Even then a command has no use for a key.
func (b *builder) passEverything() {
	for name, value := range b.settings.Values {
		if value.Source == setting.Environment && !strings.HasPrefix(name, setting.Prefix) && !b.settings.IsKey(name) {
			b.Env = append(b.Env, name+"="+value.Text)
		}
	}
}

func (b *builder) setEnv(profile Profile) {
	for _, pair := range profile.Set {
		name, value, _ := strings.Cut(pair, "=")
		b.Env = append(b.Env, name+"="+b.settings.ExpandHome(value))
	}
	for _, pair := range profile.Roots {
		name, dir, _ := strings.Cut(pair, "=")
		if _, err := os.Stat(b.settings.ExpandHome(dir)); err == nil && b.settings.Var(name) == "" {
			b.Env = append(b.Env, name+"="+b.settings.ExpandHome(dir))
		}
	}
}

// HoldsURLPassword reports whether a value has a URL with a user or token in it.
func HoldsURLPassword(value string) bool {
	for _, rest := range strings.Split(value, "://")[1:] {
		if authority, _, _ := strings.Cut(rest, "/"); strings.Contains(authority, "@") {
			return true
		}
	}
	return false
}
