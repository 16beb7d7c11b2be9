package guard

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
)

// sweep undoes what no mount can prevent: control files where there were none. It gives the notes so far.
func (r *repositories) sweep(forbidden []string) (notes []string) {
	for repository, known := range r.users {
		if !r.policy.Writable(repository.Top) || !r.isInPlace(repository) {
			continue
		}
		if known.movable {
			forbidden = append(forbidden, filepath.Join(repository.GitDir, "commondir"))
		}
		// With .git spoilt, git would take the work tree itself for a git folder.
		if !known.looseHead && (exists(filepath.Join(repository.Top, "refs")) || exists(filepath.Join(repository.Top, "commondir"))) {
			forbidden = append(forbidden, filepath.Join(repository.Top, "HEAD"))
		}
	}
	for _, path := range forbidden {
		r.setAside(path)
	}
	notes, r.notes = r.notes, nil
	return notes
}

// disarmMade takes the hooks, and the settings that run programs, out of the repositories
// that commands have made. It reports whether the rules must be built again.
func (r *repositories) disarmMade() (changed bool) {
	changed = r.update()
	for _, repository := range r.made {
		switch {
		case !r.isOwnedByCommands(repository):
			r.setAside(filepath.Join(repository.Top, ".git"))
		case r.isTheProjects(repository):
			// The user will work in this one, so it keeps only what is known to be harmless.
			r.disarm(repository, gitrepo.IsPlain)
			r.adopt(repository)
			changed = true
		default:
			r.disarm(repository, func(e gitconfig.Entry) bool { return !gitrepo.Runs(e) })
		}
	}
	r.made = slices.DeleteFunc(r.made, func(repository gitrepo.Repository) bool { return r.users[repository] != nil })
	return changed
}

// followGitlinks finds the repositories that git status would enter and the search has
// passed over, as in node_modules. It reports whether there are new ones.
func (r *repositories) followGitlinks(git Git) (found bool) {
	known := slices.AppendSeq(slices.Clone(r.made), maps.Keys(r.users))
	for i := 0; i < len(known); i++ {
		if !r.policy.Writable(known[i].Top) && known[i].Top != r.policy.Top {
			continue
		}
		for _, linked := range known[i].Gitlinks(git) {
			if !slices.Contains(known, linked) {
				known, r.linked, found = append(known, linked), append(r.linked, linked.Top), true
			}
		}
	}
	return found
}

// isOwnedByCommands is false for a .git that leads to a folder which cannot be disarmed,
// or which makes another work tree of the workspace.
func (r *repositories) isOwnedByCommands(repository gitrepo.Repository) bool {
	if repository.Top == r.policy.Workspace {
		return repository.GitDir == filepath.Join(repository.Top, ".git")
	}
	return repository.Top == "" || r.policy.Writable(repository.GitDir)
}

// isTheProjects holds for a repository in the workspace's own folder, and a submodule of one of the user's.
func (r *repositories) isTheProjects(repository gitrepo.Repository) bool {
	for other := range r.users {
		if sandbox.Within(repository.GitDir, filepath.Join(other.GitDir, "modules")) && !repository.IsWorktree() {
			return true
		}
	}
	return repository.Top == r.policy.Workspace
}

func (r *repositories) disarm(repository gitrepo.Repository, keep func(gitconfig.Entry) bool) {
	for other := range r.users {
		if other.GitDir == repository.GitDir {
			return
		}
	}
	if info, err := os.Stat(repository.GitDir); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(repository.GitDir, 0o755)
	}
	if repository.Redirected() {
		r.setAside(filepath.Join(repository.GitDir, "commondir"))
	}
	r.disarmConfig(filepath.Join(repository.GitDir, "config.worktree"), keep)
	r.disarmConfig(filepath.Join(repository.GitDir, "config"), keep)
	hooks := filepath.Join(repository.GitDir, "hooks")
	info, err := os.Lstat(hooks)
	if err == nil && (!info.IsDir() || info.Mode()&0o500 != 0o500 || len(gitrepo.ActiveHooks(hooks)) > 0) {
		r.setAside(hooks)
	}
}

func (r *repositories) disarmConfig(path string, keep func(gitconfig.Entry) bool) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	config := gitrepo.ReadConfig(path)
	kept := slices.DeleteFunc(slices.Clone(config.Entries), func(e gitconfig.Entry) bool { return !keep(e) })
	if info.Mode().IsRegular() && info.Mode()&0o400 != 0 && !config.Broken && len(kept) == len(config.Entries) {
		return
	}
	r.setAside(path)
	if out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_, _ = out.WriteString(kept.String())
		_ = out.Close()
	}
}

// setAside renames a file so that it is ignored. Nothing is deleted: it may be the user's.
func (r *repositories) setAside(path string) {
	if !exists(path) || !r.policy.Writable(path) {
		return
	}
	aside := path + ".disabled"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprintf("%s.disabled%d", path, n)
	}
	err := os.Rename(path, aside)
	if os.IsPermission(err) && os.Chmod(filepath.Dir(path), 0o755) == nil {
		err = os.Rename(path, aside)
	}
	outcome := "so it was set aside as " + filepath.Base(aside)
	if err != nil {
		outcome = fmt.Sprintf("and could not be set aside (%v); remove it before you use either", err)
	}
	r.notes = append(r.notes, path+" could make your git or nullray run a program, "+outcome)
}
