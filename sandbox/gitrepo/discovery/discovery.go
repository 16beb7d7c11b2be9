// Package discovery is how the supervisor learns of repositories without opening a file of theirs:
// it asks an inspector, which runs package gitrepo, and checks what would lead to a grant.
package discovery

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// The inspector's jobs.
const (
	Git inspect.Job[Question, Answer] = "git's files"
	// WorkTree gives the work tree that a git folder names as its own.
	WorkTree inspect.Job[string, string] = "a git folder"
	// Fossil reports whether a Fossil repository lists a checkout.
	Fossil inspect.Job[Checkout, bool] = "a Fossil repository"
)

// Checkout is a Fossil checkout, and the repository that it names.
type Checkout struct{ Folder, Repository string }

// Question is all that discovery goes by, besides the files.
type Question struct {
	Workspace string
	// Top is the work tree of which the workspace is only a subfolder, or "".
	Top string
	// Named are the workspace and the writable grants as the user has spelt them, symlinks and all.
	Named []string
	// Copies is the folder for subagents' copies of the workspace.
	Copies string
	// Writable are the paths that commands can change, but for Shut.
	Writable []string
	Shut     []sandbox.Denial
	Home     string
	Path     []string
	// Folder holds the user's files "ignore" and "attributes".
	Folder string
	// Global are the user's config files that are in force, in order.
	Global []string
	// OtherConfigs are the system's, and the user's that another shell may have in force.
	OtherConfigs []string
	// Variables are those of the user's that begin with GIT_, or that may be part of a path.
	Variables map[string]string
}

// WorkTree is where the workspace's .git would lie.
func (q Question) WorkTree() string { return cmp.Or(q.Top, q.Workspace) }

// Answer is what a policy needs to know of git, and a cell cannot see for itself.
// Only GitDirs, WorktreeLinks, RuleFiles and HookFolder lead to grants.
type Answer struct {
	// GitDirs are the workspace's git folders that lie outside it: the one with the
	// objects, and then that of a linked worktree.
	GitDirs []string
	// Unproven are a git folder that does not name the workspace in return, and objects that lie elsewhere.
	Unproven []Unproven
	// WorktreeLinks are the .git files of the other worktrees of the repository and its submodules.
	WorktreeLinks []string

	// RuleFiles are those of ignore rules and attributes that the configs of these repositories name.
	RuleFiles []string
	// HookFolder is the user's global core.hooksPath, or "".
	HookFolder string
	// Configs are the files of settings that were read, or looked for.
	Configs []string
	// WithCredentials are those of the user's own that hold one.
	WithCredentials []string
	// Stores are the files in which those settings have git keep passwords.
	Stores []string
	// Controls are what git reads as settings or runs, for the user and in the repositories around each writable path.
	Controls []string
	// Named are the files that their hooks mention.
	Named []string
	// Shared is what the user's settings name relative to a work tree.
	Shared sandbox.GitRuns

	// Config and Ignore are the text of a cell's global git files, and Files that of those which Config names, by name.
	Config, Ignore string
	Files          map[string]string

	Remotes []Remote
	Headers []Header
}

// Unproven is a folder that git needs and that is not granted unasked, and what to tell the user of it.
type Unproven struct {
	Folder, Why string
	IsOnlyRead  bool
}

// Remote is one of the repository's remotes, as git would resolve its URLs.
type Remote struct{ Name, FetchURL, PushURL string }

// Header is an HTTP header that is meant for a URL, as a CI checkout leaves one.
type Header struct{ URL, Value string }

// Run asks an inspector that can read what the policy grants.
func Run(readable sandbox.Policy, q Question) (Answer, error) {
	a, err := Git.Ask(readable, q)
	a.Confirm(q)
	return a, err
}

