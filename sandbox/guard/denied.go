package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/denied"
)

// denyRules are a policy's Read deny rules. They never change, and are empty if none reaches into a grant.
type denyRules struct {
	denied.Rules
	policy *sandbox.Policy
}

func denyRulesOf(policy *sandbox.Policy) denyRules {
	rules := denyRules{policy.Unreadable, policy}
	if len(rules.grants()) == 0 {
		rules.Rules = nil
	}
	return rules
}

// grants gives those in which a rule may cover something.
func (d denyRules) grants() (paths []string) {
	for _, grant := range d.policy.Grants {
		if (grant.Access == sandbox.Read || grant.Access == sandbox.Write) && (d.Match(grant.Path) != "" || d.MayHold(grant.Path)) {
			paths = append(paths, grant.Path)
		}
	}
	return paths
}

// mayRefuse leaves out what is refused anyway, and the way to the workspace, where commands start.
func (d denyRules) mayRefuse(path string) bool {
	return d.policy.Allows(path, sandbox.Read) && !sandbox.Within(d.policy.Workspace, path)
}

// on gives the text of the rule under which a path is refused, or "".
func (d denyRules) on(path string) string {
	if text := d.Match(path); text != "" && d.mayRefuse(path) {
		return text
	}
	return ""
}

// inside is on for all that a folder holds now. One that a command has closed may hold anything.
func (d denyRules) inside(dir string) string {
	if !d.MayHold(dir) {
		return ""
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		return d.Rules[0].Rule
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		text := d.on(path)
		if text == "" && entry.IsDir() {
			text = d.inside(path)
		}
		if text != "" {
			return text
		}
	}
	return ""
}

func refusing(path, denial string) Rule {
	return Rule{Path: path, Kind: Hidden, Secret: true, Denial: denial, closed: true}
}

// denials finds what the rules cover, for mounts and for git. Unlike the search for
// secrets, it goes wherever a pattern leads: into dependency trees and the system's folders too.
type denials struct {
	denyRules
	tree    *tree
	folders map[string]stamp
	// found has the rule on each path. A folder stands for all that it holds.
	found     map[string]string
	checkedAt time.Time
	cost      time.Duration
}

func (d *denials) start() {
	d.folders, d.found = map[string]stamp{}, map[string]string{}
	var folders []string
	for _, path := range d.grants() {
		if text := d.on(path); text != "" {
			d.found[path] = text
		} else {
			folders = append(folders, path)
		}
	}
	d.read(folders)
}

// refresh reads the folders that have changed, and reports whether it found more.
func (d *denials) refresh() bool {
	began := time.Now()
	var stale []string
	for path, was := range d.folders {
		if stampOf(path) != was {
			stale = append(stale, path)
		}
	}
	d.checkedAt, d.cost = time.Now(), time.Since(began)
	return d.read(stale)
}

// poll is refresh, in a fiftieth of the time at most.
func (d *denials) poll() bool { return time.Since(d.checkedAt) > 50*d.cost && d.refresh() }

func (d *denials) read(queue []string) (foundMore bool) {
	for ; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		d.tree.events.watchIfRoom(dir)
		now := stampOf(dir)
		if now == (stamp{}) {
			delete(d.folders, dir)
			continue
		}
		if !now.settled() {
			now.Changed = 0
		}
		d.folders[dir] = now
		for _, entry := range d.tree.list(dir) {
			path := filepath.Join(dir, entry.Name())
			_, known := d.folders[path]
			text := d.on(path)
			if text == "" && entry.IsDir() && !known {
				text = d.onUnlisted(path)
			}
			switch {
			case text != "":
				foundMore = foundMore || d.found[path] == ""
				d.found[path] = text
			case entry.IsDir() && !known && d.isSearched(path):
				queue = append(queue, path)
			}
		}
	}
	return foundMore
}

