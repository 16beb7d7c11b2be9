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
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var text strings.Builder
	for i, e := range f {
		switch {
		case i > 0 && f[i-1].Section == e.Section && f[i-1].Subsection == e.Subsection:
		case e.Subsection == "":
			fmt.Fprintf(&text, "[%s]\n", e.Section)
		default:
			fmt.Fprintf(&text, "[%s \"%s\"]\n", e.Section, quote.Replace(e.Subsection))
		}
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", e.Name, quote.Replace(e.Value))
	}
	return text.String()
}

// Parse reads text. With an error it also gives the entries before it.
func Parse(text string) (File, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n") + "\n"
	p := parser{rest: text}
	var file File
	var current Entry
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\r\n")
		ok := true
		switch {
		case p.rest == "":
			return file, nil
		case p.rest[0] == '#' || p.rest[0] == ';':
			p.skipLine()
		case p.take('['):
			current.Section, current.Subsection, ok = p.header()
		default:
			current.Name = p.word("-")
			current.Value, ok = p.value()
			if ok && current.Name != "" && current.Section != "" {
				file = append(file, current)
			} else {
				ok = false
			}
		}
		if !ok {
			return file, fmt.Errorf("bad config near line %d", 1+strings.Count(text[:len(text)-len(p.rest)], "\n"))
		}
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
