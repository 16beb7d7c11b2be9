package unasked

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/profiles/userfile"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
)

// repositoryIn also finds a bare repository among tracked files, which a clone brings along with its config.
func (s *search) repositoryIn(dir string, entries []fs.DirEntry) {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if has(".git") {
		s.repositoryAt(dir)
	}
	if has("HEAD") && has("objects") && has("refs") {
		s.repository(gitrepo.Repository{GitDir: dir})
	}
}

func (s *search) repositoryAt(top string) {
	if repository, found := gitrepo.At(top); found {
		s.repository(repository)
	}
}

func (s *search) repository(repository gitrepo.Repository) {
	controls := gitrepo.Reader{}.Inspect(repository)
	for _, config := range controls.Configs {
		s.config(config)
	}
	for _, place := range controls.Hooks {
		for _, hook := range append(gitrepo.ActiveHooks(place), place) {
			if stat, err := os.Stat(hook); err == nil && stat.Mode().IsRegular() && stat.Mode()&0o111 != 0 {
				text, _ := s.read(hook)
				s.Items = append(s.Items, scriptFinding(s.relative(hook), text, minor, "git runs it as a hook"))
			}
		}
	}
}

func (s *search) config(config gitrepo.Config) {
	name := s.relative(config.Path)
	s.GitConfigs = append(s.GitConfigs, name)
	text, _ := s.read(config.Path)
	var items []app.Finding
	for _, entry := range config.Entries {
		shown, isShown := gitrepo.WithoutCredentials(entry)
		if !isShown || !gitrepo.Runs(entry) {
			continue
		}
		line := 1
		if len(items) < maxPlaced {
			line = userfile.LineAt(text, strings.Index(text, entry.Value))
		}
		items = append(items, commandFinding(name, line, severityOf(entry), shown.Variable().String()+": git runs or reads it", shown.Value))
	}
	s.add(name, items, !config.Broken)
}

// Withheld names the settings that run a program and may hold a credential. No cell
// is shown those, so it is for the agent to call.
func Withheld(workspace string, gitConfigs []string) (items []app.Finding) {
	for _, name := range gitConfigs {
		for _, entry := range gitrepo.ReadConfig(filepath.Join(workspace, name)).Entries {
			if _, isShown := gitrepo.WithoutCredentials(entry); !isShown && gitrepo.Runs(entry) {
				items = append(items, commandFinding(name, 1, severityOf(entry), entry.Key()+": git runs it", "not shown, as it may hold a credential"))
			}
		}
	}
	return items
}

func severityOf(entry gitconfig.Entry) string {
	switch {
	case entry.Key() == "core.fsmonitor":
		return major // a shell's prompt or an editor sets it off, with git status
	case entry.Section == "alias", entry.Key() == "core.hookspath":
		return info
	}
	return minor
}

func (s *search) relative(path string) string {
	name, _ := filepath.Rel(s.files.Root(), path)
	return name
}
