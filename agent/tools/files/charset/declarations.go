package charset

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/profiles/userfile"
	"nullray/sandbox"
)

// Declarations are the encodings that .gitattributes and .editorconfig files name.
// Each folder's are read once, so a value serves one tool call.
type Declarations struct {
	Open func(path string) (*os.File, error)

	mu      sync.Mutex
	folders map[string]*folder
}

// rule names the encoding of the paths that match, below its folder. An empty name takes one back.
type rule struct{ pattern, name string }

type folder struct {
	attributes, private, editor []rule
	isRepository, isEditorRoot  bool
}

// find lets git's word stand over the editor's, since git would refuse anything else.
func (d *Declarations) find(path string) (name, source string) {
	var inGit, inEditor *rule
	pastGit, pastEditor := false, false
	for below := path; below != filepath.Dir(below); below = filepath.Dir(below) {
		dir := filepath.Dir(below)
		f, relative := d.folder(dir), strings.TrimPrefix(path[len(dir):], "/")
		if !pastGit {
			inGit = lastMatch(f.private, relative, inGit)
		}
		if !pastGit && inGit == nil {
			inGit = lastMatch(f.attributes, relative, nil)
		}
		if !pastEditor && inEditor == nil {
			inEditor = lastMatch(f.editor, relative, nil)
		}
		pastGit, pastEditor = pastGit || f.isRepository, pastEditor || f.isEditorRoot
	}
	switch {
	case inGit != nil && inGit.name != "":
		return inGit.name, ".gitattributes"
	case inEditor != nil && inEditor.name != "":
		return inEditor.name, ".editorconfig"
	}
	return "", ""
}

func lastMatch(rules []rule, path string, otherwise *rule) *rule {
	for i, r := range slices.Backward(rules) {
		if matches, _ := doublestar.Match(r.pattern, path); matches {
			return &rules[i]
		}
	}
	return otherwise
}

func (d *Declarations) folder(dir string) *folder {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known := d.folders[dir]; known != nil {
		return known
	}
	f := &folder{attributes: parseAttributes(d.read(dir, ".gitattributes"))}
	f.editor, f.isEditorRoot = parseEditorConfig(d.read(dir, ".editorconfig"))
	if sandbox.Exists(filepath.Join(dir, ".git")) {
		f.isRepository, f.private = true, parseAttributes(d.read(dir, ".git/info/attributes"))
	}
	if d.folders == nil {
		d.folders = map[string]*folder{}
	}
	d.folders[dir] = f
	return f
}

// read takes a file that cannot be read for one that names nothing.
func (d *Declarations) read(dir, name string) string {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "" // Open would work out why, at some cost
	}
	file, err := d.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := userfile.DecodeText(name, file)
	return text
}

// anchor gives both formats' meaning to a pattern: without a slash, it matches at any depth.
func anchor(pattern string) string {
	if strings.Contains(pattern, "/") {
		return strings.TrimPrefix(pattern, "/")
	}
	return "**/" + pattern
}

func parseAttributes(text string) (rules []rule) {
	const attribute = "working-tree-encoding"
	macros := map[string]string{}
	for line := range strings.Lines(text) {
		pattern, settings := cutPattern(strings.TrimSpace(line))
		if strings.HasPrefix(pattern, "#") || strings.HasPrefix(pattern, "!") {
			continue
		}
		for setting := range strings.FieldsSeq(settings) {
			name, sets := strings.CutPrefix(setting, attribute+"=")
			if !sets {
				name, sets = macros[setting]
			}
			if !sets && strings.TrimLeft(setting, "-!") != attribute {
				continue
			}
			if macro, defines := strings.CutPrefix(pattern, "[attr]"); defines {
				macros[macro] = name
			} else {
				rules = append(rules, rule{strings.ReplaceAll(anchor(pattern), "{", `\{`), name})
			}
		}
	}
	return rules
}

func cutPattern(line string) (pattern, rest string) {
	if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
		pattern, _ = strconv.Unquote(quoted)
		return pattern, line[len(quoted):]
	}
	end := strings.IndexAny(line+" ", " \t")
	return line[:end], line[end:]
}

func parseEditorConfig(text string) (rules []rule, isRoot bool) {
	var section string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if end := strings.LastIndexByte(line, ']'); end > 0 && line[0] == '[' {
			section = editorPattern(line[1:end])
			continue
		}
		key, value, _ := strings.Cut(strings.ToLower(line), "=")
		value = value[:strings.IndexAny(value+"#", "#;")]
		key, value = strings.TrimSpace(key), strings.Trim(value, " \t\"")
		switch {
		case section == "":
			isRoot = isRoot || key == "root" && value == "true"
		case key == "charset" && value == "unset":
			rules = append(rules, rule{pattern: section})
		case key == "charset":
			rules = append(rules, rule{section, value})
		}
	}
	return rules, isRoot
}

// editorPattern spells out a ** inside a name, as in lib/**.c, which crosses folders there.
func editorPattern(glob string) string {
	parts := strings.Split(anchor(glob), "/")
	for i, part := range parts {
		if part != "**" {
			parts[i] = strings.ReplaceAll(part, "**", "{*,*/**/*}")
		}
	}
	return strings.Join(parts, "/")
}
