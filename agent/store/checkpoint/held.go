package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/sandbox/safefile"
)

// Uncovered is a path that a Whole snapshot lacks though no tool can make it again.
type Uncovered struct {
	Path string
	Size int64 // zero if it cannot be read
	// Held is set once the file would survive its deletion. A change inside it is still final.
	Held bool
	entry
}

// Unreadable tells a path that could not be read from a file that there was no room for.
func (u Uncovered) Unreadable() bool { return u.kind == unreadable }

// Hold keeps files open that a snapshot had no room for, so that their content outlasts
// their last name. A hard link would too, but programs can see one: gzip refuses such a file.
type Hold struct {
	store *Store
	files map[ref]heldFile
}

type heldFile struct {
	*os.File
	Uncovered
}

// NewHold holds nothing yet.
func (s *Store) NewHold() *Hold { return &Hold{s, map[ref]heldFile{}} }

// Add holds what the store's last snapshot has left uncovered, and lists that, largest first.
func (h *Hold) Add(top *os.File) []Uncovered {
	uncovered := h.store.lastUncovered()
	var limit unix.Rlimit
	_ = unix.Prlimit(0, unix.RLIMIT_NOFILE, nil, &limit)
	for i, u := range uncovered {
		_, held := h.files[u.content]
		if !held && !u.Unreadable() && uint64(len(h.files)) < limit.Cur/2 {
			held = h.open(top, u)
		}
		uncovered[i].Held = held
	}
	return uncovered
}

func (s *Store) lastUncovered() []Uncovered {
	s.taking.Lock()
	defer s.taking.Unlock()
	return slices.SortedFunc(slices.Values(s.uncovered), func(a, b Uncovered) int {
		if a.Size != b.Size {
			return int(b.Size - a.Size)
		}
		return strings.Compare(a.Path, b.Path)
	})
}

func (h *Hold) open(top *os.File, u Uncovered) bool {
	parent, err := tree.OpenBeneath(int(top.Fd()), path.Dir(u.Path))
	if err != nil {
		return false
	}
	defer unix.Close(parent)
	file, err := safefile.OpenAt(parent, u.name, unix.O_RDONLY)
	if err == nil {
		h.files[u.content] = heldFile{file, u}
	}
	return err == nil
}

// Release lets the files go. Those that the changes since have taken out of the tree are
// saved first, beside the packs, where Undo finds them. It lists those, and the failures.
func (h *Hold) Release(changes []Change) (saved []Uncovered, err error) {
	gone := map[ref]bool{}
	for _, c := range changes {
		if c.Old.kind == oversized {
			gone[c.Old.content] = true
		}
	}
	for _, c := range changes {
		if c.New.kind == oversized {
			delete(gone, c.New.content) // only renamed
		}
	}
	for was, file := range h.files {
		if gone[was] && describe(int(file.Fd()), "") == was {
			if failure := h.store.saveHeld(file); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", file.Path, failure))
			} else {
				saved = append(saved, file.Uncovered)
			}
		}
		file.Close()
	}
	clear(h.files)
	return saved, err
}

// heldPath is where a deleted file that no snapshot holds is saved.
func (s *Store) heldPath(was ref) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s-%x-%x%s", s.project, uint64(was.offset), was.sum, heldSuffix))
}

func (s *Store) saveHeld(file heldFile) error {
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return safefile.ReplaceAt(int(dir.Fd()), filepath.Base(s.heldPath(file.content)), 0o600, func(saved *os.File) error {
		return errors.Join(copyWhole(saved, file.File), saved.Sync())
	})
}

// copyWhole copies content, mode and mtime. On btrfs and XFS the two share their blocks.
func copyWhole(to, from *os.File) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(from.Fd()), &stat); err != nil {
		return err
	}
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	owner{int(stat.Uid), int(stat.Gid)}.give(int(to.Fd()))
	return errors.Join(to.Chmod(os.FileMode(modeOf(&stat))), tree.SetModified(int(to.Fd()), stat.Mtim))
}
