package guard

import (
	"io/fs"
	"path/filepath"
	"slices"

	"nullray/sandbox"
	"nullray/sandbox/pem"
)

// unsearchedIn tells the entries of a folder that a tool has put there. People keep files of their own among those too.
func (t *tree) unsearchedIn(path string, isBare bool, holds func(name string) bool) func(fs.DirEntry) bool {
	// Of an environment that is a toolchain, the policy says which parts were installed.
	isToolchain := func(g sandbox.Grant) bool { return g.Implicit && g.Path == path }
	switch {
	case t.isGitFolder(path):
		return isGitsOwn
	case isBare:
		return isGitsData
	case !isEnvironment(holds) || path == t.policy.Workspace || slices.ContainsFunc(t.policy.Grants, isToolchain):
		return func(fs.DirEntry) bool { return false }
	case holds("pyvenv.cfg"):
		return isInstalledInVirtualenv
	case path == t.rootOf(path):
		return fs.DirEntry.IsDir
	}
	return func(fs.DirEntry) bool { return true }
}

// isGitFolder holds for one that belongs to a work tree.
func (t *tree) isGitFolder(path string) bool {
	return filepath.Base(path) == ".git" && path != t.rootOf(path) || slices.Contains(t.policy.GitDirs, path)
}

func isEnvironment(holds func(name string) bool) bool {
	return holds("bin") && (holds("pyvenv.cfg") || holds("conda-meta")) && !holds(".git")
}

func isInstalledInVirtualenv(entry fs.DirEntry) bool {
	return slices.Contains([]string{"bin", "lib", "lib64", "include", "share", "man"}, entry.Name())
}

// isGitsData holds for the folders of objects and refs. A branch may have a secret's name.
func isGitsData(entry fs.DirEntry) bool {
	return slices.Contains([]string{"objects", "refs", "logs", "reftable", "lfs", "annex", "rr-cache", "svn"}, entry.Name())
}

// isGitsOwn leaves the secret files, and the folders that git does not make, such as one for worktrees.
func isGitsOwn(entry fs.DirEntry) bool {
	if !entry.IsDir() {
		return !sandbox.IsSecretFile(entry.Name()) && !pem.IsNamed(entry.Name())
	}
	own := []string{"hooks", "info", "branches", "modules", "worktrees", "rebase-merge", "rebase-apply", "sequencer", "lost-found", "subtree-cache"}
	return isGitsData(entry) || slices.Contains(own, entry.Name())
}
