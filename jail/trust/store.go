// Package trust records which project files may run or allow something. The record
// is a hash of each file's content, kept by the supervisor outside the workspace,
// so a file that changes is no longer trusted.
package trust

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/jail/audit"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
	"nullray/sandbox/safetext"
)

// The project files that need trust.
const (
	Settings = ".nullray/settings.json"
	Hooks    = ".nullray/hooks.json"
	Lint     = ".nullray/lint.json"
	MCP      = ".nullray/mcp.json"
	Search   = ".nullray/search_providers.json"
)

var names = [...]string{Settings, Hooks, Lint, MCP, Search}

// What the user is told.
const (
	NothingToTrust = "this project has no file that needs trust"
	Revoked        = "this project's files are no longer trusted"
)

// State is where a file stands.
type State int

// The states.
const (
	Absent State = iota
	Untrusted
	Changed // since it was trusted
	Trusted
)

func (s State) String() string {
	return [...]string{"absent", "not trusted", "changed since you trusted it", "trusted"}[s]
}

// File is a project file as it was when it was judged. Use its Text: the file on
// disk may be another by now.
type File struct {
	Name  string
	Text  string
	State State
}

// The hash is of the decoded text, so another line ending is no change.
func (f File) digest() string {
	sum := sha256.Sum256([]byte(f.Text))
	return hex.EncodeToString(sum[:])
}

type record struct {
	Workspace string            `json:"workspace"`
	SHA256    map[string]string `json:"sha256"`
}

// Store is the trust of one workspace. Only the supervisor has one.
type Store struct {
	Workspace string
	Dirs      setting.Dirs
	// Record, if set, hears of each change.
	Record func(audit.Event)
}

func (s Store) file() setting.StateFile[record] {
	return setting.StateFile[record]{Dirs: s.Dirs, Name: filepath.Join("trust", setting.ProjectID(s.Workspace)+".json"), Version: 1}
}

// Read gives one of the files that need trust.
func (s Store) Read(name string) (File, error) {
	file := File{Name: name}
	if !slices.Contains(names[:], name) {
		return file, fmt.Errorf("%q is not a file that takes trust", name)
	}
	data, err := s.readProjectFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if err == nil {
		file.Text, err = userfile.DecodeText(name, bytes.NewReader(data))
	}
	if err != nil {
		return file, err
	}
	saved, err := s.file().Read()
	switch saved.SHA256[name] {
	case "":
		file.State = Untrusted
	case file.digest():
		file.State = Trusted
	default:
		file.State = Changed
	}
	return file, err
}

// readProjectFile follows no link: the supervisor can read what the jails cannot.
func (s Store) readProjectFile(name string) ([]byte, error) {
	file, err := safefile.OpenBeneath(s.Workspace, name)
	if err != nil {
		return nil, describe(name, err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 2*userfile.MaxSize+4))
}

func describe(name string, err error) error {
	switch {
	case errors.Is(err, safefile.ErrLink):
		return fmt.Errorf("%s is a symbolic link, or lies behind one, which nullray does not follow here; replace it with a copy", name)
	case errors.Is(err, safefile.ErrNotRegular):
		return fmt.Errorf("%s is not a regular file; replace or remove it", name)
	case errors.Is(err, unix.ENOTDIR):
		return fs.ErrNotExist
	}
	return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
}

// Present gives those of the files that the workspace has.
func (s Store) Present() (files []File, err error) {
	for _, name := range names {
		file, err := s.Read(name)
		if err != nil {
			return nil, err
		}
		if file.State != Absent {
			files = append(files, file)
		}
	}
	return files, nil
}

// Grant trusts exactly these files, with the text that they hold here.
func (s Store) Grant(files []File) error {
	granted := record{s.Workspace, map[string]string{}}
	event := audit.Event{Kind: audit.Grant, Outcome: audit.Revoked, Subject: "trust in the project's files", By: audit.ByUser}
	for _, file := range files {
		granted.SHA256[file.Name] = file.digest()
		event.Outcome, event.Grants = audit.Allowed, append(event.Grants, file.Name+" sha256:"+file.digest())
	}
	err := s.file().Update(func(saved *record) error { *saved = granted; return nil })
	if err == nil && s.Record != nil {
		s.Record(event)
	}
	return err
}

// Revoke forgets all trust in the workspace.
func (s Store) Revoke() error { return s.Grant(nil) }

// Listing shows the files whole. Each line has a margin, so none can pose as a prompt.
func Listing(files []File) string {
	var out strings.Builder
	for _, file := range files {
		fmt.Fprintf(&out, "%s (%s)\n", file.Name, file.State)
		for line := range strings.Lines(file.Text) {
			out.WriteString("  | " + safetext.Escape(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	return out.String()
}
