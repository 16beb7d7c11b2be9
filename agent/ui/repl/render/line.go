// Package render lays text out in rows for a terminal. Text is escaped as it
// enters a Line, so nothing that is built from Lines can drive the terminal.
package render

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"nullray/agent/ui/repl/style"
	"nullray/sandbox/safetext"
)

type span struct {
	style style.Style
	text  string
}

// Line is styled text with no line break and no control character.
type Line []span

// Text starts a Line.
func Text(s style.Style, text string) Line { return Line{}.Add(s, text) }

// Lines is a Line for each line of text.
func Lines(s style.Style, text string) (lines []Line) {
	for line := range strings.Lines(text) {
		lines = append(lines, Text(s, trimBreak(line)))
	}
	return lines
}

func trimBreak(line string) string {
	if line, broken := strings.CutSuffix(line, "\n"); broken {
		return strings.TrimSuffix(line, "\r")
	}
	return line
}

// Add is l followed by text.
func (l Line) Add(s style.Style, text string) Line { return append(slices.Clip(l), newSpan(s, text)) }

func newSpan(s style.Style, text string) span {
	return span{s, safetext.Line(strings.ReplaceAll(text, "\t", "    "))}
}

// Join is l followed by other.
func (l Line) Join(other Line) Line { return slices.Concat(l, other) }

// Width is the number of columns that l takes.
func (l Line) Width() (width int) {
	for _, s := range l {
		width += runewidth.StringWidth(s.text)
	}
	return width
}

// String is l with its escape sequences.
func (l Line) String() string {
	var out strings.Builder
	for _, s := range l {
		out.WriteString(s.style.Paint(s.text))
	}
	return out.String()
}

// Plain is l without styles.
func (l Line) Plain() string {
	var out strings.Builder
	for _, s := range l {
		out.WriteString(s.text)
	}
	return out.String()
}

// Fit cuts l to width, and marks the cut.
func (l Line) Fit(width int) Line {
	if l.Width() <= width {
		return l
	}
	return l.Break(width - 1)[0].Add(l[len(l)-1].style, "…")
}

// Break splits l into rows at the last column, and drops nothing.
func (l Line) Break(width int) []Line { return l.split(width, false) }

// Wrap splits l into rows between words.
func (l Line) Wrap(width int) []Line { return l.split(width, true) }

func (l Line) split(width int, atSpaces bool) []Line {
	text := l.Plain()
	var rows []Line
	rest := slices.Clone(l)
	for {
		size, skip := rowSize(text, max(width, 2), atSpaces)
		var row Line
		row, rest = rest.cut(size)
		_, rest = rest.cut(skip)
		rows, text = append(rows, row), text[size+skip:]
		if text == "" {
			return rows
		}
	}
}

// rowSize is how many bytes of text make a row, and how many after them are dropped.
func rowSize(text string, width int, atSpaces bool) (size, skip int) {
	used, lastSpace := 0, 0
	for at, r := range text {
		if atSpaces && r == ' ' {
			lastSpace = at
		}
		used += runewidth.RuneWidth(r)
		if used > width {
			if lastSpace > 0 {
				return lastSpace, 1
			}
			return at, 0
		}
	}
	return len(text), 0
}

// cut splits l after size bytes. The tail reuses l.
func (l Line) cut(size int) (head, tail Line) {
	for len(l) > 0 && size > 0 {
		if size < len(l[0].text) {
			head = append(head, span{l[0].style, l[0].text[:size]})
			l[0].text = l[0].text[size:]
			break
		}
		head, size, l = append(head, l[0]), size-len(l[0].text), l[1:]
	}
	return head, l
}

// Hang puts first before the first row, and rest before each other.
func Hang(first, rest Line, rows []Line) []Line {
	hung := make([]Line, len(rows))
	for i, row := range rows {
		hung[i], first = first.Join(row), rest
	}
	return hung
}

// Gutter breaks lines to width and puts gutter before every row, so that no
// part of them can pass for the REPL's own words.
func Gutter(gutter Line, lines []Line, width int) (rows []Line) {
	for _, line := range lines {
		rows = append(rows, Hang(gutter, gutter, line.Break(width-gutter.Width()))...)
	}
	return rows
}

// Spaces is a run of n spaces.
func Spaces(n int) Line { return Line{{text: strings.Repeat(" ", max(n, 0))}} }

// Columns lays short items out side by side.
func Columns(s style.Style, items []string, width int) (rows []Line) {
	widest := 0
	for _, item := range items {
		widest = max(widest, Text(s, item).Width()+2)
	}
	for chunk := range slices.Chunk(items, max(1, width/max(widest, 1))) {
		var row Line
		for i, item := range chunk {
			row = row.Join(Spaces(i*widest-row.Width())).Add(s, item)
		}
		rows = append(rows, row)
	}
	return rows
}