// Confirm drops whatever the answer would open and cannot be confirmed, since the workspace may come from a stranger.
func (a *Answer) Confirm(q Question) {
	if len(a.GitDirs) > 0 && !areOwn(a.GitDirs, q) {
		a.GitDirs, a.WorktreeLinks = nil, nil
	}
	a.WorktreeLinks = slices.DeleteFunc(a.WorktreeLinks, func(link string) bool { return !isGitFile(link) })
	a.RuleFiles = slices.DeleteFunc(a.RuleFiles, func(path string) bool { return !q.isRuleFile(path) })
	if !q.isHookFolder(a.HookFolder) {
		a.HookFolder = ""
	}
}

// isHookFolder goes by the name that the folder really has, as isRuleFile does. A repository's own hooks may hold its tokens.
func (q Question) isHookFolder(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	resolved := sandbox.RealPath(path)
	isForHooks := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(resolved), "s"), "hook")
	return isForHooks && sandbox.IsFolder(resolved) && !IsGitDir(filepath.Dir(resolved)) &&
		!sandbox.Within(sandbox.RealPath(q.Home), resolved) && !sandbox.IsSecret(resolved+"/")
}

// isRuleFile holds for a file that the user keeps for git, and for no project in particular. It goes by
// the name that the file really has, so that a stranger's config can open no other.
func (q Question) isRuleFile(path string) bool {
	resolved := sandbox.RealPath(path)
	if info, err := os.Lstat(resolved); err != nil || !info.Mode().IsRegular() || sandbox.IsSecret(resolved) {
		return false
	}
	name := strings.ToLower(filepath.Base(resolved))
	if name == ".gitignore" || name == ".gitattributes" {
		return filepath.Dir(path) == q.Home || sandbox.Within(q.Workspace, filepath.Dir(path))
	}
	if filepath.Base(filepath.Dir(resolved)) == "git" && (name == "ignore" || name == "attributes") {
		return true
	}
	name = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(name, "global"), "local"), "._-")
	return slices.Contains([]string{"gitignore", "gitexclude", "gitexcludes", "gitattributes"}, name[strings.LastIndexAny(name, "._-")+1:])
}

// areOwn holds for git folders that name the work tree in return. That is asked of a second inspector,
// which can read those folders alone: a workspace that has misled the first has no say in it.
func areOwn(dirs []string, q Question) bool {
	common, own := dirs[0], dirs[len(dirs)-1]
	home := sandbox.RealPath(q.Home)
	isRecord := len(dirs) == 2 && filepath.Dir(own) == filepath.Join(common, "worktrees")
	if len(dirs) > 1 && !isRecord || !isExact(common) || !isExact(own) {
		return false
	}
	if !IsGitDir(common) || common == "/" || sandbox.Within(home, common) || sandbox.Within(own, q.WorkTree()) {
		return false
	}
	top, err := WorkTree.Ask(inspect.Reading(own), own)
	return err == nil && top == q.WorkTree()
}

// CheckoutIsListed is for a Fossil repository outside the workspace. The checkout, which
// names it, may come from a stranger, so the inspector can read the repository alone.
func CheckoutIsListed(c Checkout) (bool, error) { return Fossil.Ask(inspect.Reading(c.Repository), c) }

func isExact(path string) bool {
	return filepath.IsAbs(path) && sandbox.RealPath(path) == path
}

func isGitFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && filepath.Base(path) == ".git" && isExact(path)
}

// IsGitDir goes by the names in a folder.
func IsGitDir(dir string) bool {
	return sandbox.Exists(filepath.Join(dir, "HEAD")) && sandbox.Exists(filepath.Join(dir, "objects"))
}

// Enclosing gives the work tree that dir is only a part of, or "". It goes by names too.
func Enclosing(dir string) string {
	top := dir
	for top != "/" && !sandbox.Exists(filepath.Join(top, ".git")) {
		top = filepath.Dir(top)
	}
	if top == "/" || top == dir || sandbox.Within(dir, filepath.Join(top, ".git")) {
		return ""
	}
	return top
}
