package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
)

// configCopy is the cell's own copy of a repository's config or config.worktree. Commands read and
// change the copy. What is harmless is carried over to the user's file after each; the rest is held.
type configCopy struct {
	original
	text  string         // of the user's file, as last read
	seen  stamp          // of its path then
	shown gitconfig.File // what commands may see of it
	held  []gitconfig.Change
	// vacant means that the user has no such file, and nothing keeps a command from making it.
	vacant bool
	taken  []gitconfig.Change // out of one that a command has made, until that is a copy
}

// copyConfig gives nil for a file that must stay read-only instead.
func (r *repositories) copyConfig(path string) *configCopy {
	if c := r.configs[originalAt(path)]; c != nil {
		return c
	}
	if r.site.Own == "" || !r.policy.Writable(path) || filepath.Base(path) == "config" && !exists(path) {
		return nil
	}
	o, err := r.openOriginal(path)
	if err != nil {
		return nil
	}
	c := &configCopy{original: o}
	if errors.Join(c.atCopy(func(int) error { return nil }), r.follow(c)) != nil {
		_ = o.dir.Close()
		return nil
	}
	r.configs[originalAt(path)] = c
	return c
}

// readConfig reads the user's file, also where its path shows the copy.
func (r *repositories) readConfig(path string) gitrepo.Config {
	c := r.configs[originalAt(path)]
	if c == nil {
		return gitrepo.ReadConfig(path)
	}
	if stampOf(path) != c.seen {
		_ = r.follow(c)
	}
	return gitrepo.ParseConfig(path, c.text)
}

// UsersRemotes gives the names of the remotes in the user's own files, not in their copies, by git folder.
func (w *Watcher) UsersRemotes() map[string][]string {
	remotes := map[string][]string{}
	for _, c := range w.git.configs {
		for _, e := range c.shown {
			if e.Key() == "remote.url" {
				remotes[c.folder()] = append(remotes[c.folder()], e.Subsection)
			}
		}
	}
	return remotes
}

// guardCopy reports whether a config has a copy.
func (r *repositories) guardCopy(rules *ruleList, path string) bool {
	c := r.copyConfig(path)
	if c == nil {
		return false
	}
	c.vacant = !r.site.Mediated && (!exists(path) || c.vacant && !r.quiet)
	rule := Rule{Path: path, Kind: ReadOnly, Copy: c.copyPath(), Absent: c.vacant}
	if standIn, hides := r.withoutCredentials(gitrepo.ParseConfig(path, c.text), true); hides {
		rule.Kind, rule.StandIn = Hidden, standIn
	}
	rules.add(rule)
	return true
}

// follow brings into the copy what the user has changed. Where a command changed the same, the user wins.
func (r *repositories) follow(c *configCopy) error {
	c.seen = stampOf(c.path())
	if c.vacant && !r.quiet {
		return nil // see settleVacant
	}
	var text string
	err := c.atOriginal(func(dir int) (err error) { text, err = readAt(dir, c.name, gitrepo.MaxConfigBytes); return err })
	if err != nil && !errors.Is(err, fs.ErrNotExist) || text == c.text {
		return withoutNotExist(err)
	}
	users := gitconfig.Diff(gitrepo.ParseConfig("", c.text).Entries, gitrepo.ParseConfig("", text).Entries)
	changes, _ := c.changes()
	changes = slices.DeleteFunc(changes, func(change gitconfig.Change) bool {
		return slices.ContainsFunc(users, func(theirs gitconfig.Change) bool { return theirs.Variable == change.Variable })
	})
	return r.show(c, text, changes)
}

func withoutNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// show makes the copy from the user's text and the commands' changes.
func (r *repositories) show(c *configCopy, text string, changes []gitconfig.Change) error {
	c.text, c.held = text, changes
	if standIn, hides := r.withoutCredentials(gitrepo.ParseConfig(c.path(), text), true); hides {
		text = standIn
	}
	c.shown, _ = gitconfig.Parse(text)
	text, err := gitconfig.Apply(text, changes)
	if err != nil {
		return err
	}
	return c.atCopy(func(dir int) error {
		return putVersion(dir, c.name, Version{Mode: unix.S_IFREG | 0o644, Content: text})
	})
}

// changes are what commands have made of the copy.
func (c *configCopy) changes() ([]gitconfig.Change, error) {
	text, err := readBeneath(c.site.Own, filepath.Join(c.own, c.name), gitrepo.MaxConfigBytes)
	if errors.Is(err, fs.ErrNotExist) && c.shown == nil {
		return nil, nil
	}
	entries, invalid := gitconfig.Parse(text)
	if err != nil || invalid != nil {
		return nil, cmp.Or(err, invalid)
	}
	changes := gitconfig.Diff(c.shown, entries)
	if len(changes) > maxChanges {
		return nil, fmt.Errorf("more than %d settings were changed", maxChanges)
	}
	return changes, nil
}

const maxChanges = 10_000

// carryConfigs must follow the sweep: a config.worktree has to be sound before a config switches it on.
func (r *repositories) carryConfigs() {
	maps.DeleteFunc(r.configs, func(_ originalID, c *configCopy) bool { return c.isGone() && c.dir.Close() == nil })
	for _, c := range r.configs {
		if err := r.carry(c); err != nil {
			r.notes = append(r.notes, fmt.Sprintf("the changes to %s have not left the jail: %v", r.tree.short(c.path()), err))
		}
	}
}

