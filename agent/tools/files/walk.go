package files

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent"
	"nullray/agent/internal/tree"
	"nullray/agent/tools/files/charset"
	"nullray/jail/cell/inside"
	"nullray/sandbox"
)

const maxSource = 1 << 20

// Sources names the files of a folder in the workspace that an index may take in.
type Sources struct {
	Path       string
	Unreadable []string
}

// SourcesOf gives those of a call that has a path argument.
func SourcesOf(workspace, path string, call agent.Call) Sources {
	return Sources{(&Kit{workspace: workspace}).shorten(path), call.Unreadable}
}

// Source is an open file of a walk.
type Source struct {
	Path string
	Stat unix.Stat_t
	file io.Reader
}

// Text reads the file. It is empty for a binary one, or one with a private key in it.
func (s *Source) Text() string {
	data := make([]byte, s.Stat.Size)
	if _, err := io.ReadFull(s.file, data); err != nil || charset.IsBinary(data) || bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return ""
	}
	return charset.Readable(bytes.TrimPrefix(data, []byte(byteOrderMark)))
}

// Walk visits the sources in a cell, from several goroutines. It skips what git
// ignores, what deny rules cover, large files, and any file that is named like a
// secret, even if the user lets commands read it.
func (where Sources) Walk(ctx context.Context, files *inside.Files, visit func(*Source)) error {
	walk := (&server{files: files}).newSearch(scope{Path: where.Path, Glob: "**/*", Unreadable: where.Unreadable})
	if !filepath.IsLocal(where.Path) || walk.resolved != "" && walk.resolved != files.Abs(where.Path) {
		return fmt.Errorf("%s is a link or lies outside the workspace; name a folder in it", where.Path)
	}
	walk.inspect = func(dir *tree.Dir, entry tree.Entry, path string) (none hits) {
		if entry.Kind != tree.File || sandbox.IsSecret(path) || strings.HasPrefix(path, ".nullray/") {
			return none
		}
		source := Source{Path: path}
		file, err := dir.OpenFile(entry.Name, &source.Stat)
		if err != nil {
			return none
		}
		defer file.Close()
		source.file = file
		if source.Stat.Size <= maxSource && !files.Conceals(&source.Stat) {
			visit(&source)
		}
		return none
	}
	return walk.run(ctx)
}

// Reread gives the present text of a file that Walk has visited.
func Reread(files *inside.Files, path string) string {
	file, info, err := (&server{files: files}).openRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return (&Source{Stat: unix.Stat_t{Size: min(info.Size(), maxSource)}, file: file}).Text()
}

// TouchesFolder is Tool.Touches for a tool that searches its path argument.
func TouchesFolder(raw json.RawMessage) (agent.Action, error) {
	args, err := agent.Decode[struct{ Path string }](raw)
	return agent.Action{Family: agent.Grep, Paths: []string{filepath.Clean(args.Path)}}, err
}
