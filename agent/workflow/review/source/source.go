// Package source reads a workspace's files for reviews and hunts. The reading is
// done in a cell, so a secret stays hidden, and no link is followed.
package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"nullray/agent/internal/tree"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox"
)

// The calls that a cell answers.
const (
	// Load gives a file by its path in the workspace.
	Load = wire.Method[string, File]("source.load")
	// Rate is Load for many files, with a Score in place of the Text.
	Rate = wire.Method[[]string, []File]("source.rate")
	// List gives every file of a workspace that is no git repository.
	List = wire.Method[wire.None, []string]("source.list")
)

// Kind is what stands at a path.
type Kind int

// The kinds. Other is a folder, a FIFO or the like.
const (
	Missing Kind = iota
	Text
	Binary
	Link
	Secret
	Other
	Unreadable // or over MaxSize
)

// MaxSize is the largest text that Load gives.
const MaxSize = 32 << 20

// File is a path and what stands there.
type File struct {
	Path  string
	Kind  Kind
	Size  int64
	Text  []byte // of a Link, its target
	Score int
	// Imports and Landmarks come with the Score.
	Imports   []string
	Landmarks []Landmark
}

// Lines are a text's lines, without their endings.
func (f File) Lines() []string {
	if len(f.Text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(f.Text), "\n"), "\n")
}

// Serve answers the calls in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	Load.Handle(mux, func(_ context.Context, path string) (File, error) { return read(files, path, MaxSize), nil })
	Rate.Handle(mux, func(ctx context.Context, paths []string) ([]File, error) { return rate(ctx, files, paths) })
	Copy.Handle(mux, func(ctx context.Context, request CopyRequest) (wire.None, error) {
		return wire.None{}, copyAll(ctx, files, request)
	})
	Edits.Handle(mux, func(_ context.Context, request CopyRequest) ([]Edit, error) { return editsIn(files, request) })
	List.Handle(mux, func(ctx context.Context, _ wire.None) ([]string, error) {
		top, err := files.Open(".")
		if err != nil {
			return nil, err
		}
		defer top.Close()
		dir, err := tree.Open(top)
		if err != nil {
			return nil, err
		}
		return list(ctx, dir, nil), ctx.Err()
	})
}

// list heeds no ignore file: outside git, nothing tells a build's output from hidden source.
func list(ctx context.Context, dir *tree.Dir, paths []string) []string {
	defer dir.Close()
	for _, entry := range dir.Entries {
		if entry.Name == ".git" || tree.IsOtherRepository(entry.Name) || ctx.Err() != nil {
			continue
		}
		if entry.Kind == tree.Folder {
			if sub, err := dir.Sub(entry.Name); err == nil {
				paths = list(ctx, sub, paths)
				continue
			}
		}
		paths = append(paths, dir.Path+entry.Name)
	}
	return paths
}

// lstat finds nothing outside the workspace, or behind a link.
func lstat(files *inside.Files, path string) (fs.FileInfo, error) {
	absolute := filepath.Join(files.Root(), path)
	folder, err := filepath.EvalSymlinks(filepath.Dir(absolute))
	if err != nil {
		return nil, err
	}
	if !filepath.IsLocal(path) || folder != filepath.Dir(absolute) {
		return nil, fs.ErrNotExist
	}
	return os.Lstat(absolute)
}

// read gives the file with as much of its text as limit allows.
func read(files *inside.Files, path string, limit int64) File {
	file := File{Path: path}
	absolute := filepath.Join(files.Root(), path)
	switch info, err := lstat(files, path); {
	case errors.Is(err, fs.ErrPermission):
		file.Kind = Unreadable
	case err != nil:
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(absolute)
		file.Kind, file.Text = Link, []byte(target)
	case !info.Mode().IsRegular():
		file.Kind = Other
	default:
		file.Size = info.Size()
		file.Kind, file.Text = content(files, absolute, file.Size, limit)
	}
	return file
}

func content(files *inside.Files, path string, size, limit int64) (Kind, []byte) {
	opened, err := files.Open(path)
	if err != nil {
		return Unreadable, nil
	}
	defer opened.Close()
	reader := bufio.NewReaderSize(opened, SniffSize)
	start, _ := reader.Peek(SniffSize)
	switch {
	case strings.HasPrefix(string(start), sandbox.StandIn):
		return Secret, nil
	case IsBinary(Decode(start)):
		return Binary, nil
	case size > MaxSize:
		return Unreadable, nil
	}
	text := bytes.NewBuffer(make([]byte, 0, min(size, limit)+bytes.MinRead))
	if _, err := text.ReadFrom(io.LimitReader(reader, limit)); err != nil {
		return Unreadable, nil
	}
	return Text, Decode(text.Bytes())
}

// IsUTF16 reports whether a text begins with that encoding's byte order mark.
func IsUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}

// Decode turns UTF-16 that has a byte order mark into UTF-8.
func Decode(data []byte) []byte {
	if IsUTF16(string(data[:min(len(data), 2)])) {
		data, _ = unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	}
	return data
}

// SniffSize is how much of a file IsBinary looks at.
const SniffSize = 8000

// IsBinary asks more than git does, since one NUL in a comment must not hide a script.
func IsBinary(data []byte) bool {
	data = data[:min(len(data), SniffSize)]
	if bytes.IndexByte(data, 0) < 0 {
		return false
	}
	controls := 0
	for _, b := range data {
		if b < ' ' && b != '\n' && b != '\r' && b != '\t' {
			controls++
		}
	}
	return controls*20 > len(data)
}
