package checkpoint

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/phrase"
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
	top   *os.File
	files map[ref]heldFile
}

type heldFile struct {
	*os.File
	Uncovered
}

// NewHold holds nothing yet.
func (s *Store) NewHold(top *os.File) *Hold { return &Hold{s, top, map[ref]heldFile{}} }

// Add holds what the store's last snapshot has left uncovered, and lists that, largest first.
func (h *Hold) Add() []Uncovered {
	uncovered := h.store.lastUncovered()
	var limit unix.Rlimit
	_ = unix.Prlimit(0, unix.RLIMIT_NOFILE, nil, &limit)
	for i, u := range uncovered {
		_, held := h.files[u.content]
		if !held && !u.Unreadable() && uint64(len(h.files)) < limit.Cur/2 {
			held = h.open(u)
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

func (h *Hold) open(u Uncovered) bool {
	file, err := safefile.OpenBeneath(h.top.Name(), u.Path)
	if err == nil {
		h.files[u.content] = heldFile{file, u}
	}
	return err == nil
}

// Release lets the files go. Those that the changes since have taken out of the tree are
// saved first: beside the packs, where Undo finds them, or with no room there in the tree,
// at Now. It lists those, and the failures.
func (h *Hold) Release(changes []Change) (saved []SetAside, err error) {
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
			now, failure := h.save(file)
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", file.Path, failure))
			} else {
				saved = append(saved, SetAside{file.Path, now})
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

func (h *Hold) save(file heldFile) (inTree string, err error) {
	write := func(dir int, name string) error {
		return safefile.ReplaceAt(dir, name, 0o600, func(saved *os.File) error {
			return errors.Join(copyWhole(saved, file.File), saved.Sync())
		})
	}
	if dir, err := os.Open(h.store.dir); err == nil {
		defer dir.Close()
		if write(int(dir.Fd()), filepath.Base(h.store.heldPath(file.content))) == nil {
			return "", nil
		}
	}
	r := &restoration{top: int(h.top.Fd())}
	shelf := &aside{r: r}
	defer shelf.close()
	at := location{r.top, path.Join(AsideInTree, phrase.DatedName(), file.Path)}
	if err := shelf.makeFolders(location{r.top, path.Dir(at.path)}); err != nil {
		return "", err
	}
	return at.path, r.inParent(at, write)
}
