package gitrepo

import (
	"path/filepath"
	"slices"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
)

// Discover reads the user's settings, and the repositories around the workspace and
// the writable paths. Those inside a grant are left to the cell, which walks it anyway.
func Discover(q discovery.Question) (a discovery.Answer) {
	r := Reader{Home: q.Home, Path: q.Path, Variables: q.Variables, Writable: q.Writable}
	user := r.readAll(slices.Concat(q.Global, q.OtherConfigs)...)
	r.Shared = r.runsOf(append(slices.Clip(user), Config{Entries: exported(q.Variables)}))
	everywhere := r.locate("", r.Shared)
	everywhere.Configs = user
	addControls(&a, everywhere)
	a.Stores = r.storesIn(user, q.Workspace)
	for _, config := range user {
		if config.HoldsCredentials() {
			a.WithCredentials = append(a.WithCredentials, config.Path)
		}
	}
	a.Named = r.Named(Repository{Top: q.Workspace}, everywhere)
	r.Shared.HookFolders = slices.DeleteFunc(r.Shared.HookFolders, filepath.IsAbs)
	r.Shared.Programs = slices.DeleteFunc(r.Shared.Programs, func(p sandbox.Program) bool { return filepath.IsAbs(p.Path) })
	a.Shared = r.Shared

	around := Around(q.Workspace)
	own := Repository{q.WorkTree(), filepath.Join(q.WorkTree(), ".git")}
	if len(around) > 0 && around[0].Top == q.WorkTree() {
		addOwn(&a, around[0])
	}
	if len(a.GitDirs) > 0 {
		own = around[0]
	}
	local := filepath.Join(own.Common(), "config")
	locals := r.readAll(local)
	// Credentials go to these remotes, so a command's change of branch must not choose them.
	fixed := circumstances{gitDir: own.GitDir, named: q.Named}
	a.Remotes, a.Headers = remotesIn(slices.Concat(r.inForce(user, fixed, q.Global...), r.inForce(locals, fixed, local)))
	c := r.newCarrier(q, a.GitDirs, user, own)
	c.carry(&a, q, r.inForce(user, c.now, q.Global...), r.includedFromOutside(own, r.inForce(locals, c.now, local)))

	for _, path := range q.Writable {
		if path != q.Workspace {
			around = append(around, Around(path)...)
		}
	}
	for i, repository := range around {
		if slices.Index(around, repository) == i {
			controls := r.Inspect(repository)
			addControls(&a, controls)
			a.RuleFiles = append(a.RuleFiles, r.RuleFiles(repository)...)
			a.Stores = append(a.Stores, r.storesIn(controls.Configs, repository.Top)...)
			a.Named = append(a.Named, r.Named(repository, controls)...)
		}
	}
	return a
}

func addControls(a *discovery.Answer, controls Controls) {
	a.Controls = append(a.Controls, controls.Paths()...)
	for _, config := range controls.Configs {
		a.Configs = append(a.Configs, config.Path)
	}
}

// addOwn follows the workspace's .git. It may come from a stranger, so a folder outside
// counts only if it is a repository and names this workspace in return: by core.worktree, or in a worktree's record.
func addOwn(a *discovery.Answer, own Repository) {
	switch {
	case sandbox.Within(own.GitDir, own.Top):
	case !discovery.IsGitDir(own.Common()):
		return
	case own.IsWorktree() && worktreeOf(own.GitDir).repository() == own:
		a.GitDirs = []string{own.Common(), own.GitDir}
	case !sandbox.Within(own.Top, own.GitDir) && withTop(own.GitDir, "") == own:
		a.GitDirs = []string{own.GitDir}
	default:
		a.Unproven = []discovery.Unproven{{Folder: own.Common(), Why: whyUnproven(own)}}
		return
	}
	a.Unproven = own.objectsElsewhere()
	for _, member := range own.Family() {
		if member.IsWorktree() && member.Top != "" && member != own {
			a.WorktreeLinks = append(a.WorktreeLinks, filepath.Join(member.Top, ".git"))
		}
	}
}

// whyUnproven offers the proof only for a folder that no other work tree has a claim to.
func whyUnproven(own Repository) string {
	why := "git's folder " + own.GitDir + " does not name this checkout as its own, so it is not granted; if you put it there, "
	grant := "name " + own.Common() + " in NULLRAY_SANDBOX_EXTRA_RW"
	isClaimed := withTop(own.GitDir, "").Top != "" || ReadConfig(filepath.Join(own.GitDir, "config")).Entries.Get("core.bare") == "true"
	if own.IsWorktree() || isClaimed || sandbox.Within(own.Top, own.GitDir) {
		return why + grant
	}
	return why + `run git config core.worktree "$PWD" in ` + own.Top + " outside the jail, or " + grant
}

// WorkTreeOf gives the work tree that a git folder, or the record of a
// linked worktree, names. It reads nothing outside that folder.
func WorkTreeOf(gitDir string) string {
	if (Repository{GitDir: gitDir}).IsWorktree() {
		return filepath.Dir(worktreeOf(gitDir).Link)
	}
	return namedTop(gitDir)
}
