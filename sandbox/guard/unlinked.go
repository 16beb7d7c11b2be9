package guard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox/gitindex"
	"nullray/sandbox/gitrepo"
)

// unlinked is a worktree or submodule whose .git file a command has removed. Git and rm take that
// file before its folder, so only the end of the command shows whether the folder was to go too.
type unlinked struct {
	// folder stays open, so that it is found after a move and never mistaken for a new one of that name.
	folder *os.File
	dotGit Version
	gitDir string
	known  *usersRepository
}

// noteUnlinking must come after the mount on a .git file is lifted, since commands can write to what that shows.
func (r *repositories) noteUnlinking(dir int, rule *Rule) {
	if rule.Renewal == nil || rule.Renewal.isSound == nil {
		return
	}
	for repository, known := range r.users {
		if repository.GitDir != rule.Renewal.gitDir || repository.Top == "" {
			continue
		}
		dotGit, readErr := VersionAt(dir, ".git")
		folder, err := os.OpenFile(FDPath(dir), unix.O_PATH|unix.O_DIRECTORY, 0)
		if errors.Join(readErr, err) != nil {
			_ = folder.Close()
			return
		}
		r.unlinked = append(r.unlinked, unlinked{folder, dotGit, repository.GitDir, known})
		return
	}
}

// relinkAll puts back each .git file that has gone without its folder.
func (r *repositories) relinkAll() {
	for _, u := range r.unlinked {
		if top, err := Identify(int(u.folder.Fd())); err == nil && top.Stat.Nlink > 0 && r.lacksLink(u, top.Path) {
			r.relink(u, top.Path)
		}
		_ = u.folder.Close()
	}
	r.unlinked = nil
}

// lacksLink holds for a folder that still has files, and that git still takes for a checkout.
func (r *repositories) lacksLink(u unlinked, top string) bool {
	entries, _ := os.ReadDir(top)
	hasFiles := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() != ".git" })
	orphan := gitrepo.Repository{GitDir: u.gitDir}
	if now, _ := gitrepo.At(top); !hasFiles || now.GitDir == u.gitDir || r.users[orphan] != u.known {
		return false
	}
	if orphan.IsWorktree() {
		return exists(filepath.Join(u.gitDir, "commondir")) && !orphan.Redirected()
	}
	// After "git rm --cached", removing the file is how a submodule becomes a plain folder.
	staged, err := r.git(filepath.Dir(top), []string{"--literal-pathspecs", "ls-files", "--stage", "--", filepath.Base(top)})
	return err != nil || gitindex.ListsGitlink(string(staged))
}

func (r *repositories) relink(u unlinked, top string) {
	path := filepath.Join(top, ".git")
	r.setAside(path)
	outcome := "so it was put back"
	if err := putVersion(int(u.folder.Fd()), ".git", u.dotGit); err != nil {
		outcome = "and could not be put back: " + err.Error()
	}
	r.notes = append(r.notes, r.tree.short(path)+" may be removed only with its folder, "+outcome)
	if repository, _ := gitrepo.At(top); repository.GitDir == u.gitDir {
		delete(r.users, gitrepo.Repository{GitDir: u.gitDir})
		delete(r.vacated, path)
		r.users[repository], u.known.isOrphan, r.changed = u.known, false, true
	}
}
