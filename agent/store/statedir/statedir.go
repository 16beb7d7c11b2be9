// Package statedir keeps nullray's own files under a workspace's .nullray folder.
// A repository or a command can plant anything there, and the agent sees secret
// files without their stand-ins, so no link of either kind is ever followed.
package statedir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

const (
	ignoreFile = ".gitignore"
	ignoreAll  = "*\n"
)

// Dir is a folder that is made by the first write, and hides itself from git.
type Dir struct {
	base, path string
}

// In is .nullray/name in a workspace. It touches nothing.
func In(workspace, name string) Dir { return Dir{workspace, ".nullray/" + name} }

// Under is a folder of the same kind below any other.
func Under(base, path string) Dir { return Dir{base, path} }

// Path names a file in the folder, for messages.
func (d Dir) Path(name string) string { return d.path + "/" + name }

func (d Dir) open(create bool) (*os.File, error) {
	descend := safefile.OpenFolderBeneath
	if create {
		descend = safefile.MakeFolderBeneath
	}
	dir, err := descend(d.base, d.path)
	if errors.Is(err, unix.ENOTDIR) || errors.Is(err, safefile.ErrLink) {
		return nil, fmt.Errorf("%s is a link or a file, or lies behind one; make it a plain folder", d.path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, errors.Unwrap(err))
	}
	return dir, nil
}

func (d Dir) openIn(dir *os.File, name string, flags int) (*os.File, error) {
	if name == "" || name == ".." || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q: %w", name, fs.ErrNotExist)
	}
	var stat unix.Stat_t
	fd, err := safefile.OpenDescriptor(int(dir.Fd()), name, flags|unix.O_NOFOLLOW, &stat)
	switch {
	case err == nil && stat.Nlink <= 1:
		return os.NewFile(uintptr(fd), d.Path(name)), nil
	case err == nil:
		_ = unix.Close(fd)
	case !errors.Is(err, safefile.ErrLink) && !errors.Is(err, safefile.ErrNotRegular):
		return nil, fmt.Errorf("%s: %w", d.Path(name), err)
	}
	return nil, fmt.Errorf("%s is a link or not a plain file; remove it, or replace it with a copy", d.Path(name))
}

// Open opens a file for reading.
func (d Dir) Open(name string) (*os.File, error) {
	dir, err := d.open(false)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return d.openIn(dir, name, unix.O_RDONLY)
}

// prepare makes the folder and its .gitignore.
func (d Dir) prepare() (*os.File, error) {
	dir, err := d.open(true)
	if err != nil {
		return nil, err
	}
	file, err := d.openIn(dir, ignoreFile, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err == nil {
		_, err = file.WriteString(ignoreAll)
		err = errors.Join(err, file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

// Exposed reports whether somebody has changed the folder's .gitignore, so that git would see new files.
func (d Dir) Exposed() bool {
	file, err := d.Open(ignoreFile)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 64))
	return strings.TrimSpace(string(text)) != strings.TrimSpace(ignoreAll)
}

// Create makes a new file, and fails if the name is taken.
func (d Dir) Create(name string) (*os.File, error) {
	dir, err := d.prepare()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return d.openIn(dir, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
}

// Replace gives a file new content in one step. Other processes' Replace calls in
// the folder wait meanwhile, so write may read the old content first.
func (d Dir) Replace(name string, write func(io.Writer) error) error {
	dir, err := d.prepare()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := lock(dir); err != nil {
		return err
	}
	err = safefile.ReplaceAt(int(dir.Fd()), name, 0o600, func(file *os.File) error { return errors.Join(write(file), file.Sync()) })
	if errno, bare := err.(unix.Errno); bare { //nolint:errorlint // one that is wrapped names its file
		return fmt.Errorf("%s: %w", d.Path(name), errno)
	}
	return err
}

// lock gives up in the end, since a command can hold the lock too.
func lock(dir *os.File) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if errors.Is(safefile.Lock(ctx, dir, unix.LOCK_EX), unix.EWOULDBLOCK) {
		return fmt.Errorf("%s is locked by another process; try again", dir.Name())
	}
	return nil // locked, or on a file system without locks
}

// Remove deletes a file.
func (d Dir) Remove(name string) error {
	dir, err := d.open(false)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.Unlinkat(int(dir.Fd()), name, 0)
}

// File describes one of the folder's files.
type File struct {
	Name     string
	Size     int64
	Modified time.Time
}

// List gives the plain files whose names do not start with a dot, in no order.
func (d Dir) List() (files []File) {
	dir, err := d.open(false)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		var stat unix.Stat_t
		if name[0] != '.' && unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			files = append(files, File{name, stat.Size, time.Unix(stat.Mtim.Unix())})
		}
	}
	return files
}

// NewestFirst sorts the files in place.
func NewestFirst(files []File) []File {
	slices.SortFunc(files, func(a, b File) int { return b.Modified.Compare(a.Modified) })
	return files
}
