// Package changes finds what has changed in a Git or Fossil checkout, file by file.
package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"nullray/agent/internal/textdiff"
	"nullray/agent/workflow/review/source"
	"nullray/jail/cell/capture"
	"nullray/jail/wire"
	"nullray/sandbox/denied"
	"nullray/sandbox/safetext"
)

// Scope picks the diff. The zero Scope is all that is not committed, in tracked files.
type Scope struct {
	Staged, Unstaged, Untracked bool
	Base                        string
}

// File is the change to one file.
type File struct {
	Path  string
	From  string   // its path before a rename
	Notes []string // such as "deleted"
	Hunks []string // the lines of a unified diff, from the first @@
	// Binary changes have no hunks. Unread ones have none either, though they may be text.
	Binary, Unread bool
	// Hidden is a secret, which the cell cannot tell to have changed or not.
	Hidden bool
	// Submodule is a change of the commit that is checked out there, or a nested repository. What that brings is not shown.
	Submodule bool

	untracked bool
	old       []byte // in Fossil
	// opaque is set where git's hunks were of no use. The blobs are the file's two sides.
	opaque           bool
	oldBlob, newBlob string
}

// Checkout is a workspace and the cell that reads it.
type Checkout struct {
	Path       string
	Top        string // the git work tree that Path is a subfolder of, or ""
	Root       *os.Root
	Cell       *capture.Client
	Supervisor *wire.Conn
	Denied     denied.Rules
}

// Diff gives the changes in scope.
func (c Checkout) Diff(ctx context.Context, scope Scope) (*Change, error) {
	switch {
	case strings.HasPrefix(scope.Base, "-"):
		return nil, fmt.Errorf("--base %s: name a branch, a tag or a commit", scope.Base)
	case strings.Contains(scope.Base, "..") && scope != Scope{Base: scope.Base}:
		return nil, errors.New("--base with a range compares two commits; leave out --staged, --unstaged and --include-untracked")
	case scope.Staged && scope.Unstaged:
		scope.Staged, scope.Unstaged = false, false
	case scope.Unstaged && scope.Base != "":
		return nil, errors.New("--unstaged compares with the index and --base with a commit; give one of them")
	}
	if c.has(".git") {
		return c.gitDiff(ctx, scope)
	}
	for _, name := range [...]string{".fslckout", "_FOSSIL_"} {
		if c.has(name) {
			return c.fossilDiff(ctx, scope, name)
		}
	}
	if c.Top != "" {
		return c.gitDiff(ctx, scope)
	}
	return nil, fmt.Errorf("%s is not in a Git checkout, nor the top of a Fossil one; give one with --workspace", c.Path)
}

func (c Checkout) has(name string) bool {
	_, err := c.Root.Lstat(name)
	return err == nil
}

func (c Checkout) untracked(ctx context.Context, paths []string) (files []File, err error) {
	for _, path := range paths {
		now, err := source.Load.Call(ctx, c.Cell, strings.TrimSuffix(path, "/"))
		if err != nil {
			return nil, err
		}
		if now.Kind != source.Secret && now.Kind != source.Missing {
			files = append(files, compare(File{Path: now.Path, Notes: []string{"new, untracked"}, untracked: true}, nil, now))
		}
	}
	return files, nil
}

// compare fills in a change from the old text and the file as it is now.
func compare(file File, old []byte, now source.File) File {
	isOldTooLarge := len(old) > source.MaxSize
	old = source.Decode(old)
	file.old = old
	switch {
	case now.Kind == source.Unreadable:
		file.Unread = true
	case now.Kind == source.Secret:
		file.Hidden = true
	case now.Kind == source.Other:
		file.Submodule = true
		file.Notes = append(file.Notes, "a nested repository or a special file, not shown")
	case now.Kind == source.Binary, now.Kind == source.Missing && source.IsBinary(old):
		file.Binary = true
	case isOldTooLarge && !source.IsBinary(old):
		file.Unread = true
	default:
		if now.Kind == source.Link {
			file.Notes = append(file.Notes, "a symbolic link to "+safetext.Line(string(now.Text)))
		}
		if source.IsBinary(old) {
			old = nil
		}
		if _, hunks, differs := strings.Cut(textdiff.Unified("a", "b", old, now.Text), "\n@@"); differs {
			file.Hunks = strings.Split("@@"+strings.TrimSuffix(hunks, "\n"), "\n")
		}
	}
	return file
}
