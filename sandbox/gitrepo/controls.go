package gitrepo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// Reader is what it takes to read a repository as the user's git would.
type Reader struct {
	Home string
	Path []string // the folders on PATH
	// Variables are those of the user's that a command line may have a path from.
	Variables map[string]string
	// Writable are the folders that commands work in.
	Writable []string
	// Shared is what the user's own settings run in every repository.
	Shared sandbox.GitRuns
	// Read, if set, stands for ReadConfig where a path does not show the user's file.
	Read func(path string) Config
}

// Controls is all that decides what git runs in one repository. A path may lead
// through symlinks, and need not exist.
type Controls struct {
	Configs []Config
	// Pointers lead git from the work tree to its config.
	Pointers []string
	// Hooks are folders, and single hooks.
	Hooks    []string
	Programs []string
	// Aliased are run by the user's global aliases. Those are written for any project and name
	// its everyday files, such as manage.py, so these are listed when changed and not guarded.
	Aliased []string
}

// Paths lists all that is guarded.
func (c Controls) Paths() []string {
	paths := slices.Concat(c.Pointers, c.Hooks, c.Programs)
	for _, config := range c.Configs {
		paths = append(paths, config.Path)
	}
	return paths
}

// Configs reads a repository's settings, and all that they include.
func (r Reader) Configs(repository Repository) []Config {
	return r.readAll(filepath.Join(repository.Common(), "config"), filepath.Join(repository.GitDir, "config.worktree"))
}

// RuleFiles gives the files of ignore rules and of attributes that a repository's own config names.
func (r Reader) RuleFiles(repository Repository) (paths []string) {
	configs := r.Configs(repository)
	for _, key := range [...]string{"core.excludesfile", "core.attributesfile"} {
		var path string
		for _, config := range configs {
			path = cmp.Or(config.Entries.Get(key), path)
		}
		path = r.expandHome(path)
		if filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path))
		} else if path != "" {
			paths = append(paths, filepath.Join(repository.Top, path))
		}
	}
	return paths
}

// Inspect finds a repository's controls.
func (r Reader) Inspect(repository Repository) Controls {
	configs := r.Configs(repository)
	own := r.runsOf(configs)
	top := cmp.Or(repository.Top, repository.GitDir)
	if named := configs[0].Entries.Get("core.worktree"); named != "" && !repository.IsWorktree() {
		top = sandbox.RealPath(from(repository.GitDir, named))
	}
	controls := r.locate(top, sandbox.GitRuns{
		HookFolders: slices.Concat([]string{filepath.Join(repository.Common(), "hooks")}, own.HookFolders, r.Shared.HookFolders),
		Programs:    slices.Concat(own.Programs, own.Aliased, r.Shared.Programs),
		Aliased:     r.Shared.Aliased,
	})
	controls.Configs = configs
	controls.Programs = append(controls.Programs, programsInGitFolder(configs, repository.Common())...)
	if dotGit := filepath.Join(repository.Top, ".git"); repository.Top != "" && !sandbox.IsFolder(dotGit) {
		controls.Pointers = append(controls.Pointers, dotGit)
	}
	if repository.IsWorktree() {
		controls.Pointers = append(controls.Pointers, filepath.Join(repository.GitDir, "commondir"), filepath.Join(repository.GitDir, "gitdir"))
	}
	return controls
}

// runsOf takes every value, not only the last: which one is in force can change.
func (r Reader) runsOf(configs []Config) (runs sandbox.GitRuns) {
	for _, config := range configs {
		for _, e := range config.Entries {
			switch {
			case e.Value == "":
			case e.Key() == "core.hookspath":
				runs.HookFolders = append(runs.HookFolders, r.expandHome(e.Value))
			case e.Key() == "init.templatedir":
				template := r.expandHome(e.Value)
				runs.HookFolders = append(runs.HookFolders, template+"/hooks")
				runs.Programs = append(runs.Programs, sandbox.Program{Path: template + "/config"})
			default:
				for _, program := range r.programsIn(commandIn(e)) {
					if e.Section == "alias" && r.isOfProject(program.Path) {
						runs.Aliased = append(runs.Aliased, program)
					} else {
						runs.Programs = append(runs.Programs, program)
					}
				}
			}
		}
	}
	return runs
}

// isOfProject holds for a path that depends on where the user works: a relative one, or one in
// a folder on PATH that commands work in, such as an active virtual environment.
func (r Reader) isOfProject(path string) bool {
	return !filepath.IsAbs(path) || slices.Contains(r.Path, filepath.Dir(path)) && r.isWritable(path)
}

func (r Reader) isWritable(path string) bool {
	return slices.ContainsFunc(r.Writable, func(dir string) bool { return sandbox.Within(path, dir) })
}

// programsIn gives paths alone: a bare name is looked up on PATH.
func (r Reader) programsIn(line string) (programs []sandbox.Program) {
	if line == "" || line == "git" || strings.HasPrefix(line, "git ") && !strings.ContainsAny(line, "/;|&") {
		return nil
	}
	// Some settings are a path that no shell reads, which may hold spaces.
	if filepath.IsAbs(line) && strings.Contains(line, " ") {
		programs = append(programs, sandbox.Program{Path: line, Guessed: true})
	}
	for _, program := range programsIn(line) {
		program.Path = r.expandWord(program.Path)
		if !strings.Contains(program.Path, "/") {
			program.Path = r.lookUp(program.Path)
		}
		if program.Path != "" && !strings.ContainsAny(program.Path, "$%*\n\x00") {
			programs = append(programs, program)
		}
	}
	return programs
}

func (r Reader) lookUp(name string) string {
	for _, dir := range r.Path {
		if path := dir + "/" + name; sandbox.IsFile(path) {
			return path
		}
	}
	return ""
}

// locate finds what is named, from a work tree. With no work tree it finds the absolute paths.
func (r Reader) locate(top string, runs sandbox.GitRuns) (controls Controls) {
	for _, folder := range runs.HookFolders {
		if top != "" || filepath.IsAbs(folder) {
			controls.Hooks = append(controls.Hooks, r.hooksIn(from(top, folder), top)...)
		}
	}
	controls.Programs = locatePrograms(top, runs.Programs)
	controls.Aliased = locatePrograms(top, runs.Aliased)
	return controls
}

func locatePrograms(top string, programs []sandbox.Program) (paths []string) {
	for _, program := range programs {
		path := from(top, program.Path)
		if (top != "" || filepath.IsAbs(program.Path)) && (sandbox.IsFile(path) || !program.Guessed && !sandbox.IsFolder(path)) {
			paths = append(paths, path)
		}
	}
	return paths
}

// storesIn finds the files of "credential.helper = store --file PATH" and of http.cookieFile. Git runs helpers in the work tree.
func (r Reader) storesIn(configs []Config, top string) (paths []string) {
	for _, config := range configs {
		for _, e := range config.Entries {
			if e.Key() == "http.cookiefile" && e.Value != "" {
				paths = append(paths, filepath.Clean(from(top, r.expandHome(e.Value))))
			}
			if e.Key() != "credential.helper" {
				continue
			}
			words := splitCommands(strings.NewReplacer("--file=", "--file ", "netrc -f ", "netrc --file ", "${HOME}", "$HOME").Replace(e.Value))[0]
			if at := slices.Index(words, "--file") + 1; at > 0 && at < len(words) {
				paths = append(paths, filepath.Clean(from(top, asPath(r.expandWord(words[at])))))
			}
		}
	}
	return slices.DeleteFunc(paths, sandbox.IsFolder)
}
