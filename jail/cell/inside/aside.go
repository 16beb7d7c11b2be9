package inside

import (
	"crypto/rand"
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
)

// Aside is a file that has left its name, and can still return to it.
type Aside struct {
	dir             int
	name, temporary string
}

// SetAside is the half of a removal that can fail. A symlink is not followed.
func (f *Files) SetAside(path string) (Aside, error) {
	absolute := f.Abs(path)
	dir, err := open(filepath.Dir(absolute), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return Aside{}, f.refusal(path, sandbox.Write, err)
	}
	aside := Aside{dir, filepath.Base(absolute), ".nullray-removed-" + rand.Text()}
	entry, err := guard.IdentifyEntry(dir, aside.name)
	if err == nil {
		err = f.jail.Guards().CheckMove(entry)
	}
	if err == nil {
		err = unix.Renameat(dir, aside.name, dir, aside.temporary)
	}
	if err != nil {
		aside.Close()
		return Aside{}, f.refusal(path, sandbox.Write, err)
	}
	return aside, nil
}

// Restore gives the file its name back.
func (a Aside) Restore() error { return unix.Renameat(a.dir, a.temporary, a.dir, a.name) }

// Delete completes the removal.
func (a Aside) Delete() error { return unix.Unlinkat(a.dir, a.temporary, 0) }

// Close follows Restore or Delete.
func (a Aside) Close() { _ = unix.Close(a.dir) }
