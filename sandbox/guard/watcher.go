package guard

import (
	"maps"
	"os"
	"slices"
	"time"

	"nullray/sandbox"
	"nullray/sandbox/pem"
	"nullray/sandbox/safefile/abandoned"
)

// Git runs git in a folder, confined and with nothing of the repository's run.
type Git func(dir string, args []string) ([]byte, error)

// Watcher keeps the rules of a policy's grants current. It is not safe for concurrent use.
type Watcher struct {
	// HideSockets covers host daemons' sockets in the grants, where nothing else does.
	HideSockets bool
	// Reveal is told each path outside that the workspace points at. It reports whether that exists, yet looks deleted to commands.
	Reveal func(path string) (hidden bool)
	// ShowSettings has the originals of the policy's Settings read as their copies, where no mount does.
	ShowSettings bool
	// Public, if set, has the rules refuse what is closed in this policy's Public folders, where no mount does.
	Public *sandbox.Policy
	// Reach, if set, has the rules refuse this policy's grants under the names that it does not grant, where no mount does.
	Reach *sandbox.Policy

	policy      *sandbox.Policy
	tree        tree
	treeChanged bool
	secrets     secrets
	denials     denials
	git         repositories
	moves       moves
	automatic   map[string]stamp
	rules       *Set
	stamps      map[string]stamp
	spared      map[string]stamp
	// searched are the files made since the cell began that copies has looked at.
	searched map[string]stamp
	began    time.Time
}

// NewWatcher must run while the cell still sees what the deny rules cover. record, which may be nil, keeps what was hidden from run to run.
func NewWatcher(policy *sandbox.Policy, git Git, record *os.File) *Watcher {
	settleStores(policy)
	w := &Watcher{policy: policy, tree: newTree(policy), git: repositories{policy: policy}, Reveal: func(string) bool { return false }}
	w.git.git, w.git.files.ledger.record = git, record
	policy.Unreadable = append(policy.Unreadable, w.tree.deniedThroughLinks()...)
	w.denials = denials{denyRules: denyRulesOf(policy), tree: &w.tree}
	w.secrets = secrets{policy: policy, denyRules: w.denials.denyRules, tree: &w.tree, git: git, record: record,
		hidden: map[string]stamp{}, tracked: map[string]stamp{}, indexes: map[string]stamp{}, harmless: map[string]stamp{}, earlier: map[string]stamp{}}
	w.secrets.known = &Known{record: record, mayBeSecret: w.MayBeSecret, names: map[string]bool{}}
	w.secrets.blobs, w.searched, w.began = map[string]string{}, map[string]stamp{}, time.Now().Add(-20*time.Millisecond) // files' times lag
	return w
}

// Known is what commands have written. Like MayBeSecret, it may be used at any time.
func (w *Watcher) Known() *Known { return w.secrets.known }

// Scan is the one walk of the grants.
func (w *Watcher) Scan(site Site) error {
	w.git.site, w.secrets.mounts, w.secrets.covered = site, site.Mounts, map[string]*covered{}
	if _, err := w.tree.refresh(true); err != nil {
		return err
	}
	w.denials.start()
	w.secrets.loadRecord()
	w.git.start(&w.tree)
	w.git.notes = append(w.git.notes, unseenAlternates(w.policy)...)
	w.automatic, w.treeChanged = w.automaticFiles(), true
	return nil
}

// WritableFolders counts those that Scan has read.
func (w *Watcher) WritableFolders() (count int) {
	for path := range w.tree.folders {
		if w.policy.Writable(path) {
			count++
		}
	}
	return count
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
	w.treeChanged = w.denials.refresh() || w.treeChanged || changed || w.secrets.stale()
	if err := w.denials.checkCount(); err != nil {
		return nil, err
	}
	if w.treeChanged {
		if err := w.secrets.update(); err != nil {
			return nil, err
		}
	}
	if w.rules == nil {
		w.secrets.midRun = true
		w.secrets.fresh = nil // those that were there at the start are no news
	}
	if !w.treeChanged && !anyChanged(w.stamps) && !w.secrets.anyCoveredChanged() {
		return nil, nil
	}
	w.treeChanged = false
	w.git.update()
	return w.build(false), nil
}

