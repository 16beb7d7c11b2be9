// Package gitrepo is all that nullray knows of git's files: where a repository's
// folders lie, and what git reads as settings or runs. It reads them as data, and runs no git.
package gitrepo

import (
	"os"
	"path/filepath"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/safefile"
)

// Repository is one place from which git can be run. Its paths hold no symlink.
type Repository struct {
	// Top is the work tree; "" if there is none, or it is not known.
	Top string
	// GitDir has HEAD and the index.
	GitDir string
}

// At gives the repository whose .git lies in a folder.
func At(top string) (_ Repository, found bool) {
	dotGit := filepath.Join(top, ".git")
	if sandbox.IsFolder(dotGit) {
		return Repository{top, sandbox.RealPath(dotGit)}, true
	}
	if target, isLink := strings.CutPrefix(readLine(dotGit), "gitdir:"); isLink {
		return Repository{top, sandbox.RealPath(from(top, strings.TrimSpace(target)))}, true
	}
	// A symlink may lead where the caller cannot look.
	if _, err := os.Readlink(dotGit); err == nil {
		return Repository{top, sandbox.RealPath(dotGit)}, true
	}
	return Repository{}, false
}

// Around gives the repositories that hold a path, the nearest first.
func Around(path string) (found []Repository) {
	for dir := path; ; dir = filepath.Dir(dir) {
		if repository, ok := At(dir); ok {
			found = append(found, repository)
		} else if discovery.IsGitDir(dir) {
			found = append(found, Repository{GitDir: dir})
		}
		if dir == "/" {
			return found
		}
	}
}

// IsWorktree reports whether GitDir is only the record of a linked worktree.
func (r Repository) IsWorktree() bool {
	return filepath.Base(filepath.Dir(r.GitDir)) == "worktrees" && !sandbox.Exists(filepath.Join(r.GitDir, "objects"))
}

// IsSubmodule reports whether GitDir lies among the modules of another repository.
func (r Repository) IsSubmodule() bool {
	above, _, found := strings.Cut(r.GitDir, "/modules/")
	return strings.Contains(r.GitDir, ".git/modules/") || found && sandbox.Exists(filepath.Join(above, "HEAD"))
}

// Common is the git folder with the config, the hooks and the objects.
func (r Repository) Common() string {
	if r.IsWorktree() {
		return filepath.Dir(filepath.Dir(r.GitDir))
	}
	return r.GitDir
}

// Redirected reports whether a commondir file sends git elsewhere than Common.
func (r Repository) Redirected() bool {
	file := filepath.Join(r.GitDir, "commondir")
	if !r.IsWorktree() {
		return sandbox.Exists(file)
	}
	return sandbox.Exists(file) && sandbox.RealPath(from(r.GitDir, readLine(file))) != r.Common()
}

// Family is the repository with the worktrees and submodules that its git folder holds.
func (r Repository) Family() []Repository {
	family := []Repository{r}
	// A link is followed as git would, but only once: it may lead round in a circle.
	seen := map[string]bool{r.GitDir: true}
	add := func(members ...Repository) {
		for _, member := range members {
			if !seen[member.GitDir] {
				seen[member.GitDir] = true
				family = append(family, member)
			}
		}
	}
	add(withTop(r.Common(), r.GitDir))
	for i := 0; i < len(family); i++ {
		gitDir := family[i].GitDir
		for _, worktree := range Worktrees(gitDir) {
			add(worktree.repository())
		}
		if modules := filepath.Join(gitDir, "modules"); sandbox.Exists(modules) {
			for _, submodule := range gitDirsIn(sandbox.RealPath(modules)) {
				add(withTop(submodule, ""))
			}
		}
	}
	return family
}

// withTop finds a git folder's work tree, unless it is the one that is known already.
func withTop(gitDir, known string) Repository {
	if gitDir == known {
		return Repository{GitDir: gitDir}
	}
	if repository, _ := At(namedTop(gitDir)); repository.GitDir == gitDir {
		return repository
	}
	return Repository{GitDir: gitDir}
}

func namedTop(gitDir string) string {
	named := ReadConfig(filepath.Join(gitDir, "config")).Entries.Get("core.worktree")
	if named == "" {
		return filepath.Dir(gitDir)
	}
	return sandbox.RealPath(from(gitDir, named))
}

// gitDirsIn finds git folders below dir, through no symlink. A submodule's name may hold slashes.
func gitDirsIn(dir string) (found []string) {
	for _, entry := range readDir(dir) {
		sub := filepath.Join(dir, entry.Name())
		switch {
		case !entry.IsDir():
		case sandbox.Exists(filepath.Join(sub, "HEAD")) || sandbox.Exists(filepath.Join(sub, "config")):
			found = append(found, sub)
		default:
			found = append(found, gitDirsIn(sub)...)
		}
	}
	return found
}

// Worktree is a linked worktree as its repository records it.
type Worktree struct {
	Record string // its folder under worktrees/
	Link   string // where the record says that its .git file is
}

// Worktrees lists the records in a git folder.
func Worktrees(gitDir string) (found []Worktree) {
	records := filepath.Join(gitDir, "worktrees")
	for _, entry := range readDir(records) {
		if entry.IsDir() {
			found = append(found, worktreeOf(filepath.Join(records, entry.Name())))
		}
	}
	return found
}

func worktreeOf(record string) Worktree {
	return Worktree{record, sandbox.RealPath(from(record, readLine(filepath.Join(record, "gitdir"))))}
}

// repository has a Top only if the .git file names the record in return: commands can write a record.
func (w Worktree) repository() Repository {
	if filepath.Base(w.Link) == ".git" && !sandbox.IsFolder(w.Link) {
		if repository, _ := At(filepath.Dir(w.Link)); repository.GitDir == w.Record {
			return repository
		}
	}
	return Repository{GitDir: w.Record}
}

// from leaves ".." in, since after a symlink only the kernel knows where it leads.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

func readDir(path string) []os.DirEntry {
	entries, _ := os.ReadDir(path)
	return entries
}

func readLine(path string) string {
	text, _ := safefile.ReadStart(path, 8<<10)
	return strings.TrimSpace(string(text))
}
