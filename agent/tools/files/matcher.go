package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxClues bounds the passes that a matcher makes over a text.
const maxClues = 16

// matcher finds the lines that match a pattern. Package regexp is far slower than
// bytes.Index, so it sees only lines that hold a clue: a literal of which every
// match must contain one.
type matcher struct {
	pattern *regexp.Regexp
	clues   [][]byte // none: try every line
	folded  bool     // clues are lower case, and sought in lowered text
}

func newMatcher(pattern string, ignoreCase bool) (*matcher, error) {
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w; the syntax is RE2, so escape ( [ { and use no lookaround", err)
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	m := &matcher{pattern: compiled}
	for _, clue := range m.cluesOf(parsed.Simplify()) {
		text := []byte(clue)
		if m.folded {
			text = lowerASCII(nil, text)
		}
		m.clues = append(m.clues, text)
	}
	return m, nil
}

func (m *matcher) cluesOf(re *syntax.Regexp) (clues []string) {
	switch re.Op {
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		m.folded = m.folded || folded
		// Only ASCII is lowered, and U+FFFD also matches any stray byte.
		unusable := func(r rune) bool { return r == utf8.RuneError || folded && r >= utf8.RuneSelf }
		for run := range strings.FieldsFuncSeq(string(re.Rune), unusable) {
			clues = better(clues, []string{run})
		}
	case syntax.OpCapture, syntax.OpPlus:
		return m.cluesOf(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			clues = better(clues, m.cluesOf(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := m.cluesOf(sub)
			clues = append(clues, more...)
			if len(more) == 0 || len(clues) > maxClues {
				return nil
			}
		}
	}
	return clues
}

// better picks the set whose shortest clue is longer.
func better(a, b []string) []string {
	shortest := func(clues []string) int {
		if len(clues) == 0 {
			return 0
		}
		return len(slices.MinFunc(clues, func(x, y string) int { return len(x) - len(y) }))
	}
	if shortest(b) > shortest(a) {
		return b
	}
	return a
}

// each calls found with every matching line of text and where it starts, until found returns false.
func (m *matcher) each(text []byte, scratch *[]byte, found func(line []byte, start int) bool) {
	haystack, clues := text, m.clues
	if m.folded {
		*scratch = lowerASCII(*scratch, text)
		haystack = *scratch
		if bytes.Contains(text, []byte("\u212a")) || bytes.Contains(text, []byte("\u017f")) {
			clues = nil // the only two other letters that fold to ASCII
		}
	}
	var seenAt [maxClues]int
	for from := 0; from < len(text); {
		at := nextClue(haystack, from, clues, &seenAt)
		if at == len(text) {
			return
		}
		start := from + bytes.LastIndexByte(text[from:at], '\n') + 1
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		from = start + len(line) + 1
		line = bytes.TrimSuffix(line, []byte("\r"))
		if m.pattern.Match(line) && !found(line, start) {
			return
		}
	}
}

// nextClue is the first place at or after from that holds a clue, or len(text).
// seenAt remembers each clue's next place, so that text is read once a clue.
func nextClue(text []byte, from int, clues [][]byte, seenAt *[maxClues]int) int {
	if len(clues) == 0 {
		return from
	}
	for i, clue := range clues {
		if seenAt[i] > from {
			continue
		}
		seenAt[i] = len(text)
		if at := bytes.Index(text[from:], clue); at >= 0 {
			seenAt[i] = from + at
		}
	}
	return slices.Min(seenAt[:len(clues)])
}

// lowerASCII copies text into buffer with A-Z lowered, eight bytes at a time.
func lowerASCII(buffer, text []byte) []byte {
	const ones = 0x0101010101010101
	buffer = append(append(buffer[:0], text...), "padding"...)
	for rest := buffer; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		low := word & (0x7f * ones)
		upper := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(rest, word|upper>>2)
	}
	return buffer[:len(text)]
}
