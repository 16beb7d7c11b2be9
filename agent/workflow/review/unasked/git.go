package unasked

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
		name := s.relative(config.Path)
		if config.Broken {
			s.Unread = append(s.Unread, name)
		}
		text, _ := s.read(config.Path)
		running := slices.DeleteFunc(slices.Clone(config.Entries), func(e gitconfig.Entry) bool { return !gitrepo.Runs(e) })
		for i, entry := range running {
			line := 1
			if i < maxPlaced {
				line = lineAt(text, strings.Index(text, entry.Value))
			}
			s.Items = append(s.Items, commandFinding(name, line, severityOf(entry), entry.Variable().String()+": git runs or reads it", entry.Value))
		}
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
