// Package trust records which project files may run or allow something. The record
// is a hash of each file's content, kept by the supervisor outside the workspace,
// so a file that changes is no longer trusted.
package trust

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
	"nullray/sandbox/safetext"
)

var names = [...]string{protocol.ProjectSettings, protocol.ProjectHooks, protocol.ProjectLint, protocol.ProjectMCP, protocol.ProjectSearch}

// The hash is of the decoded text, so another line ending is no change.
func digest(f protocol.ProjectFile) string {
	return audit.Digest([]byte(f.Text))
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
func (s Store) Read(name string) (protocol.ProjectFile, error) {
	file := protocol.ProjectFile{Name: name}
	if !slices.Contains(names[:], name) {
		return file, fmt.Errorf("%q is not a file that takes trust", name)
	}
	text, err := s.readProjectFile(name)
	if safefile.IsAbsent(err) {
		return file, nil
	}
	if err != nil {
		return file, err
	}
	file.Text = text
	saved, err := s.file().Read()
	switch saved.SHA256[name] {
	case "":
		file.State = protocol.Untrusted
	case digest(file):
		file.State = protocol.Trusted
	default:
		file.State = protocol.Changed
	}
	return file, err
}

// readProjectFile follows no link: the supervisor can read what the jails cannot.
func (s Store) readProjectFile(name string) (string, error) {
	file, err := safefile.OpenBeneath(s.Workspace, name)
	if err != nil {
		return "", describe(name, err)
	}
	defer file.Close()
	return userfile.DecodeText(name, file)
}

func describe(name string, err error) error {
	switch {
	case errors.Is(err, safefile.ErrLink):
		return fmt.Errorf("%s is a symbolic link, or lies behind one, which nullray does not follow here; replace it with a copy", name)
	case errors.Is(err, safefile.ErrNotRegular):
		return fmt.Errorf("%s is not a regular file; replace or remove it", name)
	}
	return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
}

// Present gives those of the files that the workspace has.
func (s Store) Present() (files []protocol.ProjectFile, err error) {
	for _, name := range names {
		file, err := s.Read(name)
		if err != nil {
			return nil, err
		}
		if file.State != protocol.Absent {
			files = append(files, file)
		}
	}
	return files, nil
}

// Grant trusts exactly these files, with the text that they hold here.
func (s Store) Grant(files []protocol.ProjectFile) error {
	granted := record{s.Workspace, map[string]string{}}
	event := audit.Event{Kind: audit.Grant, Outcome: audit.Revoked, Subject: "trust in the project's files", By: audit.ByUser}
	for _, file := range files {
		granted.SHA256[file.Name] = digest(file)
		event.Outcome = audit.Allowed
		event.Grants = append(event.Grants, file.Name+" sha256:"+digest(file))
	}
	err := s.file().Update(func(saved *record) error {
		*saved = granted
		return nil
	})
	if err == nil && s.Record != nil {
		s.Record(event)
	}
	return err
}

// Revoke forgets all trust in the workspace.
func (s Store) Revoke() error { return s.Grant(nil) }

// Listing shows the files whole. Each line has a margin, so none can pose as a prompt.
func Listing(files []protocol.ProjectFile) string {
	var out strings.Builder
	for _, file := range files {
		fmt.Fprintf(&out, "%s (%s)\n", file.Name, file.State)
		for line := range strings.Lines(file.Text) {
			out.WriteString("  | " + safetext.Escape(strings.TrimSuffix(line, "\n")) + "\n")
		}
	}
	return out.String()
}
