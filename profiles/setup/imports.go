// Package setup reads what users have written for coding agents: instructions with their
// imports, and Claude Code's deny rules. It runs in the inspector; the agent uses Collection for a project's instructions.
package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles"
)

const (
	// MaxDocument is how much of one file the model is given.
	MaxDocument = 64 << 10
	maxTotal    = 256 << 10
	maxImports  = 200
	maxDepth    = 5
)

// Collection gathers documents and what they import, each once.
type Collection struct {
	Home string
	// Import reads a file that another names. It gives no text and no error where there is no such file.
	Import func(path, importer string) (string, error)

	Documents []profiles.Document
	Faults    []string

	tried []string
	size  int
}

// Add takes a document by its absolute path, and then its imports.
func (c *Collection) Add(path, text string) {
	if !c.has(path) {
		c.add(profiles.Document{Path: path, Text: text}, 0)
	}
}

// Faultf notes what the user should know.
func (c *Collection) Faultf(format string, args ...any) {
	c.Faults = append(c.Faults, fmt.Sprintf(format, args...))
}

func (c *Collection) has(path string) bool {
	return slices.ContainsFunc(c.Documents, func(d profiles.Document) bool { return d.Path == path })
}

func (c *Collection) add(d profiles.Document, depth int) {
	d.Text = strings.TrimSpace(d.Text)
	if d.Text == "" {
		return
	}
	if len(d.Text) > MaxDocument {
		c.Faultf("%s is over %d KiB, so the model is given its start and told to read the rest", d.Path, MaxDocument>>10)
		d.Text = d.Text[:MaxDocument] + "\n[cut here; read the rest of the file when you need it]"
	}
	d.Text = strings.ToValidUTF8(d.Text, "\ufffd")
	c.Documents, c.size = append(c.Documents, d), c.size+len(d.Text)
	for _, name := range imports(d.Text) {
		path := c.locate(name, d.Path)
		if c.has(path) || slices.Contains(c.tried, path) {
			continue
		}
		if len(c.tried) == maxImports {
			c.Faultf("%s: only the first %d names after @ are looked for", d.Path, maxImports)
			return
		}
		c.tried = append(c.tried, path)
		text, err := c.Import(path, d.Path)
		switch {
		case err != nil:
			c.Faultf("%s: @%s is not imported: %v", d.Path, name, err)
		case text == "":
		case depth == maxDepth || c.size > maxTotal:
			c.Faultf("%s: @%s is not imported: imports go %d deep, and up to %d KiB in all", d.Path, name, maxDepth, maxTotal>>10)
		default:
			c.add(profiles.Document{Path: path, Text: text, ImportedBy: d.Path}, depth+1)
		}
	}
}

func (c *Collection) locate(name, importer string) string {
	if rest, found := strings.CutPrefix(name, "~/"); found {
		return filepath.Join("/", c.Home, rest)
	} else if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(filepath.Dir(importer), name)
}

// imports gives the words that start with @, outside code. "\ " is a space in one.
func imports(text string) (names []string) {
	fence := ""
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		switch {
		case fence != "" && strings.HasPrefix(bare, fence):
			fence = ""
		case fence != "":
		case strings.HasPrefix(bare, "```") || strings.HasPrefix(bare, "~~~"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		case strings.Contains(line, "@"):
			names = append(names, importsInProse(line)...)
		}
	}
	return names
}

func importsInProse(line string) (names []string) {
	const space = "\x00"
	for i, part := range strings.Split(strings.ReplaceAll(line, `\ `, space), "`") {
		if i%2 == 1 {
			continue // a code span
		}
		for word := range strings.FieldsSeq(part) {
			name, isImport := strings.CutPrefix(strings.TrimLeft(word, "(*"), "@")
			name, _, _ = strings.Cut(name, "#")
			name = strings.TrimRight(name, ".,;:!?)*")
			if isImport && name != "" {
				names = append(names, strings.ReplaceAll(name, space, " "))
			}
		}
	}
	return names
}
