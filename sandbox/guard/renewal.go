package guard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo"
)

// Renewal is the part of a Rule that lets a control file be written anew, as git does in a work tree.
type Renewal struct {
	files *workFiles
	// isSound is set for a file that links a work tree and its git folder, and says that a text still does.
	// Any other file takes only what the user has had.
	isSound func(path, text string) bool
	gitDir  string
}

// workFiles are the control files that lie in work trees: tracked hooks, and programs or settings that a config names.
// The mediator calls their Renewal, so what that reaches is under the mutex.
type workFiles struct {
	policy *sandbox.Policy
	ledger ledger

	mu sync.Mutex
	// guarded stay so when a branch lacks them, or lacks the link that led to them.
	guarded map[string]gitrepo.Repository
	last    map[string]Version // what the user's git saw last
	held    map[string]heldVersion
	// first is what each file held that commands have changed since the last listing.
	first map[string]Version
	// written are those whose inode or times the index may have wrong.
	written map[string]bool
	notes   []string
}

func (f *workFiles) start(policy *sandbox.Policy) {
	f.policy, f.ledger.values = policy, map[fact][]string{}
	f.first, f.written = map[string]Version{}, map[string]bool{}
	f.guarded, f.last, f.held = map[string]gitrepo.Repository{}, map[string]Version{}, map[string]heldVersion{}
}

// Allows reports whether the user's git may see this version at a path.
func (n *Renewal) Allows(path string, v Version) bool {
	if n.isSound != nil {
		return v.is(unix.S_IFREG) && n.isSound(path, v.Content)
	}
	return n.files.ledger.has(path, v) && (!v.is(unix.S_IFLNK) || n.files.isGuardedThrough(linkTarget(path, v)))
}

func linkTarget(path string, link Version) string {
	if filepath.IsAbs(link.Content) {
		return link.Content
	}
	return filepath.Dir(path) + "/" + link.Content
}

// isGuardedThrough reports whether commands have no say in what a path leads to.
func (f *workFiles) isGuardedThrough(path string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	resolved, links, _ := sandbox.Resolve(path)
	return !slices.ContainsFunc(append(links, sandbox.Link{Path: resolved}), func(step sandbox.Link) bool {
		return f.policy.Writable(step.Path) && f.holder(step.Path) == ""
	})
}

// holder gives the topmost guarded path that is or holds a path, or "".
func (f *workFiles) holder(path string) (found string) {
	for ; path != "/"; path = filepath.Dir(path) {
		if _, isGuarded := f.guarded[path]; isGuarded {
			found = path
		}
	}
	return found
}

func (f *workFiles) repositoryOf(path string) gitrepo.Repository {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.guarded[f.holder(path)]
}

