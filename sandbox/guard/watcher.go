package guard

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/sockets"
)

// Git runs git in a folder, confined and with nothing of the repository's run.
type Git func(dir string, args []string) ([]byte, error)

// Watcher keeps a workspace's rules current. It is not safe for concurrent use.
type Watcher struct {
	// HideSockets covers host daemons' sockets in the workspace, where nothing else does.
	HideSockets bool

	policy      *sandbox.Policy
	tree        tree
	treeChanged bool
	secrets     secrets
	git         repository
	automatic   map[string]stamp
	rules       *Set
	stamps      map[string]stamp
}

// NewWatcher reads nothing yet. record, which may be nil, keeps what was hidden from run to run.
func NewWatcher(policy *sandbox.Policy, git Git, record *os.File) *Watcher {
	w := &Watcher{policy: policy, tree: tree{root: policy.Workspace}, git: repository{policy: policy}}
	for _, cache := range policy.Caches {
		w.tree.markers = append(w.tree.markers, cache.Markers...)
	}
	w.secrets = secrets{policy: policy, tree: &w.tree, git: git, record: record,
		hidden: map[string]stamp{}, tracked: map[string]stamp{}, harmless: map[string]stamp{}, earlier: map[string]stamp{}}
	return w
}

// Scan is the one walk of the whole workspace.
func (w *Watcher) Scan() error {
	if _, err := w.tree.refresh(true); err != nil {
		return err
	}
	w.secrets.loadRecord()
	w.git.start()
	w.automatic, w.treeChanged = w.automaticFiles(), true
	return nil
}

// Uses reports whether the workspace holds a file of one of these names.
func (w *Watcher) Uses(markers []string) bool {
	for _, f := range w.tree.folders {
		if slices.ContainsFunc(f.markers, func(name string) bool { return slices.Contains(markers, name) }) {
			return true
		}
	}
	return false
}

// Refresh looks for new secrets and repositories, and for guarded files that were
// replaced. It gives new rules, or nil if those in force still hold.
func (w *Watcher) Refresh() (*Set, error) {
	changed, err := w.tree.refresh(false)
	if err != nil {
		return nil, err
	}
	if w.treeChanged = w.treeChanged || changed || w.secrets.stale(); w.treeChanged {
		if err := w.secrets.update(); err != nil {
			return nil, err
		}
	}
	if w.rules == nil {
		w.secrets.fresh = nil // those that were there at the start are no news
	}
	if !w.treeChanged && !anyChanged(w.stamps) {
		return nil, nil
	}
	w.treeChanged, w.git.dirs = false, w.git.findDirs()
	return w.build(false), nil
}

// Recheck is Refresh for the files that are guarded already. It runs while commands
// do, and must not hide a key that a running test has just made.
func (w *Watcher) Recheck() *Set {
	if !anyChanged(w.stamps) {
		return nil
	}
	return w.build(true)
}

// Enforced is called once new rules are in force: a mount changes what a path shows.
func (w *Watcher) Enforced() {
	w.stamps = map[string]stamp{}
	for _, rule := range w.rules.Rules {
		w.stamps[rule.Path] = stampOf(rule.Path)
		if rule.Secret && rule.Kind == Hidden {
			w.secrets.hidden[rule.Path] = w.stamps[rule.Path]
		}
	}
}

// Failed is called if they could not be enforced, so that the next Refresh tries again.
func (w *Watcher) Failed() { w.treeChanged = true }

// Authored notes that the model wrote a file, whose content is then no secret from it.
func (w *Watcher) Authored(path string) {
	if relative, inside := strings.CutPrefix(path, w.tree.root); inside && (sandbox.IsSecret(relative) || sandbox.IsPEM(path)) {
		w.secrets.harmless[path] = stampOf(path)
	}
}

// IgnoreRules are gitignore lines for the hidden files.
func (w *Watcher) IgnoreRules() string { return w.secrets.ignoreRules() }

// Needs says what there is to protect.
func (w *Watcher) Needs() sandbox.Needs {
	return sandbox.Needs{Secrets: w.rules.Hides(), Git: len(w.git.dirs) > 0 && w.policy.Writable(w.git.dirs[0])}
}

// Sweep sets aside the control files that have appeared where none may, and says so.
// Once a command has ended, it also disarms a repository that the command made.
func (w *Watcher) Sweep(ended bool) []string {
	var forbidden []string
	for _, rule := range w.rules.Rules {
		if rule.Absent && !rule.Secret {
			forbidden = append(forbidden, rule.Path)
		}
	}
	notes := slices.Concat(w.git.sweep(forbidden), w.secrets.news(), w.git.unseen)
	w.git.unseen = nil
	if ended {
		known := len(w.git.dirs)
		notes = append(notes, w.git.disarmNew()...)
		w.treeChanged = w.treeChanged || len(w.git.dirs) != known
	}
	return notes
}

