// Package unasked lists what a repository has run for whoever opens, enters, installs or commits to it.
// It runs nothing, and reads in a cell.
package unasked

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/agent/workflow/review/source"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// List searches the whole workspace: an ignored file runs like any other.
const List = wire.Method[wire.None, Listing]("unasked.list")

// Listing is what was found, and the paths that could not be read.
type Listing struct {
	Items  []app.Finding
	Unread []string
	// GitConfigs are for Withheld.
	GitConfigs []string
}

const (
	maxFile         = 4 << 20
	maxItemsPerFile = 50
	runsForeignCode = "CWE-829"
)

// Serve answers the call in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	List.Handle(mux, func(ctx context.Context, _ wire.None) (Listing, error) {
		s := &search{files: files, rules: rules()}
		if files.Top() != "" {
			s.repositoryAt(files.Top())
		}
		s.folder(ctx, ".", true)
		return s.Listing, ctx.Err()
	})
}

type search struct {
	Listing
	files *inside.Files
	rules []rule
}

func (s *search) absolute(name string) string { return filepath.Join(s.files.Root(), name) }

func (s *search) folder(ctx context.Context, dir string, followsLinks bool) {
	entries, err := os.ReadDir(s.absolute(dir))
	if err != nil {
		s.Unread = append(s.Unread, dir)
	}
	s.repositoryIn(s.absolute(dir), entries)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		switch {
		case ctx.Err() != nil, entry.Name() == ".git", entry.Name() == "site-packages":
		case entry.IsDir():
			s.folder(ctx, name, followsLinks)
		case followsLinks && entry.Type() == fs.ModeSymlink && s.isLinkedSettings(name):
			s.folder(ctx, name, false)
		case mayMatch(name):
			s.file(name)
		}
	}
}

// isLinkedSettings holds for a link such as .vscode that leads to another folder of the workspace.
func (s *search) isLinkedSettings(name string) bool {
	if !matches(settingsFolders, name) {
		return false
	}
	target, err := filepath.EvalSymlinks(s.absolute(name))
	return err == nil && sandbox.Within(target, s.files.Root())
}

func (s *search) file(name string) {
	matching, instructs := rulesFor(s.rules, name), !isDependency(name) && matches(instructionFiles, name)
	if len(matching) == 0 && !instructs {
		return
	}
	text, err := s.read(name)
	if err != nil {
		s.Unread = append(s.Unread, name)
		return
	}
	if instructs {
		s.Items = append(s.Items, invisibleIn(name, text)...)
	}
	items, err := entriesIn(name, text, matching)
	s.add(name, items, err == nil)
}

// add takes the entries of one file.
func (s *search) add(name string, items []app.Finding, isWhole bool) {
	if !isWhole || len(items) > maxItemsPerFile {
		s.Unread = append(s.Unread, name)
	}
	// What is cut off must not be the worst.
	slices.SortStableFunc(items, func(a, b app.Finding) int { return rank(a) - rank(b) })
	s.Items = append(s.Items, items[:min(len(items), maxItemsPerFile)]...)
}

func rank(item app.Finding) int { return slices.Index([]string{major, minor, info}, item.Severity) }

func (s *search) read(name string) (string, error) {
	file, err := s.files.Open(s.files.Abs(name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := safefile.ReadAll(file, maxFile)
	return strings.TrimPrefix(string(source.Decode(text)), "\ufeff"), err
}

func isDependency(name string) bool { return strings.Contains("/"+name, "/node_modules/") }

// matches takes a pattern to hold in any folder.
func matches(pattern, name string) bool { return doublestar.MatchUnvalidated("**/"+pattern, name) }

var hiddenProgram = sync.OnceValue(func() *regexp.Regexp {
	const origin, shell = `(curl|wget|base64\s+(-d|--decode))\b`, `((ba|z|da)?sh|python3?|node|perl)`
	return regexp.MustCompile(`(?m)^[^#\n]*?(\b` + origin + `[^\n;&]*\|\s*(sudo\s+)?` + shell + `\s*($|-s?\s|-$|["';&)])|\b(eval|source|(ba|z)?sh(\s+-c)?)\s+["']?[$<]\(` + origin + `)`)
})

// commandFinding is a command that runs at some moment. One that runs what it has fetched or decoded is major.
func commandFinding(name string, line int, severity, when, command string) app.Finding {
	if hiddenProgram().MatchString(command) {
		severity, when = major, when+", and runs what it downloads or decodes"
	}
	reason := when + ": " + shorten.Line(profiles.WithoutURLPasswords(command), 200)
	return app.Finding{Severity: severity, Path: name, Line: line, Reason: reason, CWE: runsForeignCode}
}

// scriptFinding is a file that runs whole. Its text is not shown, since an .envrc often holds keys.
func scriptFinding(name, text, severity, when string) app.Finding {
	line := 1
	if at := hiddenProgram().FindStringIndex(text); at != nil {
		line, severity, when = userfile.LineAt(text, at[0]), major, when+", and runs what it downloads or decodes"
	}
	return app.Finding{Severity: severity, Path: name, Line: line, Reason: when, CWE: runsForeignCode}
}
