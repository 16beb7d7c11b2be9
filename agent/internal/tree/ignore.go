package tree

import (
	"io"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"
)

const maxIgnoreFile = 1 << 20

// ignoreFile is the rules of one .gitignore, above which stand its parents'.
type ignoreFile struct {
	parent *ignoreFile
	folder string // a Dir's Path
	above  string // for a file above the tree, the way from its folder to the top
	rules  []rule
}

type rule struct {
	pattern    string // for doublestar
	needs      string // text that every match holds; most names fail on it, cheaply
	letters    uint64 // of needs, which is cheaper still
	anchored   bool   // matched against the path, not the name
	folderOnly bool
	negated    bool
}

// Ignores says whether git would ignore an untracked entry of d, given that it
// does not ignore d.
func (d *Dir) Ignores(e Entry) bool {
	path, letters := "", lettersOf(e.Name)
	for file := d.rules; file != nil; file = file.parent {
		for i := range slices.Backward(file.rules) {
			r := &file.rules[i]
			if r.letters&^letters != 0 || r.folderOnly && e.Kind != Folder || !strings.Contains(e.Name, r.needs) {
				continue
			}
			subject := e.Name
			if r.anchored {
				if path == "" {
					path = d.Path + e.Name
				}
				subject = file.above + path[len(file.folder):]
			}
			if doublestar.MatchUnvalidated(r.pattern, subject) {
				return !r.negated
			}
		}
	}
	return false
}

// lettersOf has a bit for each byte of text, which it shares with three others.
func lettersOf(text string) (set uint64) {
	for i := range len(text) {
		set |= 1 << (text[i] % 64)
	}
	return set
}

func (d *Dir) addOwnRules() {
	if _, found := d.Find(".gitignore"); found {
		d.addRules(d.fd, ".gitignore")
	}
}

// addRules passes over a file that cannot be read, as git does.
func (d *Dir) addRules(dir int, name string) {
	file, err := OpenFile(dir, name, new(unix.Stat_t))
	if err != nil {
		return
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile))
	var rules []rule
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if r, ok := parseRule(line); ok {
			rules = append(rules, r)
		}
	}
	if len(rules) > 0 {
		d.rules = &ignoreFile{parent: d.rules, folder: d.Path, rules: rules}
	}
}

func parseRule(line string) (r rule, ok bool) {
	line = trimSpaces(strings.TrimRight(line, "\r\n"))
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.folderOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	line = strings.TrimPrefix(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // for git, a/** is what a holds and not a itself
	}
	r.pattern, r.needs = toDoublestar(line), longestLiteral(line[strings.LastIndexByte(line, '/')+1:])
	r.letters = lettersOf(r.needs)
	return r, line != "" && doublestar.ValidatePattern(r.pattern)
}

// trimSpaces drops the final spaces that no backslash keeps.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// toDoublestar bridges the two dialects: git has named classes, and no braces.
func toDoublestar(pattern string) string {
	if !strings.ContainsAny(pattern, "{}:") {
		return pattern
	}
	return strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:lower:]", "a-z",
		"[:upper:]", "A-Z", "[:xdigit:]", "0-9a-fA-F", "[:space:]", " \t-\r", "[:blank:]", " \t").Replace(pattern)
}

// longestLiteral is the longest plain run of a name's pattern, outside its classes.
func longestLiteral(pattern string) (longest string) {
	if last := strings.LastIndexByte(pattern, ']'); last >= 0 {
		pattern = pattern[:max(0, min(last, strings.IndexByte(pattern, '[')))] + "*" + pattern[last+1:]
	}
	for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' || r == '\\' }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}
