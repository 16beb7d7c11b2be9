package toolchain

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// A format writes a file anew, with only the values that the judge lets through. Comments are left out: people park old tokens there.
type format func(text string, judge judge) (string, error)

type judge func(key, value string) (kept string, arrives bool)

// pairsFile has a KEY=value on each line, as npm and Go write them.
func pairsFile(text string, judge judge) (string, error) {
	return filterLines(strings.Split(text, "\n"), "=", judge), nil
}

// propertiesFile is Java's, which Yarn 1's resembles.
func propertiesFile(text string, judge judge) (string, error) {
	text = strings.NewReplacer(`\\`, `\\`, "\\\n", "", `\:`, ":", `\=`, "=").Replace(text)
	return filterLines(strings.Split(text, "\n"), "=: \t", judge), nil
}

// iniFile is Python's, in which a value goes on in the lines that are indented further.
func iniFile(text string, judge judge) (string, error) {
	var lines []string
	keyIndent := -1
	for line := range strings.Lines(text) {
		trimmed, indent := strings.TrimSpace(line), len(line)-len(strings.TrimLeft(line, " \t"))
		switch {
		case isBlank(trimmed):
		case keyIndent >= 0 && indent > keyIndent:
			lines[len(lines)-1] += "\n  " + trimmed
		case trimmed[0] == '[':
			lines, keyIndent = append(lines, trimmed), -1
		default:
			lines, keyIndent = append(lines, trimmed), indent
		}
	}
	return filterLines(lines, "=:", judge), nil
}

func isBlank(line string) bool { return line == "" || strings.ContainsAny(line[:1], "#;!") }

func filterLines(lines []string, separators string, judge judge) string {
	var out strings.Builder
	section := ""
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if name, _, isClosed := strings.Cut(line, "]"); isClosed && line[0] == '[' {
			section = name[1:] + "."
			out.WriteString(name + "]\n")
			continue
		}
		// A key in quotes may hold a separator.
		keyEnd := 0
		if strings.HasPrefix(line, `"`) {
			keyEnd = strings.Index(line[1:], `"`) + 1
		}
		at := strings.IndexAny(line[keyEnd:], separators)
		if isBlank(line) || at < 0 {
			continue
		}
		key, value := line[:keyEnd+at], strings.TrimLeft(line[keyEnd+at:], separators+" \t")
		start := line[:len(line)-len(value)]
		if kept, arrives := judge(section+strings.TrimSpace(key), withoutComment(value)); arrives {
			out.WriteString(start + kept + "\n")
		}
	}
	return out.String()
}

func withoutComment(value string) string {
	if strings.HasPrefix(value, `"`) && strings.HasSuffix(value, `"`) && strings.Count(value, `"`) == len(`""`) {
		return value
	}
	lines := strings.Split(value, "\n")
	for i := range lines {
		for _, mark := range []string{" #", "\t#", " ;", "\t;"} {
			lines[i], _, _ = strings.Cut(lines[i], mark)
		}
	}
	return strings.TrimRight(strings.Join(lines, "\n"), " \t")
}

func tomlFile(text string, judge judge) (string, error) {
	return filterTree(text, judge, toml.Unmarshal, toml.Marshal)
}

func yamlFile(text string, judge judge) (string, error) {
	return filterTree(text, judge, yaml.Unmarshal, yaml.Marshal)
}

func filterTree(text string, judge judge, decode func([]byte, any) error, encode func(any) ([]byte, error)) (string, error) {
	tree := map[string]any{}
	if err := decode([]byte(text), &tree); err != nil {
		return "", err
	}
	if prune("", tree, judge) == nil {
		return "", nil
	}
	out, err := encode(tree)
	return string(out), err
}

// prune gives what arrives of a decoded value, or nil. A table is pruned in place.
func prune(key string, value any, judge judge) any {
	switch value := value.(type) {
	case map[string]any:
		_, hadValue := value["value"]
		for name, member := range value {
			value[name] = prune(strings.TrimPrefix(key+"."+name, "."), member, judge)
			if value[name] == nil {
				delete(value, name)
			}
		}
		// Cargo refuses a variable's table that has only its options left.
		if len(value) > 0 && (!hadValue || value["value"] != nil) {
			return value
		}
	case []map[string]any:
		return pruneList(key, value, judge)
	case []any:
		return pruneList(key, value, judge)
	case string:
		if kept, arrives := judge(key, value); arrives {
			return kept
		}
	case nil, map[any]any:
	default:
		if _, arrives := judge(key, fmt.Sprint(value)); arrives {
			return value
		}
	}
	return nil
}

func pruneList[T any](key string, list []T, judge judge) any {
	var kept []any
	for _, item := range list {
		if left := prune(key, item, judge); left != nil {
			kept = append(kept, left)
		}
	}
	if kept == nil {
		return nil
	}
	return kept
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func xmlFile(text string, judge judge) (string, error) {
	// The declaration may name an encoding, but the text has been decoded.
	if strings.HasPrefix(strings.TrimSpace(text), "<?xml") {
		_, text, _ = strings.Cut(text, "?>")
	}
	var top element
	if err := xml.Unmarshal([]byte(strings.ToValidUTF8(text, "?")), &top); err != nil {
		return "", err
	}
	top.prune("", judge)
	out, err := xml.MarshalIndent(top, "", "  ")
	return string(out) + "\n", err
}

// prune reports whether anything is left of the element.
func (e *element) prune(above string, judge judge) (arrives bool) {
	key, text := above+e.XMLName.Local, strings.TrimSpace(e.Text)
	e.XMLName.Space, e.Text = "", ""
	if len(e.Children) == 0 {
		e.Text, arrives = judge(key, text)
		return arrives
	}
	var kept []element
	for _, child := range e.Children {
		if child.prune(key+".", judge) {
			kept = append(kept, child)
		}
	}
	e.Children = kept
	return len(kept) > 0
}

const scriptLeftOut = "// nullray left this script out, since it may hold a credential.\n"

// scriptFile is a program, from which nothing can be taken out. It arrives whole, or not at all.
func scriptFile(text string, _ judge) (string, error) {
	lower := strings.ToLower(text)
	mentions := func(word string) bool { return strings.Contains(lower, word) }
	if withoutCredentials(text) != text || slices.ContainsFunc(strings.FieldsFunc(text, isNoWordPart), looksRandom) ||
		slices.ContainsFunc([]string{"auth", "bearer", "credential", "key", "pass", "secret", "token"}, mentions) {
		return scriptLeftOut, nil
	}
	return text, nil
}

func isNoWordPart(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// looksRandom holds for a long run of letters with digits among them.
func looksRandom(run string) bool {
	const shortest = 16
	return len(run) >= shortest && strings.ContainsAny(run, "0123456789")
}
