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
		for _, path := range b.settings.Expand(dir) {
			if _, err := os.Stat(path); err == nil && b.settings.Var(name) == "" {
				b.Env = append(b.Env, name+"="+path)
			}
		}
	}
}

// HoldsURLPassword reports whether a value has a URL with a user or token in it.
func HoldsURLPassword(value string) bool { return WithoutURLPasswords(value) != value }

// WithoutURLPasswords takes the user and the password out of each URL in a value.
func WithoutURLPasswords(value string) string {
	parts := strings.Split(value, "://")
	for i, rest := range parts[1:] {
		authority, _, _ := strings.Cut(rest, "/")
		// What is no port is the start of a password that has a slash in it.
		if _, port, _ := strings.Cut(authority, ":"); !strings.ContainsAny(authority, "@[") && strings.Trim(port, "0123456789") != "" {
			authority = rest
		}
		parts[i+1] = rest[strings.LastIndex(authority, "@")+1:]
	}
	return strings.Join(parts, "://")
}

// noteUserVariables lets a cell say why a command misses a variable.
func (b *builder) noteUserVariables() {
	keys := b.settings.KeyValues()
	for name, value := range b.settings.Values {
		if value.Source == setting.Environment && value.Text != "" && !strings.HasPrefix(name, setting.Prefix) && !slices.Contains(keys, value.Text) {
			b.UserVariables = append(b.UserVariables, name)
		}
	}
	slices.Sort(b.UserVariables)
}