// Recheck is Refresh for the files that are guarded already, or denied. It runs while commands
// do, and must not hide a key that a running test has just made.
func (w *Watcher) Recheck() *Set {
	foundDenied := w.denials.poll()
	w.treeChanged = w.treeChanged || foundDenied
	if !foundDenied && !anyChanged(w.stamps) {
		return nil
	}
	return w.build(true)
}

// Enforced is called once new rules are in force: a mount changes what a path shows.
func (w *Watcher) Enforced() {
	w.watchRules()
	w.stamps = map[string]stamp{}
	for _, rule := range w.rules.Rules {
		w.stamps[rule.Path] = stampOf(rule.Path)
		if rule.Secret && rule.Kind == Hidden && !rule.IsDenied() {
			w.secrets.hidden[rule.Path] = w.stamps[rule.Path]
		}
	}
}

// Failed is called if they could not be enforced, so that the next Refresh tries again.
func (w *Watcher) Failed() { w.treeChanged = true }

// Authored notes that the model wrote a file, whose content is then no secret from it.
func (w *Watcher) Authored(path string) {
	w.Busy()
	if w.MayBeSecret(path) {
		w.secrets.known.add(namesAt(path))
		w.secrets.clear(path, stampOf(path))
	}
}

// MayBeSecret judges a file by its name and place alone. Unlike the other methods, it may be called at any time.
func (w *Watcher) MayBeSecret(path string) bool {
	return w.tree.isSecret(path) || pem.IsNamed(path) && w.tree.rootOf(path) != ""
}

// IgnoreRules are gitignore lines for the hidden and the denied files.
func (w *Watcher) IgnoreRules() string {
	paths := slices.Collect(maps.Keys(w.secrets.hidden))
	for _, rule := range w.rules.Rules {
		if rule.IsDenied() {
			paths = append(paths, rule.Path)
		}
	}
	return w.secrets.ignoreRules(paths)
}

// Needs says what there is to protect.
func (w *Watcher) Needs() sandbox.Needs {
	hidesSecret := slices.ContainsFunc(w.rules.Rules, func(rule *Rule) bool { return rule.Kind == Hidden && !rule.IsDenied() })
	return sandbox.Needs{Secrets: hidesSecret, Denied: w.rules.HasDenyRules(), Git: w.git.writable() || len(w.policy.Controls) > 0}
}

// HasWritableRepository reports whether commands can write to a repository of the user's.
func (w *Watcher) HasWritableRepository() bool { return w.git.writable() }

// Begin comes before each command, and End after it.
func (w *Watcher) Begin() { w.git.begin() }

// Look notes whether the cell's processes have run since the last time.
func (w *Watcher) Look() { w.git.sleeps.look() }

// End is followed by Sweep.
func (w *Watcher) End() { w.git.running-- }

// Sweep sets aside the control files that have appeared where none may, and says so. Once a command
// has ended, it also disarms a repository that the command made, and carries over what may leave the copies.
func (w *Watcher) Sweep(ended bool) []string {
	idle := ended && w.git.running == 0 && isIdle()
	if ended && w.git.running == 0 {
		w.git.relinkAll() // before what took a .git file's place can count as a repository
	}
	if ended {
		w.git.reconcileAll()
		touched, _ := w.tree.refresh(w.git.anyMoved()) // the next Refresh reports an error
		w.treeChanged = w.git.disarmMade() || touched || w.treeChanged
		w.secrets.learn(touched)
		w.secrets.notes = append(w.secrets.notes, w.copies()...)
	} else {
		w.Busy()
	}
	w.git.sweep(w.rules.Rules, idle)
	if ended {
		w.treeChanged = w.git.end(idle) || w.treeChanged
	}
	return append(w.git.news(), w.secrets.news()...)
}

// Busy notes that the cell may have changed files until now. A repository that appears later is the user's.
func (w *Watcher) Busy() { w.git.busyAt = time.Now() }

// RemoveLeftovers deletes the temporary files that Scan found and that nobody holds.
func (w *Watcher) RemoveLeftovers() {
	for _, f := range w.tree.folders {
		for _, path := range f.temporaries {
			if w.policy.Writable(path) {
				abandoned.Remove(path)
			}
		}
	}
}
