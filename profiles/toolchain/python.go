package toolchain

import (
	"crypto/sha256"
	"encoding/base64"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"nullray/profiles/userfile"
	"nullray/sandbox"
)

const pipenvFolder = ".local/share/virtualenvs"

// followPython grants the environments of a project's folder, and their interpreters.
func (f *finder) followPython(dir string) {
	f.addInterpreterOf(dir, "the project's environment")
	if has(dir, ".venv") {
		f.followEnvironment(filepath.Join(dir, ".venv"))
	}
	if has(dir, "pyproject.toml") {
		f.addKeptEnvironments("Poetry", dir, ".cache/pypoetry/virtualenvs",
			"$POETRY_VIRTUALENVS_PATH", "$POETRY_CACHE_DIR/virtualenvs", "$XDG_CACHE_HOME/pypoetry/virtualenvs")
	}
	for _, manifest := range glob(dir, "Pipfile", "pyproject.toml") {
		f.addKeptEnvironments("Pipenv", manifest, pipenvFolder, "$WORKON_HOME", "$XDG_DATA_HOME/virtualenvs")
	}
	if sandbox.Within(f.Project, dir) {
		f.followConda(dir)
	}
}

// followEnvironment takes a .venv that may be a link, or a file with a path in it. Another project's environment can hold
// that project's code, so one that lies outside must bear this one's name.
func (f *finder) followEnvironment(named string) {
	const origin = "the project's environment"
	dir, _, _ := f.resolver.Resolve(named)
	if text, err := userfile.ReadText(named); err == nil && filepath.IsAbs(text) {
		dir, _, _ = f.resolver.Resolve(strings.TrimSpace(text))
	}
	switch {
	case f.isUntrusted(dir):
	case has(dir, "pyvenv.cfg") && strings.HasPrefix(filepath.Base(dir), filepath.Base(filepath.Dir(named))):
		f.addParts(dir, origin, "pyvenv.cfg", "bin", "lib/python3*", "lib/pypy3*", "include")
	default:
		return
	}
	f.addInterpreterOf(dir, origin)
}

// addKeptEnvironments finds those that a tool keeps for the project elsewhere. Both tools
// name them after a hash of a path, over which the repository has no say.
func (f *finder) addKeptEnvironments(tool, hashed, usual string, places ...string) {
	hash := sha256.Sum256([]byte(hashed))
	for _, dir := range glob(f.first(append(places, "~/"+usual)...), "*-"+base64.URLEncoding.EncodeToString(hash[:6])+"*") {
		f.addPrefix(f.resolve(dir), tool+"'s environment")
		f.found.HomeLinks = append(f.found.HomeLinks, sandbox.Link{Path: filepath.Join(usual, filepath.Base(dir)), Target: dir})
	}
}

func (f *finder) followConda(dir string) {
	var environment struct{ Name string }
	for _, file := range glob(dir, "environment.yml", "environment.yaml") {
		text, _ := userfile.ReadText(file)
		_ = yaml.Unmarshal([]byte(text), &environment)
	}
	if !filepath.IsLocal(environment.Name) || strings.Contains(environment.Name, "/") {
		return
	}
	for _, folder := range f.paths.Expand(condaEnvironments()...) {
		prefix := f.resolve(filepath.Join(folder, environment.Name))
		if prefix != "" && has(prefix, "conda-meta") {
			f.addPython(prefix, "the project's conda environment")
			f.found.HomeLinks = append(f.found.HomeLinks, sandbox.Link{Path: ".conda/envs/" + environment.Name, Target: prefix})
			if name, inHome := strings.CutPrefix(prefix, f.Home+"/"); inHome {
				f.found.HomeLinks = append(f.found.HomeLinks, sandbox.Link{Path: name, Target: prefix})
			}
			return
		}
	}
}

// addInterpreterOf grants the Python that a virtual environment was made from.
func (f *finder) addInterpreterOf(environment, origin string) {
	text, err := userfile.ReadText(filepath.Join(environment, "pyvenv.cfg"))
	if err != nil {
		return
	}
	program, _, _ := f.resolver.Resolve(filepath.Join(environment, "bin/python"))
	folders := []string{filepath.Dir(program)}
	// An environment that was made with copies has only this.
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" && len(folders) == 1 {
			folders = append(folders, strings.TrimSpace(value))
		}
	}
	for _, programs := range folders {
		if dir := f.resolve(programs); filepath.IsAbs(programs) && filepath.Base(dir) == "bin" && !f.isSystems(dir) {
			f.addPython(filepath.Dir(dir), "the interpreter of "+origin)
			f.addWayTo(filepath.Join(programs, filepath.Base(program)))
		}
	}
}

// addWayTo has the links kept that lead to a file which is granted already.
func (f *finder) addWayTo(path string) {
	target := f.resolve(path)
	for _, grant := range f.found.Grants {
		if target != path && sandbox.Within(target, grant.Path) {
			f.grant(path, grant.Origin, sandbox.SearchNone)
			return
		}
	}
}

// addPython grants an installation of Python, if prefix is one. It may be ~/.local, so nothing else in it is granted.
func (f *finder) addPython(prefix, origin string) {
	switch {
	case has(prefix, "conda-meta/history"):
		f.addParts(prefix, origin, "bin", "lib", "libexec", "include", "share", "ssl", "compiler_compat", "*-conda-linux-gnu")
	case len(glob(prefix, "lib*/py*3*/os.py")) > 0:
		f.addParts(prefix, origin, "bin/python*", "bin/pypy*", "lib*/python3*", "lib/pypy3*", "lib*/lib*.so*", "lib/tcl*", "lib/tk*", "include/python3*")
	}
}

// addParts leaves out a part that is a link to somewhere else.
func (f *finder) addParts(prefix, origin string, patterns ...string) {
	for _, part := range glob(prefix, patterns...) {
		if sandbox.Within(f.resolve(part), prefix) {
			f.grant(part, origin, sandbox.SearchTop)
		}
	}
}