// build keeps a secret that has gone if it mayReturn: an editor moves the old file away first.
func (w *Watcher) build(mayReturn bool) *Set {
	list := &ruleList{policy: w.policy, rules: map[string]*Rule{}}
	for path, was := range w.secrets.hidden {
		info, err := os.Lstat(path)
		if err == nil && stampOf(path) != was {
			w.secrets.hide(path) // it was saved anew
		}
		switch {
		case err == nil && info.Mode().IsRegular() || errors.Is(err, unix.EACCES):
			list.hide(path, sandbox.StandIn, true)
		case err == nil || !mayReturn:
			delete(w.secrets.hidden, path)
		default:
			list.add(Rule{Path: path, Kind: Hidden, StandIn: sandbox.StandIn, Secret: true})
		}
	}
	w.git.addRules(list, &w.tree, w.rules == nil)
	w.addSockets(list)
	for _, denial := range w.policy.Denials {
		// nullray's settings may be linked from a workspace, and be saved anew there.
		if info, err := os.Lstat(denial.Path); err == nil && info.Mode().IsRegular() && sandbox.Within(denial.Path, w.tree.root) {
			list.hide(denial.Path, "", true)
		}
		list.pin(denial.Path, false)
	}
	w.rules = NewSet(slices.SortedFunc(maps.Values(list.rules), func(a, b *Rule) int { return strings.Compare(a.Path, b.Path) }))
	return w.rules
}

func (w *Watcher) addSockets(list *ruleList) {
	if !w.HideSockets {
		return
	}
	for _, f := range w.tree.folders {
		for _, path := range f.sockets {
			var stat unix.Stat_t
			own, _ := sockets.BoundUnix()
			if unix.Lstat(path, &stat) == nil && !w.policy.Allows(path, sandbox.Socket) && isServed(path) &&
				!slices.ContainsFunc(own, func(s sockets.Unix) bool { return s.IsFile(&stat) }) {
				list.add(Rule{Path: path, Kind: Hidden})
			}
		}
	}
}

// isServed tells a live socket from a leftover. No server sees a datagram socket connect.
func isServed(path string) bool {
	file, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(file)
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(probe)
	return !errors.Is(unix.Connect(probe, &unix.SockaddrUnix{Name: FDPath(file)}), unix.ECONNREFUSED)
}

// ruleList gathers rules, the strongest for each path.
type ruleList struct {
	policy *sandbox.Policy
	rules  map[string]*Rule
}

func (l *ruleList) has(path string) bool { return l.rules[path] != nil && l.rules[path].Kind > Pinned }

func (l *ruleList) add(rule Rule) {
	if old := l.rules[rule.Path]; old != nil && old.Kind >= rule.Kind || rule.Kind != Hidden && !l.policy.Writable(rule.Path) && !l.policy.Writable(filepath.Dir(rule.Path)) {
		return
	}
	var stat unix.Stat_t
	if rule.Absent = rule.Absent || unix.Lstat(rule.Path, &stat) != nil; !rule.Absent {
		rule.ID, rule.Dir = IDOf(&stat), stat.Mode&unix.S_IFMT == unix.S_IFDIR
	}
	l.rules[rule.Path] = &rule
	if !rule.Absent || !rule.Secret {
		l.pin(filepath.Dir(rule.Path), rule.Secret)
	}
}

// pin keeps a path, and the folders above it, from being swapped for another.
func (l *ruleList) pin(path string, secret bool) {
	if parent := filepath.Dir(path); parent != path && l.policy.Writable(parent) {
		if exists(path) {
			l.add(Rule{Path: path, Kind: Pinned, Secret: secret})
		} else {
			// A symlink in its place would lead git elsewhere.
			l.pin(parent, secret)
		}
	}
}

// freeze guards what a path leads to, and the symlinks on the way.
func (l *ruleList) freeze(path string) { l.add(Rule{Path: l.pinLinks(path), Kind: ReadOnly}) }

// forbid keeps a name free.
func (l *ruleList) forbid(path string) { l.add(Rule{Path: path, Kind: ReadOnly, Absent: true}) }

func (l *ruleList) hide(path, standIn string, secret bool) {
	l.add(Rule{Path: l.pinLinks(path), Kind: Hidden, StandIn: standIn, Secret: secret})
}

func (l *ruleList) pinLinks(path string) string {
	resolved, links, _ := sandbox.Resolve(path)
	for _, link := range links {
		l.pin(link.Path, false)
	}
	return resolved
}
