package guard

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// While a version of a control file is held back, the one before stays on disk. If git has the newer,
// it takes that leftover for a change, and "commit -a" would undo the newer without anyone meaning to.

// leftover is such a file. Its time tells it from the same content written on purpose.
type leftover struct {
	name       string // from the work tree's top
	held, left string // mode and object name, by SHA-1
	modified   int64
}

const leftoverFormat = "%q %q %q %d"

func (f *workFiles) noteLeftover(top, path string, held, left Version) {
	f.ledger.add(leftBehind, top, fmt.Sprintf(leftoverFormat, strings.TrimPrefix(path, top+"/"), held.names()[0], left.names()[0], left.Modified.Nano()))
}

// leftovers gives the files of a work tree that commands still see as they were left, by name.
func (f *workFiles) leftovers(top string) map[string]Version {
	found := map[string]Version{}
	for _, line := range f.ledger.all(leftBehind, top) {
		var l leftover
		if _, err := fmt.Sscanf(line, leftoverFormat, &l.name, &l.held, &l.left, &l.modified); err != nil {
			continue
		}
		path := filepath.Join(top, l.name)
		now, err := VersionAt(unix.AT_FDCWD, path)
		// A missing file has no time. It was removed on purpose if the user has had the held one since.
		isRemoved := now.Mode == 0 && slices.Contains(f.ledger.all(had, path), l.held)
		if err == nil && !isRemoved && now.names()[0] == l.left && now.Modified.Nano() == l.modified {
			found[l.name] = now
		}
	}
	return found
}

// MayHaveLeftovers is for the top of a work tree. Like MayBeSecret, it may be called at any time.
func (w *Watcher) MayHaveLeftovers(top string) bool {
	return w.git.files.ledger.all(leftBehind, top) != nil
}

// Undoes says why a new commit must not be stored, or gives "".
func (w *Watcher) Undoes(top, tree string, parents []string) string {
	r := &w.git
	for name, left := range r.files.leftovers(top) {
		lacks := func(revision string) bool { return r.lacks(top, revision, name, left) }
		if !lacks(tree) && (slices.ContainsFunc(parents, lacks) || lacks("HEAD") || r.indexLacks(top, name, left)) {
			return fmt.Sprintf("the commit was refused, since it would undo a change to %s that is only held back from the disk; "+
				"run git restore --staged on that file if it is staged, and commit the others by name", name)
		}
	}
	return ""
}

// lacks reports whether a tree has another version of a file. If git cannot say, it has not.
func (r *repositories) lacks(top, revision, name string, v Version) bool {
	entry, err := r.git(top, []string{"--literal-pathspecs", "ls-tree", revision, "--", name})
	return err == nil && !v.isListedAs(string(entry))
}

// indexLacks also holds for a file with a conflict.
func (r *repositories) indexLacks(top, name string, v Version) bool {
	entries, err := r.git(top, []string{"--literal-pathspecs", "ls-files", "--stage", "--", name})
	return err == nil && (strings.Count(string(entries), "\n") > 1 || !v.isListedAs(string(entries)))
}

// isListedAs takes a line of ls-tree or ls-files --stage.
func (v Version) isListedAs(entry string) bool {
	about, _, _ := strings.Cut(entry, "\t")
	words := strings.Fields(strings.Replace(about, " blob ", " ", 1))
	names := v.names()
	return len(words) < 2 && v.Mode == 0 || len(words) >= 2 && slices.Contains(names[:], words[0]+" "+words[1])
}
