package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// toolchainSettings can each name a program or a source of packages.
func toolchainSettings() []string {
	places := []string{"~/.config/pip", "~/.pip", "~/.config/uv", "~/.config/mise", "~/.gradle/init.d", "~/.gradle/init.gradle", "~/.gradle/init.gradle.kts", "~/.gemrc",
		"~/.mavenrc", "~/.m2/extensions.xml", "~/.Rprofile", "~/.bunfig.toml", "~/.bazelrc", "~/.cargo/env"}
	for _, file := range settingsFiles() {
		places = append(append(places, "~/"+file.home), file.elsewhere...)
	}
	return places
}

// otherCaches hold code that tools have downloaded, beside the caches of which a cell gets a layer.
var otherCaches = []string{
	"~/.cache", "$XDG_CACHE_HOME", "$PRE_COMMIT_HOME", "~/.npm", "~/.bun", "~/.deno", "~/.gem", "~/.bundle",
	"~/.nuget", "~/.dotnet", "~/.pub-cache", "~/.cabal", "~/.stack", "~/.ghcup", "~/.opam", "~/.hex", "~/.mix", "~/.ivy2", "~/.sbt",
	"~/.gradle", "~/.m2", "~/.cargo", "~/.conan2", "~/.julia", "~/.ccache", "~/.composer", "$ANDROID_HOME",
}

// libraries are the system's.
var libraries = []string{"/lib", "/usr/lib", "/usr/local/lib"}

// versionFolders hold a version manager's toolchains and plug-ins, any of which may be a link to one that the user builds.
var versionFolders = []string{
	"~/.rustup/toolchains", "$RUSTUP_HOME/toolchains", "~/.pyenv/versions", "$PYENV_ROOT/versions", "~/.rbenv/versions", "$RBENV_ROOT/versions",
	"~/.nvm/versions/node", "$NVM_DIR/versions/node", "~/.asdf/installs/*", "$ASDF_DATA_DIR/installs/*", "~/.local/share/mise/installs/*",
	"$MISE_DATA_DIR/installs/*", "~/.sdkman/candidates/*",
	"~/.pyenv/plugins/*", "~/.rbenv/plugins/*", "~/.asdf/plugins/*", "$ASDF_DATA_DIR/plugins/*", "~/.local/share/mise/plugins/*", "$MISE_DATA_DIR/plugins/*",
}

// prefixes are the places that each name the top folder of one toolchain.
func prefixes() []string {
	return []string{"$GOROOT", "$JAVA_HOME", "$MAVEN_HOME", "$GRADLE_HOME", "$VIRTUAL_ENV", "$UV_PROJECT_ENVIRONMENT", "$CONDA_PREFIX", "$PYTHONHOME", "~/.local/lib"}
}

// landmarks are the places in which a change alters what the host's toolchains run.
func landmarks(q profiles.ToolQuestion, s *setting.Settings) []sandbox.Landmark {
	listed := profiles.ListedToolchains()
	var caches []string
	for _, cache := range listed.Caches {
		caches = append(caches, cache.Host...)
	}
	onPath := []string{"$PATH"}
	for _, folder := range filepath.SplitList(s.Var("PATH")) {
		switch {
		case strings.HasPrefix(folder, "~"):
			onPath = append(onPath, folder) // bash expands it there
		case q.Project != "" && !filepath.IsAbs(folder):
			onPath = append(onPath, filepath.Join(q.Project, folder)) // as for a project's binstubs
		}
	}
	return slices.Concat(
		profiles.Landmarks(s, "a folder on PATH", onPath),
		profiles.Landmarks(s, "a cache of the host's", caches),
		profiles.Landmarks(s, "a toolchain", slices.Concat(listed.Read, prefixes(), libraries, profiles.WithLinks(s, versionFolders...))),
		profiles.Landmarks(s, "a toolchain's settings", profiles.WithLinks(s, toolchainSettings()...)),
		profiles.Landmarks(s, "a program on PATH", profiles.WithLinks(s, "$PATH")),
		profiles.Landmarks(s, "a tool's downloads", otherCaches),
		profiles.Landmarks(s, "a part of a toolchain", partsNamed(q)),
	)
}

// partsNamed gives what would have been granted, had no folder been writable. What the project keeps in itself is its own.
func partsNamed(q profiles.ToolQuestion) (paths []string) {
	q.WantsLandmarks = false
	byVariables, byProject := q, q
	byVariables.Untrusted, byVariables.Project = nil, ""
	byProject.Untrusted = slices.DeleteFunc(slices.Clone(q.Untrusted), func(dir string) bool { return !sandbox.Within(q.Project, dir) })
	for _, grant := range append(Find(byVariables).Grants, Find(byProject).Grants...) {
		paths = append(paths, grant.Path)
	}
	return paths
}
