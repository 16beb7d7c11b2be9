package files

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// commit makes all of the change, or puts back what it has made. Nothing is deleted until all else has been done.
func (c *changeSet) commit() error {
	var undos []func() error
	undoAll := func(err error) error {
		for _, undo := range slices.Backward(undos) {
			if undoErr := undo(); undoErr != nil {
				err = errors.Join(err, fmt.Errorf("a change could not be taken back: %w", undoErr))
			}
		}
		return err
	}
	for _, d := range c.drafts {
		if d.info != nil && bytes.Equal(d.before, d.after) || c.removalFor(d) != nil {
			continue
		}
		made := missingFolders(d.target)
		undos = append(undos, func() error { removeEmpty(made); return nil })
		if err := c.files.Replace(d.path, d.after, d.like); err != nil {
			return undoAll(err)
		}
		undos = append(undos, func() error { return c.unwrite(d) })
	}
	var deletions []func() error
	for _, r := range c.removals {
		if r.draft != nil && r.draft.info == nil {
			continue // it never reached the disk
		}
		aside, err := c.files.SetAside(r.path)
		if err != nil {
			return undoAll(err)
		}
		defer aside.Close()
		undos, deletions = append(undos, aside.Restore), append(deletions, aside.Delete)
	}
	var err error
	for _, remove := range deletions {
		err = errors.Join(err, remove())
	}
	return err
}

func (c *changeSet) unwrite(d *draft) error {
	if d.info == nil {
		return os.Remove(d.target)
	}
	return c.files.Replace(d.path, d.before, d.info)
}

// missingFolders lists those above a file that do not exist yet, the deepest first.
func missingFolders(file string) (missing []string) {
	for folder := filepath.Dir(file); folder != "/"; folder = filepath.Dir(folder) {
		if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, folder)
	}
	return missing
}

func removeEmpty(folders []string) {
	for _, folder := range folders {
		_ = os.Remove(folder)
	}
}