// onUnlisted gives the rule for whose sake another user's folder is refused whole: commands can enter it, and no search can list it.
func (d *denials) onUnlisted(dir string) string {
	if !d.MayHold(dir) || unix.Access(dir, unix.R_OK) == nil || unix.Access(dir, unix.X_OK) != nil || isOwn(dir) || !d.mayRefuse(dir) {
		return ""
	}
	at := slices.IndexFunc(d.Rules, func(rule sandbox.Unreadable) bool { return denied.Rules{rule}.MayHold(dir) })
	return d.Rules[at].Rule
}

func isOwn(path string) bool {
	const unmapped = 65534 // as a user namespace shows all others
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && int(stat.Uid) == os.Geteuid() && stat.Uid != unmapped
}

func (d *denials) isSearched(dir string) bool {
	return d.MayHold(dir) && d.policy.Allows(dir, sandbox.Read) && !slices.Contains([]string{"/proc", "/sys", "/dev"}, dir)
}

func (d *denials) checkCount() error {
	if len(d.found) > maxSecrets {
		return fmt.Errorf("the Read deny rules match more than %d files and folders; deny the folders that hold them instead", maxSecrets)
	}
	return nil
}

// addRules comes before all others, since of two rules that hide a path the first holds.
func (d *denials) addRules(list *ruleList) {
	for _, rule := range d.Rules {
		if d.policy.Allows(rule.Base, sandbox.Read) {
			list.pinLinks(rule.Base)
		}
	}
	for path, text := range d.found {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			delete(d.found, path)
			continue
		}
		// A link stands for what it leads to, in a folder of the user's.
		target := list.pinLinks(path)
		if target != path && (d.tree.rootOf(target) == "" || !d.mayRefuse(target) || !exists(target)) {
			continue
		}
		list.add(refusing(target, text))
		for dir := filepath.Dir(target); list.rules[dir] != nil && list.rules[dir].Denial == ""; dir = filepath.Dir(dir) {
			list.rules[dir].Denial = text
		}
	}
}

// dropBelowDenials takes out the rules in denied folders, whose stand-ins and copies could be read.
func (l *ruleList) dropBelowDenials() {
	maps.DeleteFunc(l.rules, func(path string, _ *Rule) bool {
		for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
			if above := l.rules[dir]; above != nil && above.IsDenied() {
				return true
			}
		}
		return false
	})
}

// watch follows the shallowest folders, as far as there is room.
func (d *denials) watch() {
	for _, dir := range slices.SortedFunc(maps.Keys(d.folders), func(a, b string) int { return cmp.Compare(len(a), len(b)) }) {
		d.tree.events.watchIfRoom(dir)
	}
}

// Denied lists the files and folders that were found under a deny rule.
func (w *Watcher) Denied() []string { return slices.Sorted(maps.Keys(w.denials.found)) }

// MayBringDenied says whether Deny must see an event. It may be called at any time.
func (w *Watcher) MayBringDenied(event Event) bool {
	return w.denials.on(event.Path) != "" || event.IsFolder && w.denials.MayHold(event.Path)
}

// Deny gives new rules if the events have brought something that a deny rule covers, or nil.
func (w *Watcher) Deny(events []Event) *Set {
	folders := map[string]bool{}
	for _, event := range events {
		for _, path := range [...]string{filepath.Dir(event.Path), event.Path} {
			if _, known := w.denials.folders[path]; known {
				folders[path] = true
			}
		}
	}
	if !w.denials.read(slices.Collect(maps.Keys(folders))) {
		return nil
	}
	w.treeChanged = true // for git's ignore rules
	return w.build(true)
}

// IsDenied reports whether the rule refuses a path under a deny rule.
func (r *Rule) IsDenied() bool { return r.Kind == Hidden && r.Denial != "" }

// HasDenyRules reports whether a deny rule reaches into the grants.
func (s *Set) HasDenyRules() bool { return s != nil && len(s.denyRules.Rules) > 0 }