func (r *repositories) carry(c *configCopy) error {
	changes, err := c.changes()
	if err != nil {
		return errors.Join(fmt.Errorf("%w, so they were undone", err), r.show(c, c.text, c.held))
	}
	if len(changes) == 0 {
		c.held = nil
		return nil
	}
	known := c.held
	if err := r.follow(c); err != nil {
		return err
	}
	changes, _ = c.changes()
	// git init tries the file system on the config itself, and the copy misleads it.
	if at := slices.IndexFunc(changes, isFailedModeProbe); at >= 0 {
		changes = slices.Delete(changes, at, at+1)
		r.notes = append(r.notes, "core.filemode stays true in "+r.tree.short(c.path())+": in the jail git init cannot find it out, so only the user can turn it off")
		if err := r.show(c, c.text, changes); err != nil {
			return err
		}
	}
	harmless, held := r.judge(c.folder()).Sort(changes)
	c.held = held
	var names []string
	for _, change := range held {
		if !slices.ContainsFunc(known, func(k gitconfig.Change) bool { return k.Variable == change.Variable }) {
			names = append(names, change.String())
		}
	}
	if len(names) > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%s could run a program or send a push elsewhere, so unless the user accepts it, "+
			"this change to %s holds only in the jail and for this run", firstOf(names), r.tree.short(c.path())))
	}
	return r.write(c, c.withCredentials(harmless), held)
}

// withCredentials gives a renamed branch the values that the user has under its old name, and not those that commands saw.
func (c *configCopy) withCredentials(changes []gitconfig.Change) []gitconfig.Change {
	users := gitrepo.ParseConfig("", c.text).Entries.Values()
	for i, added := range changes {
		at := slices.IndexFunc(changes, func(removed gitconfig.Change) bool {
			return len(removed.New) == 0 && removed.Key() == added.Key() && slices.Equal(removed.Old, added.New)
		})
		if added.Section == "branch" && len(added.Old) == 0 && at >= 0 {
			changes[i].New = users[changes[at].Variable]
		}
	}
	return changes
}

func isFailedModeProbe(change gitconfig.Change) bool {
	return change.Key() == "core.filemode" && slices.Equal(change.Old, []string{"true"}) && slices.Equal(change.New, []string{"false"})
}

func (r *repositories) judge(gitDir string) gitrepo.Judge {
	judge := gitrepo.Judge{GitDir: gitDir}
	for _, config := range r.reader.Configs(gitrepo.Repository{GitDir: judge.GitDir}) {
		judge.Settings = append(judge.Settings, config.Entries...)
	}
	judge.Committed = sync.OnceValue(func() gitconfig.File {
		text, _ := r.git("/", []string{"--git-dir", judge.GitDir, "cat-file", "blob", "HEAD:.gitmodules"})
		return gitrepo.ParseConfig("", string(text)).Entries
	})
	return judge
}

// write makes changes to the user's file, under git's own lock, and keeps the rest in the copy.
func (r *repositories) write(c *configCopy, changes, rest []gitconfig.Change) error {
	if len(changes) == 0 {
		return nil
	}
	text, err := gitconfig.Apply(c.text, changes)
	if err != nil {
		return err
	}
	err = c.atOriginal(func(dir int) error {
		if err := lock(dir, c.name+".lock"); err != nil {
			return err
		}
		defer func() { _ = unix.Unlinkat(dir, c.name+".lock", 0) }()
		if now, _ := readAt(dir, c.name, gitrepo.MaxConfigBytes); now != c.text {
			return errors.New("it is being changed outside")
		}
		return overwrite(dir, c.name, text)
	})
	if err != nil {
		return err
	}
	r.changed = true
	return r.show(c, text, rest)
}

func lock(dir int, name string) (err error) {
	for range 20 {
		err = unix.Mknodat(dir, name, unix.S_IFREG|0o644, 0)
		if !errors.Is(err, unix.EEXIST) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return fmt.Errorf("%s exists; remove it if no git is running", name)
}

// settleVacant judges a config.worktree that a command may have made, as git sparse-checkout does. A mount
// would stop a git that is still writing it, so it becomes a copy only once no command is left.
func (r *repositories) settleVacant(c *configCopy, idle bool) {
	if !c.vacant || r.quiet || !exists(c.path()) {
		return
	}
	dir := int(c.dir.Fd())
	text, err := readAt(dir, c.name, gitrepo.MaxConfigBytes)
	config := gitrepo.ParseConfig("", text)
	harmless, held := r.judge(c.folder()).Sort(gitconfig.Diff(nil, config.Entries))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !config.Broken && !idle && len(held) == 0 {
		return
	}
	if err != nil || config.Broken || !idle {
		r.setAside(c.path())
	}
	values := config.Entries.Values()
	c.taken = slices.DeleteFunc(c.taken, func(old gitconfig.Change) bool { return values[old.Variable] != nil })
	c.taken = append(c.taken, held...)
	text, _ = gitconfig.Apply("", harmless)
	if putVersion(dir, c.name, Version{Mode: unix.S_IFREG | 0o644, Content: text}) != nil {
		r.setAside(c.path())
	} else if idle && r.show(c, text, c.taken) == nil {
		c.vacant, c.taken, c.held, r.changed = false, nil, nil, true
	}
}
