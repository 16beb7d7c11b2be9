package guard

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/pem"
)

// With namespaces no write is judged as it happens. So a folder of hooks, and a file that links a work tree and its
// git folder, are covered by a copy. Any other control file in a work tree is read-only until it is removed.

// mountedCopy is such a copy. Its maps go by paths from the folder of the original.
type mountedCopy struct {
	original
	renewal *Renewal
	agreed  map[string]Version // what the copy and the original last had in common
}

// mountCopies must follow all rules: nothing that another rule guards may be copied.
func (r *repositories) mountCopies(rules *ruleList) {
	if r.quiet {
		clear(r.vacated)
	}
	for _, rule := range rules.rules {
		if rule.Renewal == nil {
			continue
		}
		if rule.Absent {
			r.vacated[rule.Path] = true
		}
		isCopied := rule.Dir && !rules.guardsBelow(rule.Path) || rule.Renewal.isSound != nil
		if r.site.Mounts == nil || !isCopied || r.vacated[rule.Path] {
			r.dropCopy(rule.Path)
		} else if c := r.mountedCopyAt(rule); c != nil {
			rule.Copy = c.copyPath()
		}
	}
	for path := range r.vacated {
		if rule := rules.rules[path]; rule != nil && rule.Kind > Pinned {
			rule.Absent = true
		}
	}
}

func (l *ruleList) guardsBelow(dir string) bool {
	for path, rule := range l.rules {
		if path != dir && rule.Kind > Pinned && sandbox.Within(path, dir) {
			return true
		}
	}
	return slices.ContainsFunc(l.policy.Denials, func(d sandbox.Denial) bool { return sandbox.Within(d.Path, dir) })
}

func (r *repositories) mountedCopyAt(rule *Rule) *mountedCopy {
	if c := r.mounted[originalAt(rule.Path)]; c != nil {
		return c
	}
	o, err := r.openOriginal(rule.Path)
	if err != nil {
		return nil
	}
	c := &mountedCopy{original: o, renewal: rule.Renewal, agreed: map[string]Version{}}
	if rule.Dir {
		err = c.atCopy(func(dir int) error { return unix.Mkdirat(dir, c.name, 0o755) })
	}
	if err != nil || r.reconcile(c) != nil {
		_ = o.dir.Close()
		return nil
	}
	r.mounted[originalAt(rule.Path)] = c
	return c
}

func (r *repositories) dropCopy(path string) {
	if c := r.mounted[originalAt(path)]; c != nil {
		_ = c.dir.Close()
		delete(r.mounted, originalAt(path))
	}
}

func (r *repositories) isInMountedCopy(path string) bool {
	for _, c := range r.mounted {
		if sandbox.Within(filepath.Dir(path), c.path()) {
			return true
		}
	}
	return false
}

func (r *repositories) reconcileAll() {
	maps.DeleteFunc(r.mounted, func(_ originalID, c *mountedCopy) bool { return c.isGone() && c.dir.Close() == nil })
	for _, c := range r.mounted {
		if err := r.reconcile(c); err != nil {
			r.notes = append(r.notes, "the changes to "+r.tree.short(c.path())+" have not left the jail: "+err.Error())
		}
	}
}

// reconcile brings the user's changes into the copy, and carries over those of commands that may leave it.
func (r *repositories) reconcile(c *mountedCopy) error {
	var users, copied map[string]Version
	err := errors.Join(
		c.atOriginal(func(dir int) (err error) { users, err = versionsAt(dir, c.name); return err }),
		c.atCopy(func(dir int) (err error) { copied, err = versionsAt(dir, c.name); return err }))
	if err != nil {
		return err
	}
	names := maps.Clone(users)
	maps.Copy(names, copied)
	maps.Copy(names, c.agreed)
	for name := range names {
		path, theirs, ours := filepath.Join(c.folder(), name), users[name], copied[name]
		isLink := name == c.name
		switch {
		case theirs.same(ours):
			r.files.release(path)
			err = errors.Join(err, r.agreeOnTime(c, name, theirs, ours))
		case r.tree.isSecret(path) || pem.HoldsPrivateKey([]byte(theirs.Content)):
		case !theirs.same(c.agreed[name]):
			c.agreed[name] = theirs
			err = errors.Join(err, c.putInCopy(name, theirs))
		case ours.Mode == 0 && !isLink || c.renewal.Allows(path, ours):
			c.renewal.Remember(path, theirs)
			r.files.release(path)
			r.files.noteWritten(path)
			err = errors.Join(err, c.putInOriginal(name, ours))
		case isLink:
			c.renewal.hold(path, ours, theirs)
			err = errors.Join(err, c.putInCopy(name, theirs))
		default:
			c.renewal.hold(path, ours, theirs)
		}
	}
	return err
}

// agreeOnTime is for a file with the same content on both sides. Either may have written it anew, and the index has one time for both.
func (r *repositories) agreeOnTime(c *mountedCopy, name string, theirs, ours Version) error {
	isNewOutside := theirs.Modified != c.agreed[name].Modified
	c.agreed[name] = theirs
	if name == c.name || !theirs.is(unix.S_IFREG) || theirs.Modified == ours.Modified {
		return nil
	}
	if isNewOutside {
		return c.putInCopy(name, theirs)
	}
	r.files.noteWritten(filepath.Join(c.folder(), name))
	theirs.Modified = ours.Modified
	return c.putInOriginal(name, theirs)
}

func (c *mountedCopy) putInCopy(name string, v Version) error {
	return c.atCopy(func(dir int) error { return c.put(dir, name, v) })
}

func (c *mountedCopy) putInOriginal(name string, v Version) error {
	err := c.atOriginal(func(dir int) error { return c.put(dir, name, v) })
	if err == nil {
		c.agreed[name] = v
	}
	return err
}

func (c *mountedCopy) put(dir int, name string, v Version) error {
	if name == c.name {
		return overwrite(dir, name, v.Content)
	}
	return putVersion(dir, name, v)
}

// settleVacated judges what has appeared where a control file of a work tree was missing.
func (r *repositories) settleVacated(rule *Rule, hasEnded bool) {
	if r.quiet || r.site.Mediated || !exists(rule.Path) {
		return
	}
	dir, err := openExactly(filepath.Dir(rule.Path))
	if err != nil {
		r.setAside(rule.Path)
		return
	}
	defer dir.Close()
	found, err := versionsAt(int(dir.Fd()), filepath.Base(rule.Path))
	maps.DeleteFunc(found, func(name string, v Version) bool {
		isUnwritten := v.is(unix.S_IFREG) && v.Content == "" && !hasEnded
		return isUnwritten || rule.Renewal.Allows(filepath.Join(dir.Name(), name), v)
	})
	if err != nil {
		r.setAside(rule.Path)
	}
	for name, v := range found {
		path := filepath.Join(dir.Name(), name)
		last := r.files.lastAt(path)
		isSaved := rule.Renewal.hold(path, v, last)
		if !isSaved {
			// In a folder of hooks it could still be run.
			r.setAsideAs(path, filepath.Join(dir.Name(), strings.ReplaceAll(name, "/", "-")))
		}
		if putVersion(int(dir.Fd()), name, last) != nil {
			r.setAside(rule.Path)
		}
	}
}
