package gitconfig

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// Variable is what "git config" takes as a name. It can have several values.
type Variable struct{ Section, Subsection, Name string }

// Variable is the one that the entry gives a value.
func (e Entry) Variable() Variable { return Variable{e.Section, e.Subsection, e.Name} }

// With gives the entry that has this value.
func (v Variable) With(value string) Entry { return Entry{v.Section, v.Subsection, v.Name, value} }

// Key is the section and name, such as "remote.url".
func (v Variable) Key() string { return v.Section + "." + v.Name }

func (v Variable) String() string {
	if v.Subsection == "" {
		return v.Key()
	}
	return v.Section + "." + v.Subsection + "." + v.Name
}

// Values gives each variable's values in order.
func (f File) Values() map[Variable][]string {
	values := map[Variable][]string{}
	for _, e := range f {
		values[e.Variable()] = append(values[e.Variable()], e.Value)
	}
	return values
}

// Change gives a variable new values, or with none removes it.
type Change struct {
	Variable
	Old, New []string
}

// IsText is false if git could read the change otherwise than this package does: it ends a name or value at a NUL.
func (c Change) IsText() bool {
	text := c.Subsection + strings.Join(c.New, "")
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

// Diff lists the changes that lead from one file to another.
func Diff(from, to File) (changes []Change) {
	before, after := from.Values(), to.Values()
	for _, e := range slices.Concat(to, from) {
		v := e.Variable()
		if !slices.Equal(before[v], after[v]) {
			changes = append(changes, Change{v, before[v], after[v]})
		}
		delete(before, v)
		delete(after, v)
	}
	return changes
}

// Apply edits a file's text. Comments, and the lines of other variables, stay as they are.
func Apply(text string, changes []Change) (string, error) {
	if len(changes) == 0 {
		return text, nil
	}
	before, err := Parse(text)
	if err != nil {
		return "", err
	}
	edited := edit(normalised(text), changes)
	// What the user's git runs depends on this, so the result is read back.
	after, err := Parse(edited)
	want, got := before.Values(), after.Values()
	for _, c := range changes {
		want[c.Variable] = c.New
	}
	for _, e := range slices.Concat(before, after) {
		if !slices.Equal(want[e.Variable()], got[e.Variable()]) {
			err = errors.New("the file's layout allows no such edit")
		}
	}
	return edited, err
}

// edit puts new values where the variable's last one was, or else at the end of their section, or of the text.
func edit(text string, changes []Change) string {
	parts, _ := split(text)
	lastOf := map[Variable]int{} // a section's is under the Variable with no Name
	for i, p := range parts {
		lastOf[p.Variable()], lastOf[p.section().Variable()] = i, i
	}
	changed, insertions := map[Variable]bool{}, map[int]string{}
	var appended File
	for _, c := range changes {
		changed[c.Variable] = true
		at, found := lastOf[c.Variable]
		if !found {
			at, found = lastOf[Variable{c.Section, c.Subsection, ""}]
		}
		for _, value := range c.New {
			if found {
				insertions[at] += c.With(value).line()
			} else {
				appended = append(appended, c.With(value))
			}
		}
	}
	var out []byte
	done := 0
	for i, p := range parts {
		out, done = append(out, text[done:p.start]...), p.end
		if changed[p.Variable()] || p.Name == "" && isEmptied(parts, i, changed, insertions) {
			out = trimIndent(out)
			if p.Name == "" && text[done] == '\n' {
				done++
			}
			if p.Name != "" {
				out = endLine(out)
			}
		} else {
			out = append(out, text[p.start:p.end]...)
		}
		if insertions[i] != "" {
			out = append(endLine(out), insertions[i]...)
		}
	}
	out = append(out, strings.TrimSuffix(text[done:], "\n")...)
	return string(endLine(out)) + appended.String()
}

// isEmptied reports whether a header loses all the entries that it had.
func isEmptied(parts []part, header int, changed map[Variable]bool, insertions map[int]string) bool {
	i := header + 1
	for ; i < len(parts) && parts[i].Name != ""; i++ {
		if !changed[parts[i].Variable()] || insertions[i] != "" {
			return false
		}
	}
	return i > header+1
}

func trimIndent(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

func endLine(text []byte) []byte {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		return append(text, '\n')
	}
	return text
}
