package guard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/procs/children"
)

// repositories are the git repositories in the grants. The user's are guarded. One
// that a command makes is the command's to change and remove, and is disarmed instead.
type repositories struct {
	ruleFiles []string
	shutHooks []ShutHooks
	isPartial bool // one that commands can change is a partial clone
	policy    *sandbox.Policy
	tree      *tree
	reader    gitrepo.Reader
	users     map[gitrepo.Repository]*usersRepository
	made      []gitrepo.Repository
	// linked are the work trees that only an index leads to, since their folders are not searched.
	linked []string
	// busyAt is the last time at which the cell may have changed a file; zero before the first.
	busyAt    time.Time
	startedAt time.Time
	touches   touches
	sleeps    sleeps
	notes     []string

	git  Git
	site Site
	// running counts the commands that are waited for. quiet holds from a sweep of an empty cell until the next command.
	running int
	quiet   bool
	hasRun  bool
	// changed means that the rules must be built again.
	changed bool

	configs    map[originalID]*configCopy
	mounted    map[originalID]*mountedCopy
	copiesMade int
	files      workFiles
	// vacated are the control files that have been missing since the cell was last quiet, so that a command may have made them.
	vacated  map[string]bool
	unlinked []unlinked
	reflogs  map[string]int
	// hasWorkFiles is set by runUnasked.
	hasWorkFiles bool
	// unlisted are the configs of repositories that commands made, and that have become the user's since runUnasked.
	unlisted []string
}

type usersRepository struct {
	id ID // of the git folder
	// movable is a nested repository that its own .git folder wholly decides. Its guards travel with it.
	movable bool
	// looseHead is whether its work tree had a file named HEAD at first.
	looseHead bool
	// isOrphan is the record of a worktree that has gone.
	isOrphan bool
}

func exists(path string) bool { return stampOf(path) != stamp{} }

// isIdle reports whether the cell holds no process but its server.
func isIdle() bool { return !children.Exist() }

// start takes all the repositories that are there for the user's.
func (r *repositories) start(t *tree) {
	r.tree, r.users = t, map[gitrepo.Repository]*usersRepository{}
	r.reader = gitrepo.Reader{Home: r.policy.UserHome, Shared: r.policy.GitRuns, Read: r.readConfig}
	r.startedAt, r.quiet, r.vacated = time.Now(), true, map[string]bool{}
	r.configs, r.mounted = map[originalID]*configCopy{}, map[originalID]*mountedCopy{}
	r.files.start(r.policy)
	for _, pair := range r.policy.Env {
		if path, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			r.reader.Path = slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) })
		}
	}
	for _, grant := range r.policy.Grants {
		if grant.Access == sandbox.Write {
			r.reader.Writable = append(r.reader.Writable, grant.Path)
		}
	}
	for _, repository := range r.find() {
		r.adopt(repository)
	}
	r.markReflogs()
	r.findRuleFiles()
	r.findShutHooks()
	r.findPartialClone()
}

// find lists the repositories in the tree, with their submodules and worktrees.
func (r *repositories) find() []gitrepo.Repository {
	found := map[gitrepo.Repository]bool{}
	tops := slices.Clone(r.linked)
	var roots []gitrepo.Repository
	for path, f := range r.tree.folders {
		if f.repository {
			tops = append(tops, path)
		}
		if f.bare {
			roots = append(roots, gitrepo.Repository{GitDir: path})
		}
	}
	for _, top := range tops {
		if repository, ok := gitrepo.At(top); ok {
			roots = append(roots, repository)
		}
	}
	for _, root := range roots {
		for _, member := range root.Family() {
			found[member] = true
		}
	}
	return slices.Collect(maps.Keys(found))
}

func (r *repositories) adopt(repository gitrepo.Repository) {
	r.users[repository] = &usersRepository{id: idAt(repository.GitDir), looseHead: exists(filepath.Join(repository.Top, "HEAD"))}
}

// isInPlace is false for a repository that has been removed, or moved away.
func (r *repositories) isInPlace(repository gitrepo.Repository) bool {
	known := r.users[repository]
	return known != nil && exists(entrance(repository)) && (!known.movable || idAt(repository.GitDir) == known.id)
}

