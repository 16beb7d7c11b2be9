package skills

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nullray/agent/internal/projectfile"
	"nullray/agent/internal/shorten"
	"nullray/sandbox/safefile"
)

const (
	maxEntries     = 2000
	maxDescription = 400
	maxName        = 64
)

// folder is a place that skills or commands are read from.
type folder struct {
	path string
	// These are set for a project's folder, whose links may not lead out of it.
	project, workspace string
}

// document is a Markdown file with optional front matter.
type document struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	hint        string
	isManual    bool
	body        string
}

// list gives the folder's entries, less hidden ones. A missing folder has none.
func (f folder) list() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(f.path)
	if safefile.IsAbsent(err) {
		return nil, nil
	} else if len(entries) > maxEntries {
		return nil, fmt.Errorf("%s has more than %d entries; remove some", f.path, maxEntries)
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] == '.' || strings.EqualFold(e.Name(), "README.md") }), err
}

// show is a path as the user and the model know it.
func (f folder) show(path string) string {
	if f.workspace == "" {
		return path
	}
	relative, _ := filepath.Rel(f.workspace, path)
	return relative
}

func (f folder) read(path string) (document, error) {
	text, err := readGuarded(path, f.show(path), func(actual string) bool {
		return isMarkdown(actual) && (f.workspace == "" || projectfile.IsPlainIn(f.project, actual))
	})
	if err != nil {
		return document{}, err
	}
	d, err := parseDocument(f.show(path), text)
	if err != nil && strings.Contains(path, "/.claude/") {
		// Claude Code takes a description with a colon in it, which YAML does not.
		return parseDocument(f.show(path), strings.Replace(text, "\ndescription: ", "\ndescription: >-\n  ", 1))
	}
	return d, err
}

func readGuarded(path, name string, allowed func(actual string) bool) (string, error) {
	return projectfile.Read(path, name, func(actual string) error {
		if !allowed(actual) {
			return fmt.Errorf("%s may hold a secret, or is a link out of its folder; replace it with a copy", name)
		}
		return nil
	})
}

func isMarkdown(path string) bool { return strings.EqualFold(filepath.Ext(path), ".md") }

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// parseDocument gives YAML the name and the description alone. Other tools' keys,
// such as "argument-hint: [a] [b]", are often not valid YAML.
func parseDocument(name, text string) (d document, err error) {
	lines := strings.Split(text, "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	start := max(0, slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" }))
	d.body = strings.TrimSpace(text)
	if !isFence(lines[start]) {
		return d.described(), nil
	}
	end := start + 1 + slices.IndexFunc(lines[start+1:], isFence)
	if end == start {
		return d, fmt.Errorf("%s: line %d: the front matter has no closing ---", name, start+1)
	}
	first := lines[start+1]
	indent := first[:len(first)-len(strings.TrimLeft(first, " \t"))]
	d.body = strings.TrimSpace(strings.Join(lines[end+1:], "\n"))
	matter, wanted := make([]string, end), false
	for i, line := range lines[:end] {
		line = strings.TrimPrefix(line, indent)
		if key, value, _ := strings.Cut(line, ":"); line != "" && !strings.ContainsAny(line[:1], " \t#") {
			key = strings.ToLower(strings.TrimSpace(key))
			wanted, line = key == "name" || key == "description", key+": "+value
			value = strings.Trim(value, ` "'`)
			switch key {
			case "argument-hint":
				d.hint = shorten.Line(value, maxName)
			case "disable-model-invocation":
				d.isManual = strings.EqualFold(value, "true")
			}
		}
		if wanted {
			matter[i] = line
		}
	}
	if err := yaml.Unmarshal([]byte(strings.Join(matter, "\n")), &d); err != nil {
		cause := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:")
		return d, fmt.Errorf("%s: %s; put the value in quotes", name, shorten.Line(cause, maxDescription))
	}
	return d.described(), nil
}

// described takes the first line for a description that is missing.
func (d document) described() document {
	if strings.TrimSpace(d.Description) == "" {
		d.Description, _, _ = strings.Cut(strings.TrimLeft(d.body, "# "), "\n")
	}
	d.Name, d.Description = shorten.Line(d.Name, maxName), shorten.Line(d.Description, maxDescription)
	return d
}
