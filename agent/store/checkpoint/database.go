package checkpoint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// databaseFiles gives the files of the SQLite database that a path would be part of, the main one first.
func databaseFiles(name string) []string {
	logs := []string{"-wal", "-shm", "-journal"}
	if at := strings.LastIndexByte(name, '-'); at > 0 && name[at-1] != '/' && slices.Contains(logs, name[at:]) {
		name = name[:at]
	}
	files := []string{name}
	for _, suffix := range logs {
		files = append(files, name+suffix)
	}
	return files
}

// joinDatabases makes a database and its logs go back together or not at all, since a
// log of another time corrupts it. If one file of it is Mixed, or cannot go back, all are Mixed.
func joinDatabases(changes []Change, before, present finder) []Change {
	places := placesOf(changes)
	for _, c := range changes {
		var parts []Change
		mixed := false
		for _, name := range databaseFiles(c.Path) {
			// A damaged listing fails the plan later, if it matters.
			was, _ := before.find(name)
			now, _ := present.find(name)
			part := Change{Path: name, Old: was, New: was}
			if at, listed := places[name]; listed {
				part = changes[at]
			}
			if slices.ContainsFunc([]Version{part.Old, part.New, now}, Version.isFile) {
				parts = append(parts, Change{Path: name, Old: part.Old, New: part.New, Mixed: true})
				mixed = mixed || part.Mixed || !now.same(part.New) || part.Old.Omitted() && now.Exists() && !now.same(part.Old)
			}
		}
		if len(parts) < 2 || !mixed {
			continue
		}
		for _, part := range parts {
			if at, listed := places[part.Path]; listed {
				changes[at] = part
			} else {
				places[part.Path] = len(changes)
				changes = append(changes, part)
			}
		}
	}
	return changes
}

func (v Version) isFile() bool { return v.kind == regular || v.kind == oversized }

// refuseLocked fails if a program has locked a file that a step replaces, or that file's
// database. It would go on with the file that it has open, and write that over the undo.
func refuseLocked(top int, steps []Step) error {
	for _, step := range steps {
		if !step.Old.isFile() {
			continue
		}
		for _, name := range slices.Compact([]string{databaseFiles(step.Path)[0], step.Path}) {
			if isLocked(top, name) {
				return fmt.Errorf("%s is locked by a running program; stop that, and try again", name)
			}
		}
	}
	return nil
}

func isLocked(top int, name string) bool {
	dir, err := tree.OpenBeneath(top, path.Dir(name))
	if err != nil {
		return false
	}
	defer unix.Close(dir)
	file, err := tree.OpenFile(dir, path.Base(name), new(unix.Stat_t))
	if err != nil {
		return false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(uintptr(file), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