// entrance is a repository's .git, which the cell sees even if it leads out of the grants.
func entrance(repository gitrepo.Repository) string {
	if repository.Top == "" {
		return repository.GitDir
	}
	return filepath.Join(repository.Top, ".git")
}

// anyMoved reports whether a repository must be looked for in the whole tree.
func (r *repositories) anyMoved() bool {
	for repository, known := range r.users {
		if known.movable && !r.isInPlace(repository) {
			return true
		}
	}
	return false
}

// update sorts the repositories into the user's and the commands', and reports whether that has changed.
func (r *repositories) update() (changed bool) {
	users, made := r.users, r.made
	moved := map[ID]*usersRepository{}
	stay := map[gitrepo.Repository]*usersRepository{}
	for repository, known := range users {
		if r.isInPlace(repository) {
			stay[repository] = known
		} else if known.movable || repository.IsWorktree() || repository.IsSubmodule() {
			moved[known.id] = known
		}
	}
	r.users, r.made = stay, nil
	for _, repository := range r.find() {
		if r.users[repository] != nil {
			continue
		}
		known := moved[idAt(repository.GitDir)]
		switch {
		case known != nil && (!known.movable || repository.GitDir == filepath.Join(repository.Top, ".git")):
			r.users[repository] = known
		case r.busyAt.IsZero(), stampOf(entrance(repository)).Changed > r.busyAt.UnixNano() && isIdle(),
			!slices.Contains(made, repository) && r.isByUser(repository):
			r.adopt(repository)
		default:
			r.made = append(r.made, repository)
		}
	}
	return !maps.Equal(users, r.users) || slices.ContainsFunc(r.made, func(m gitrepo.Repository) bool { return !slices.Contains(made, m) })
}

// writable reports whether commands can write to a repository of the user's.
func (r *repositories) writable() bool {
	for repository := range r.users {
		if r.policy.Writable(repository.GitDir) {
			return true
		}
	}
	return false
}

// addRules guards all that decides what git runs, and hides the credentials in its settings.
func (r *repositories) addRules(rules *ruleList) {
	for repository, known := range r.users {
		if r.isInPlace(repository) {
			r.guard(rules, repository, known)
		} else if !known.movable && exists(repository.GitDir) {
			// Its work tree has been moved, and the git folder stays the user's.
			r.guard(rules, gitrepo.Repository{GitDir: repository.GitDir}, known)
		}
	}
	r.addWorkFileRules(rules)
	for _, repository := range r.made {
		// While commands run, a clone of the user's cannot be told from theirs. A hidden file could not be disarmed.
		for _, config := range r.reader.Configs(repository) {
			if r.configs[originalAt(config.Path)] == nil && !config.Broken && !slices.ContainsFunc(config.Entries, gitrepo.Runs) {
				r.hideCredentials(rules, config, false)
			}
		}
		addUnseenWorktrees(rules, repository.GitDir)
	}
	for _, path := range r.policy.GitConfigs {
		if r.configs[originalAt(path)] == nil {
			r.hideCredentials(rules, gitrepo.ReadConfig(path), false)
		}
	}
	for repository, known := range r.users {
		if repository.IsWorktree() && repository.Top == "" {
			openRecord(rules, repository.GitDir, known)
		}
	}
}

func (r *repositories) guard(rules *ruleList, repository gitrepo.Repository, known *usersRepository) {
	controls := r.reader.Inspect(repository)
	known.movable = r.isMovable(repository, controls)
	if known.movable {
		known.id = idAt(repository.GitDir)
		rules = rules.below(repository.Top)
	}
	r.guardPointers(rules, repository, controls.Pointers)
	for _, path := range slices.Concat(controls.Hooks, controls.Programs) {
		r.guardControl(rules, repository, path)
	}
	for i, config := range controls.Configs {
		if i < ownConfigs && r.guardCopy(rules, config.Path) {
			continue
		}
		r.guardControl(rules, repository, config.Path)
		r.hideCredentials(rules.below(""), config, true)
	}
	if !repository.IsWorktree() {
		// Git would take its config and hooks from wherever this file says.
		rules.forbid(filepath.Join(repository.GitDir, "commondir"))
		addUnseenWorktrees(rules, repository.GitDir)
	}
}

