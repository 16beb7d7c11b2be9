package patch

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Apply gives text, which has LF endings, with the hunks applied. A line that stays keeps its
// bytes, and a missing final newline stays missing. Unless exact, lines that are not found as
// they are match also if they differ in the white space around them, or in typographic marks.
func Apply(text []byte, hunks []Hunk, exact bool) ([]byte, error) {
	lacksNewline := len(text) > 0 && text[len(text)-1] != '\n'
	if lacksNewline {
		text = append(slices.Clip(text), '\n')
	}
	s := source{text: text, likenesses: likenesses[:]}
	if exact {
		s.likenesses = likenesses[:1]
	}
	out, copied := make([]byte, 0, len(text)), 0
	var appended []byte
	for i, hunk := range hunks {
		lines, start, err := s.place(hunk)
		switch {
		case err != nil:
			return nil, fmt.Errorf("hunk %d: %w", i+1, err)
		case start == nowhere:
			appended, _ = splice(appended, nil, lines)
		default:
			var used int
			out, used = splice(append(out, text[copied:start]...), text[start:], lines)
			copied, s.from = start+used, start+used
		}
	}
	out = append(append(out, text[copied:]...), appended...)
	if lacksNewline {
		out = bytes.TrimSuffix(out, []byte("\n"))
	}
	return out, nil
}

// splice appends what a hunk makes of the start of old, and says how much of old that was.
func splice(out, old []byte, lines []string) (_ []byte, used int) {
	for _, line := range lines {
		if line[0] == '+' {
			out = append(append(out, line[1:]...), '\n')
			continue
		}
		size := bytes.IndexByte(old[used:], '\n') + 1
		if line[0] == ' ' {
			out = append(out, old[used:used+size]...)
		}
		used += size
	}
	return out, used
}

// source is a text, and the place from which the next hunk is sought.
type source struct {
	text       []byte
	from       int
	likenesses []likeness
}

// nowhere is the place of lines that are not found, and of a hunk that only adds. That goes to the end.
const nowhere = -1

// place finds where a hunk starts, and gives the lines of it that apply there.
func (s *source) place(hunk Hunk) (lines []string, start int, err error) {
	for _, anchor := range hunk.Anchors {
		at := s.seek([]string{anchor}, false)
		if at == nowhere {
			return nil, 0, s.missing("its @@ line was", []string{anchor})
		}
		s.from = at + bytes.IndexByte(s.text[at:], '\n') + 1
	}
	old := oldLines(hunk.Lines)
	if len(old) == 0 {
		return hunk.Lines, nowhere, nil
	}
	// A blank line at the end may stand for the final newline, or only set the hunk off from the next.
	for _, lines := range [][]string{hunk.Lines, withoutFinalBlank(hunk.Lines)} {
		wanted := oldLines(lines)
		if len(wanted) == 0 {
			return lines, s.from, nil
		}
		if start := s.seek(wanted, hunk.AtEnd); start != nowhere {
			return lines, start, nil
		}
	}
	return nil, 0, s.missing("these lines were", old)
}

func oldLines(lines []string) (old []string) {
	for _, line := range lines {
		if line[0] != '+' {
			old = append(old, line[1:])
		}
	}
	return old
}

// withoutFinalBlank drops the last of the old lines, if that is empty.
func withoutFinalBlank(lines []string) []string {
	for i, line := range slices.Backward(lines) {
		if line[0] != '+' && len(line) > 1 {
			break
		} else if line[0] != '+' {
			return slices.Delete(slices.Clone(lines), i, i+1)
		}
	}
	return lines
}

func (s *source) missing(what string, lines []string) error {
	const shown = 12
	advice := "read the file again, and copy its lines exactly"
	if (&source{text: s.text, likenesses: s.likenesses}).seek(lines, false) != nowhere {
		advice = "the file has that elsewhere, so keep the hunks in its order, apart, and below their @@ lines"
	}
	return fmt.Errorf("%s not found; %s:\n%.2000s", what, advice, strings.Join(lines[:min(shown, len(lines))], "\n"))
}

// A likeness gives the form in which two lines are compared.
type likeness func(line []byte) []byte

// likenesses are tried strictest first.
var likenesses = [...]likeness{
	func(line []byte) []byte { return line },
	func(line []byte) []byte { return bytes.TrimRight(line, " \t\r\f\v") },
	bytes.TrimSpace,
	func(line []byte) []byte { return bytes.Map(plain, bytes.TrimSpace(line)) },
}

func plain(r rune) rune {
	switch {
	case r >= '\u2010' && r <= '\u2015', r == '\u2212':
		return '-'
	case r >= '\u2018' && r <= '\u201b':
		return '\''
	case r >= '\u201c' && r <= '\u201f':
		return '"'
	case r >= '\u2002' && r <= '\u200a', r == '\u00a0', r == '\u202f', r == '\u205f', r == '\u3000':
		return ' '
	}
	return r
}

// seek gives the first place from s.from at which the lines stand.
func (s *source) seek(lines []string, atEnd bool) int {
	from := s.from
	if atEnd {
		from = max(from, linesBack(s.text, len(s.text), len(lines)))
	}
	for _, like := range s.likenesses {
		if end := like.endOfFirst(s.text[from:], lines); end != nowhere {
			return linesBack(s.text, from+end, len(lines))
		}
	}
	return nowhere
}

func linesBack(text []byte, from, count int) int {
	for ; count > 0 && from > 0; count-- {
		from = bytes.LastIndexByte(text[:from-1], '\n') + 1
	}
	return from
}

// endOfFirst is Knuth, Morris and Pratt's search, by lines: a file of equal lines takes one pass too.
func (like likeness) endOfFirst(text []byte, lines []string) int {
	wanted := make([][]byte, len(lines))
	// fallback[n] is how many lines still match when n+1 did, and the next does not.
	fallback := make([]int, len(lines))
	advance := func(matched int, line []byte) int {
		for !bytes.Equal(wanted[matched], line) {
			if matched == 0 {
				return 0
			}
			matched = fallback[matched-1]
		}
		return matched + 1
	}
	for i, line := range lines {
		wanted[i] = like([]byte(line))
		if i > 0 {
			fallback[i] = advance(fallback[i-1], wanted[i])
		}
	}
	matched, end := 0, 0
	for line := range bytes.Lines(text) {
		matched, end = advance(matched, like(line[:len(line)-1])), end+len(line)
		if matched == len(wanted) {
			return end
		}
	}
	return nowhere
}
