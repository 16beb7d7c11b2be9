package gitrepo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// Question is all that Discover goes by, besides the files.
type Question struct {
	Workspace string
	// Writable are the paths that commands can change.
	Writable []string
	Home     string
	Path     []string
	// Global are the user's config files that are in force, in order.
	Global []string
	// OtherConfigs are the system's, and the user's that another shell may have in force.
	OtherConfigs []string
	// Commands are the lines that variables such as GIT_SSH_COMMAND have git run.
	Commands []string
}

// Answer is what a policy needs to know of git, and a cell cannot see for itself.
// Only GitDirs and WorktreeLinks lead to grants; Check vets those.
type Answer struct {
	// GitDirs are the workspace's git folders that lie outside it: the one with the
	// objects, and then that of a linked worktree.
	GitDirs []string
	// WorktreeLinks are the .git files of the other worktrees of the repository and its submodules.
	WorktreeLinks []string
	// Enclosing is the work tree that the workspace is only a part of, or "".
	Enclosing string
	// Global and Local are the settings in force for the workspace: the user's, and the repository's.
	Global, Local []Setting

	// Configs are the files of settings that were read, or looked for.
	Configs []string
	// WithCredentials are those of the user's own that hold one.
	WithCredentials []string
	// Controls are what git reads as settings or runs, for the user and in the repositories around each writable path.
	Controls []string
	// Named are the files that their hooks mention.
	Named []string
	// Shared is what the user's settings name relative to a work tree.
	Shared sandbox.GitRuns
}

// Discover reads the user's settings, and the repositories around the workspace and
// the writable paths. Those inside a grant are left to the cell, which walks it anyway.
func Discover(q Question) (a Answer) {
	r := Reader{Home: q.Home, Path: q.Path, Writable: q.Writable}
	user := r.readAll(slices.Concat(q.Global, q.OtherConfigs)...)
	r.Shared = r.runsOf(user)
	for _, line := range q.Commands {
		r.Shared.Programs = append(r.Shared.Programs, r.programsIn(line)...)
	}
	everywhere := r.locate("", r.Shared)
	everywhere.Configs = user
	a.addControls(everywhere)
	for _, config := range user {
		if slices.ContainsFunc(config.Entries, holdsCredential) {
			a.WithCredentials = append(a.WithCredentials, config.Path)
		}
	}
	a.Named = r.Named(Repository{Top: q.Workspace}, everywhere)
	r.Shared.HookFolders = slices.DeleteFunc(r.Shared.HookFolders, filepath.IsAbs)
	r.Shared.Programs = slices.DeleteFunc(r.Shared.Programs, func(p sandbox.Program) bool { return filepath.IsAbs(p.Path) })
	a.Shared = r.Shared

	around := Around(q.Workspace)
	own := Repository{q.Workspace, filepath.Join(q.Workspace, ".git")}
	if len(around) > 0 && around[0].Top == q.Workspace {
		a.addOwn(around[0])
	}
	a.Enclosing = Enclosing(q.Workspace, q.Home)
	if len(a.GitDirs) > 0 {
		own = around[0]
	}
	a.Global = r.inForce(user, own.GitDir, q.Global...)
	local := filepath.Join(own.Common(), "config")
	a.Local = r.inForce(r.readAll(local), own.GitDir, local)

	for _, path := range q.Writable {
		if path != q.Workspace {
			around = append(around, Around(path)...)
		}
	}
	for i, repository := range around {
		if slices.Index(around, repository) == i {
			controls := r.Inspect(repository)
			a.addControls(controls)
			a.Named = append(a.Named, r.Named(repository, controls)...)
		}
	}
	return a
}

func (a *Answer) addControls(controls Controls) {
	a.Controls = append(a.Controls, controls.Paths()...)
	for _, config := range controls.Configs {
		a.Configs = append(a.Configs, config.Path)
	}
}

// addOwn follows the workspace's .git. It may come from a stranger, so a folder outside
// counts only if it is a repository and names this workspace in return.
func (a *Answer) addOwn(own Repository) {
	switch {
	case sandbox.Within(own.GitDir, own.Top):
	case !isGitDir(own.Common()):
		return
	case own.IsWorktree() && worktreeOf(own.GitDir).repository() == own:
		a.GitDirs = []string{own.Common(), own.GitDir}
	case strings.Contains(own.GitDir, "/modules/") && withTop(own.GitDir, "") == own:
		a.GitDirs = []string{own.GitDir}
	default:
		return
	}
	for _, member := range own.Family() {
		if member.IsWorktree() && member.Top != "" && member != own {
			a.WorktreeLinks = append(a.WorktreeLinks, filepath.Join(member.Top, ".git"))
		}
	}
}

// Check refuses an answer that would open more than a git folder or a .git file. It parses nothing.
func (a *Answer) Check(q Question) error {
	isExact := func(path string) bool { return filepath.IsAbs(path) && realPath(path) == path }
	for i, dir := range a.GitDirs {
		isCommon := i == 0 && isGitDir(dir) && dir != "/" && !sandbox.Within(realPath(q.Home), dir)
		isRecord := i == 1 && filepath.Dir(dir) == filepath.Join(a.GitDirs[0], "worktrees")
		if !isExact(dir) || !isCommon && !isRecord {
			return fmt.Errorf("%s is not a git folder of the workspace", dir)
		}
	}
	for _, link := range a.WorktreeLinks {
		if !isExact(link) || filepath.Base(link) != ".git" || !isFile(link) {
			return fmt.Errorf("%s is not a worktree's .git file", link)
		}
	}
	return nil
}
