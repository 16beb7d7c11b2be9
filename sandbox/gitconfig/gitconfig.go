// Package gitconfig reads and writes git's configuration syntax. What is guarded
// depends on reading a file exactly as git does, and no git may run before that.
package gitconfig

import (
	"fmt"
	"strings"
)

// Entry is one variable. Section and Name are lower case.
type Entry struct {
	Section, Subsection, Name, Value string
}

// Key is the entry's section and name, such as "remote.url".
func (e Entry) Key() string { return e.Section + "." + e.Name }

// File is a configuration in order.
type File []Entry

// Get gives the last value of a key that has no subsection.
func (f File) Get(key string) (value string) {
	for _, e := range f {
		if e.Subsection == "" && e.Key() == key {
			value = e.Value
		}
	}
	return value
}

func (f File) String() string {
	var text strings.Builder
	for i, e := range f {
		if i == 0 || f[i-1].section() != e.section() {
			text.WriteString(e.header())
		}
		text.WriteString(e.line())
	}
	return text.String()
}

func (e Entry) section() Entry { return Entry{Section: e.Section, Subsection: e.Subsection} }

func (e Entry) header() string {
	if e.Subsection == "" {
		return "[" + e.Section + "]\n"
	}
	return "[" + e.Section + ` "` + escape(e.Subsection) + "\"]\n"
}

// line quotes a value only where it must, as git does.
func (e Entry) line() string {
	value := escape(e.Value)
	if strings.ContainsAny(value, "#;\t\r\v\f") || strings.Trim(value, " ") != value {
		value = `"` + value + `"`
	}
	return "\t" + e.Name + " = " + value + "\n"
}

func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text)
}

// Parse reads text. With an error it also gives the entries before it.
func Parse(text string) (file File, err error) {
	parts, err := split(normalised(text))
	for _, p := range parts {
		if p.Name != "" {
			file = append(file, p.Entry)
		}
	}
	return file, err
}

func normalised(text string) string {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	return text + "\n"
}

// part is an entry or, with no Name, a section's header, and where it lies in the text.
type part struct {
	Entry
	start, end int
}

func split(text string) (parts []part, err error) {
	p := parser{rest: text}
	var section Entry
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\r\n")
		next := part{Entry: section, start: len(text) - len(p.rest)}
		var ok bool
		switch {
		case p.rest == "":
			return parts, nil
		case p.rest[0] == '#' || p.rest[0] == ';':
			p.skipLine()
			continue
		case p.take('['):
			section.Section, section.Subsection, ok = p.header()
			next.Entry = section
		default:
			next.Name = p.word("-")
			next.Value, ok = p.value()
			ok = ok && next.Name != "" && next.Section != ""
		}
		next.end = len(text) - len(p.rest)
		if !ok {
			return parts, fmt.Errorf("bad config near line %d", 1+strings.Count(text[:next.end], "\n"))
		}
		parts = append(parts, next)
	}
}

type parser struct{ rest string }

func (p *parser) take(c byte) bool {
	found := p.rest != "" && p.rest[0] == c
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

// next gives a newline at the end of the text.
func (p *parser) next() byte {
	if p.rest == "" {
		return '\n'
	}
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

func (p *parser) skipLine() { _, p.rest, _ = strings.Cut(p.rest, "\n") }

func (p *parser) word(also string) string {
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(also, r)
	})
	word := p.rest[:len(p.rest)-len(rest)]
	p.rest = strings.TrimLeft(rest, " \t")
	return strings.ToLower(word)
}

func (p *parser) header() (section, subsection string, ok bool) {
	section, subsection, dotted := strings.Cut(p.word("-."), ".")
	if !p.take('"') {
		return section, subsection, p.take(']')
	}
	var quoted []byte
	if dotted {
		quoted = []byte(subsection + ".")
	}
	for c := p.next(); c != '"'; c = p.next() {
		if c == '\\' {
			c = p.next()
		}
		if c == '\n' {
			return "", "", false
		}
		quoted = append(quoted, c)
	}
	return section, string(quoted), p.take(']')
}

func (p *parser) value() (string, bool) {
	if !p.take('=') {
		return "true", p.take('\n')
	}
	var value []byte
	kept, quoted := 0, false // trailing space, past kept, is dropped
	for {
		c := p.next()
		switch {
		case c == '\n':
			return string(value[:kept]), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return string(value[:kept]), true
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			at := strings.IndexByte("nbt\\\"\n", p.next())
			if at < 0 {
				return "", false
			}
			value = append(value, [...]string{"\n", "\b", "\t", `\`, `"`, ""}[at]...)
		default:
			value = append(value, c)
		}
		kept = len(value)
	}
}
