package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox/safefile"
)

// Copy makes a throwaway copy of the workspace, without its secrets.
const Copy = wire.Method[CopyRequest, wire.None]("source.copy")

// CopyRequest names an empty folder that the cell may write, and what goes into it.
// A folder among the paths, such as a submodule or node_modules, becomes a link to the original.
type CopyRequest struct {
	To    string
	Paths []string
}

// maxCopy keeps a few copies at once from filling the memory that a private /tmp lives in.
const maxCopy = 1 << 30

var errTooLarge = errors.New("the workspace's files come to over 1 GiB")

func copyAll(ctx context.Context, files *inside.Files, request CopyRequest) error {
	to, err := os.OpenRoot(request.To)
	if err != nil {
		return err
	}
	defer to.Close()
	found, room := make([]os.FileInfo, len(request.Paths)), int64(maxCopy)
	for i, path := range request.Paths {
		found[i], _ = lstat(files, path)
		if found[i] != nil {
			room -= found[i].Size()
		}
	}
	if room < 0 {
		return errTooLarge
	}
	for i, path := range request.Paths {
		if found[i] == nil || ctx.Err() != nil {
			continue // git lists deleted files too
		}
		if err := copyOne(files, to, filepath.Clean(path), found[i].Mode()); err != nil && !errors.Is(err, os.ErrPermission) {
			return fmt.Errorf("copy %s: %w", path, err)
		}
	}
	return ctx.Err()
}

func copyOne(files *inside.Files, to *os.Root, path string, mode os.FileMode) error {
	if err := to.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch original := filepath.Join(files.Root(), path); {
	case mode.IsDir():
		return to.Symlink(original, path)
	case mode&os.ModeSymlink != 0:
		target, err := os.Readlink(original)
		return errors.Join(err, to.Symlink(target, path))
	case !mode.IsRegular(), read(files, path, 0).Kind == Secret:
		return nil
	}
	from, err := files.Open(filepath.Join(files.Root(), path))
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := to.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

// Edits gives the text files among the paths whose copies have changed.
const Edits = wire.Method[CopyRequest, []Edit]("source.edits")

// Edit is a file's content in the workspace, and in a copy.
type Edit struct {
	Path     string
	Old, New []byte
}

func editsIn(files *inside.Files, request CopyRequest) (edits []Edit, err error) {
	for _, path := range request.Paths {
		if read(files, path, 0).Kind != Text {
			continue
		}
		old, oldErr := readAll(files.Open(filepath.Join(files.Root(), path)))
		// No link is followed, so a copy cannot stand for a file that only the cell's server can read.
		now, newErr := readAll(safefile.OpenBeneath(request.To, path))
		if oldErr == nil && newErr == nil && !bytes.Equal(old, now) {
			edits = append(edits, Edit{path, old, now})
		}
	}
	return edits, nil
}

func readAll(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return safefile.ReadAll(file, MaxSize)
}