// Remember must precede the removal or replacement of what the user has at a path.
func (n *Renewal) Remember(path string, v Version) {
	f := n.files
	isFilled := v.is(unix.S_IFREG) || v.is(unix.S_IFLNK)
	if isFilled && n.isSound == nil {
		f.ledger.add(had, path, v.names()[0])
	}
	if v.is(unix.S_IFLNK) {
		f.ledger.add(linked, path, filepath.Clean(linkTarget(path, v)))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if isFilled {
		f.last[path] = v
	}
	if _, isKnown := f.first[path]; !isKnown && n.isSound == nil && !v.is(unix.S_IFDIR) {
		f.first[path] = v
	}
}

// Submit puts what a command has written at a name in an open folder. If it is held back, what was there last returns.
func (n *Renewal) Submit(dir int, path string, v Version) error {
	n.files.noteWritten(path)
	if n.Allows(path, v) {
		n.files.release(path)
	} else {
		last := n.files.lastAt(path)
		n.hold(path, v, last)
		v = last
	}
	if now, _ := VersionAt(dir, filepath.Base(path)); now.same(v) && now.Modified == v.Modified {
		return nil
	}
	return putVersion(dir, filepath.Base(path), v)
}

func (f *workFiles) news() (notes []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	notes, f.notes = f.notes, nil
	return notes
}

// changes lists those that commands have changed or removed since the last call.
func (f *workFiles) changes() (paths []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for path, was := range f.first {
		now, _ := VersionAt(unix.AT_FDCWD, path)
		if _, isHeld := f.held[path]; !isHeld && !now.same(was) && now.Content+was.Content != "" {
			paths = append(paths, path)
		}
	}
	clear(f.first)
	return paths
}

// byRepository lists the guarded paths.
func (f *workFiles) byRepository() map[gitrepo.Repository][]string {
	paths := map[gitrepo.Repository][]string{}
	for _, path := range slices.Sorted(maps.Keys(f.guarded)) {
		paths[f.guarded[path]] = append(paths[f.guarded[path]], path)
	}
	return paths
}

// guardControl guards a hook, a program or an included config, and the symlinks on the way to it.
func (r *repositories) guardControl(rules *ruleList, repository gitrepo.Repository, path string) {
	resolved, links, _ := rules.resolver.Resolve(path)
	for _, link := range links {
		if !r.addWorkFile(repository, link.Path) {
			rules.pin(link.Path, false)
		}
	}
	if !r.addWorkFile(repository, resolved) {
		rules.add(Rule{Path: resolved, Kind: ReadOnly})
	}
}

func (r *repositories) isWorkFile(repository gitrepo.Repository, path string) bool {
	return sandbox.Within(filepath.Dir(path), repository.Top) && r.policy.Writable(filepath.Dir(path)) &&
		!strings.Contains(path+"/", "/.git/") && !sandbox.Within(path, repository.Common())
}

func (r *repositories) addWorkFile(repository gitrepo.Repository, path string) bool {
	if !r.isWorkFile(repository, path) {
		return false
	}
	r.files.mu.Lock()
	_, isKnown := r.files.guarded[path]
	r.files.guarded[path] = repository
	r.files.mu.Unlock()
	if !isKnown && !exists(path) {
		// A virtual environment that is made anew has the same chain of links.
		for _, target := range r.files.ledger.all(linked, path) {
			r.addWorkFile(repository, target)
		}
	}
	return true
}

// addWorkFileRules must follow the repositories' other rules, which win.
func (r *repositories) addWorkFileRules(rules *ruleList) {
	r.files.mu.Lock()
	defer r.files.mu.Unlock()
	maps.DeleteFunc(r.files.guarded, func(_ string, repository gitrepo.Repository) bool { return !exists(repository.Top) })
	for path := range r.files.guarded {
		if r.files.holder(path) == path {
			rules.pinWhileFilled(filepath.Dir(path))
			rules.add(Rule{Path: path, Kind: ReadOnly, Renewal: &Renewal{files: &r.files}, Removable: true})
		}
	}
}

// pinWhileFilled is pin for folders that may be removed once empty. Only a new, empty folder can then take the name.
func (l *ruleList) pinWhileFilled(dir string) {
	if !l.policy.Writable(filepath.Dir(dir)) {
		return
	}
	l.pinWhileFilled(filepath.Dir(dir))
	l.add(Rule{Path: dir, Kind: Pinned})
	if rule := l.rules[dir]; rule.Kind == Pinned && (rule.Dir || rule.Absent) {
		rule.Removable = true
	}
}

// HasWorkFiles reports whether a control file lies in a work tree. It may be called once Scan has run.
func (w *Watcher) HasWorkFiles() bool { return w.git.hasWorkFiles }

// HidesWorkFile reports whether a secret is hidden in a work tree whose git commands can use.
func (w *Watcher) HidesWorkFile() bool {
	for path := range w.secrets.hidden {
		if w.policy.Writable(path) && w.tree.repositoryOf(path) != "" {
			return true
		}
	}
	return false
}

// IsWorkFile holds for the rule on a control file in a work tree, or on a folder of them.
func (r *Rule) IsWorkFile() bool { return r.Renewal != nil && r.Renewal.isSound == nil }

// Renewable gives the Renewal of a guarded object, or nil.
func (s *Set) Renewable(o Object) *Renewal {
	if rule := s.strongest(o); rule != nil && sandbox.Within(o.Path, rule.Path) {
		return rule.Renewal
	}
	return nil
}

// AllowsLink reports whether a symlink with this text may take a guarded name.
func (s *Set) AllowsLink(o Object, text string) bool {
	renewal := s.Renewable(o)
	return renewal != nil && renewal.Allows(o.Path, Version{Mode: unix.S_IFLNK, Content: text})
}

// CopyOf gives the path of the cell's copy of a config, or "".
func (s *Set) CopyOf(o Object) string {
	if rule := s.strongest(o); rule != nil && rule.Renewal == nil && rule.Path == o.Path {
		return rule.Copy
	}
	return ""
}