// ownConfigs are the first of a repository's: config and config.worktree. The rest are included.
const ownConfigs = 2

func (r *repositories) isMovable(repository gitrepo.Repository, controls gitrepo.Controls) bool {
	_, isRoot := r.tree.roots[repository.Top]
	if isRoot || repository.GitDir != filepath.Join(repository.Top, ".git") || len(repository.Family()) > 1 {
		return false
	}
	// No mount keeps a name free, and the sweep could not follow such a name.
	for _, name := range [...]string{"config", "hooks"} {
		if !exists(filepath.Join(repository.GitDir, name)) {
			return false
		}
	}
	// A move to another mount copies what commands see, and so would lose a credential.
	if len(controls.Configs) > ownConfigs || slices.ContainsFunc(controls.Configs, gitrepo.Config.HoldsCredentials) {
		return false
	}
	controls.Configs = slices.DeleteFunc(slices.Clone(controls.Configs), func(c gitrepo.Config) bool { return r.copyConfig(c.Path) != nil })
	return !slices.ContainsFunc(controls.Configs, func(c gitrepo.Config) bool { return c.Entries.Get("extensions.worktreeconfig") != "" }) &&
		!slices.ContainsFunc(controls.Paths(), func(path string) bool {
			actual, links, _ := sandbox.Resolve(path)
			return len(links) > 0 && sandbox.Within(path, repository.Top) || r.policy.Writable(actual) && !sandbox.Within(actual, repository.GitDir)
		})
}

// hideCredentials gives a config that needs it a stand-in. In one that the cell's git
// reads, an include that is out of reach is left out too, since git would stop there.
func (r *repositories) hideCredentials(rules *ruleList, config gitrepo.Config, isRead bool) {
	if standIn, hides := r.withoutCredentials(config, isRead); hides && r.mayRead(config.Path) {
		rules.hide(config.Path, standIn, false)
	}
}

func (r *repositories) withoutCredentials(config gitrepo.Config, isRead bool) (standIn string, hides bool) {
	var shown gitconfig.File
	for _, e := range config.Entries {
		included := r.reader.Included(gitrepo.Setting{Entry: e, File: config.Path})
		if isRead && included != "" && !r.mayRead(included) {
			continue
		}
		if e, keep := gitrepo.WithoutCredentials(e); keep {
			shown = append(shown, e)
		}
	}
	shown = gitrepo.WithoutCrippledFilters(shown, config.Entries)
	return "# nullray left the credentials out of this copy\n" + shown.String(), config.Broken || config.LoginInComment || !slices.Equal(shown, config.Entries)
}

func (r *repositories) mayRead(path string) bool {
	actual, _, _ := sandbox.Resolve(path)
	return r.policy.Allows(actual, sandbox.Read)
}

// runUnasked lists the files that git may run and that commands can change, and what marks each repository that they made.
func (r *repositories) runUnasked() (paths []string) {
	paths, r.unlisted = r.unlisted, nil
	for _, repository := range r.made {
		if dotGit := entrance(repository); !sandbox.IsFolder(dotGit) {
			paths = append(paths, dotGit)
		}
		paths = append(paths, filepath.Join(repository.GitDir, "config"))
	}
	for repository := range r.users {
		if !r.policy.Writable(repository.GitDir) && !r.policy.Writable(repository.Top) {
			continue
		}
		// "git rebase --continue" runs the exec lines of this file.
		paths = append(paths, filepath.Join(repository.GitDir, "rebase-merge/git-rebase-todo"))
		controls := r.reader.Inspect(repository)
		paths = append(paths, r.reader.Named(repository, controls)...)
		r.hasWorkFiles = r.hasWorkFiles || slices.ContainsFunc(controls.Paths(), func(path string) bool {
			resolved, _, _ := sandbox.Resolve(path)
			return r.isWorkFile(repository, resolved)
		})
	}
	return paths
}
