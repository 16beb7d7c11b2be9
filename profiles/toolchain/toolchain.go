// Package toolchain finds what the user's tools need outside the workspace: the programs and libraries
// that variables point at, the environments that the project points at, and the tools' settings.
// It runs in an inspector, and the supervisor checks what it finds before granting any of it.
package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

type finder struct {
	profiles.ToolQuestion
	found profiles.Toolchains
	// paths expands ~ and variables.
	paths    *setting.Settings
	resolver sandbox.Resolver
	// examined are the top folders of the toolchains that have been found.
	examined map[string]bool
}

// Find answers the supervisor's question.
func Find(q profiles.ToolQuestion) profiles.Toolchains {
	f := &finder{ToolQuestion: q, examined: map[string]bool{}}
	f.found.Moved = map[string]string{}
	f.paths = &setting.Settings{Values: map[string]setting.Value{}, Dirs: setting.Dirs{Home: q.Home}}
	for name, value := range q.Variables {
		f.paths.Values[name] = setting.Value{Text: value}
	}
	// The settings come first, since they say where some caches and environments are kept.
	if q.Home != "" {
		f.carrySettings()
	}
	if q.WantsLandmarks {
		f.found.Landmarks = landmarks(q, f.paths)
	}
	for _, pair := range q.Indexes {
		f.found.Defaults = append(f.found.Defaults, urls().ReplaceAllStringFunc(pair, withoutTokens))
	}
	f.followVariables()
	if q.Project != "" {
		f.followProject()
	}
	return f.found
}

func (f *finder) grant(path, origin string, search sandbox.Search) {
	if !slices.ContainsFunc(f.found.Grants, func(g sandbox.Grant) bool { return g.Path == path && g.Search <= search }) {
		f.found.Grants = append(f.found.Grants, sandbox.Grant{Path: path, Origin: origin, Search: search})
	}
}

// move notes a place that a tool's settings give, in the name of the variable that could have given it.
func (f *finder) move(variable, place string) {
	if f.paths.Var(variable) == "" && filepath.IsAbs(place) {
		f.found.Moved[variable] = place
		f.paths.Values[variable] = setting.Value{Text: place}
	}
}

// first gives the first of the places that is set, or "".
func (f *finder) first(places ...string) string {
	if paths := f.paths.Expand(places...); len(paths) > 0 {
		return paths[0]
	}
	return ""
}

// resolve gives where a path leads, or "" unless it exists and the user alone has a say in that.
func (f *finder) resolve(path string) string {
	resolved, links, err := f.resolver.Resolve(path)
	if err != nil || f.isUntrusted(resolved) || slices.ContainsFunc(links, func(link sandbox.Link) bool { return f.isUntrusted(link.Path) }) {
		return ""
	}
	return resolved
}

func (f *finder) isUntrusted(path string) bool {
	return slices.ContainsFunc(f.Untrusted, func(dir string) bool { return sandbox.Within(path, dir) })
}

// isSystems holds for what a package manager owns. In the other folders of the system's, people keep files of their own.
func (f *finder) isSystems(path string) bool {
	holds := func(dir string) bool { return sandbox.Within(path, dir) }
	return slices.ContainsFunc(f.System, holds) && !slices.ContainsFunc([]string{"/opt", "/usr/local", "/usr/src", "/usr/home"}, holds)
}

// isShared holds for a folder in which many things are installed side by side.
func (f *finder) isShared(dir string) bool {
	home, _, _ := f.resolver.Resolve(f.Home)
	return sandbox.Within(home, dir) || dir == "/usr/local" || dir == "/opt"
}

// glob gives the paths below dir that match any of the patterns.
func glob(dir string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			paths = append(paths, filepath.Join(dir, match))
		}
	}
	return paths
}

// has reports whether any of the names exists below dir.
func has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return unix.Access(filepath.Join(dir, name), unix.F_OK) == nil })
}

// isOnWindows holds for the drives that WSL puts on PATH, whose walk takes minutes.
func isOnWindows(dir string) bool {
	drive, _, _ := strings.Cut(strings.TrimPrefix(dir, "/mnt/"), "/")
	return len(drive) == 1
}
