// Package markdown reads the outline of a plan or an AGENTS.md: its headings, code
// and list items.
package markdown

import (
	"slices"
	"strings"
)

// Line is a line of a document.
type Line struct {
	Text string
	// Number counts from 1.
	Number int
	// Level is that of a heading, and otherwise 0.
	Level int
	// Fence is set on the lines that open and close a code block, and Code on those between.
	Fence, Code bool
	// Comment is set on the lines of an HTML comment that begins a line.
	Comment bool
}

// Doc is a document, or a part of one.
type Doc []Line

// Parse splits text whose lines end in LF. An underlined heading becomes one with #.
func Parse(text string) (doc Doc) {
	fence, commented, quotes := "", false, 0
	for text := range strings.SplitSeq(text, "\n") {
		if fence == "" {
			text, quotes = openingFence(text)
		} else if inner, isQuoted := unquoted(text, quotes); isQuoted {
			text = inner
		} else {
			fence = "" // the block ends with its quote
		}
		line, bare := Line{Text: text, Number: len(doc) + 1}, strings.TrimSpace(text)
		switch run := fenceOf(bare); {
		case commented || fence == "" && strings.HasPrefix(bare, "<!--"):
			line.Comment, commented = true, !strings.Contains(bare, "-->")
		case fence == "" && run != "" && !strings.Contains(bare[len(run):], "`"):
			line.Fence, fence = true, run
		case fence != "" && run == bare && strings.HasPrefix(run, fence):
			line.Fence, fence = true, ""
		case fence != "":
			line.Code = true
		case !strings.HasPrefix(text, "    "):
			if title := strings.TrimLeft(bare, "#"); title != strings.TrimLeft(title, " \t") {
				line.Level = len(bare) - len(title)
			}
		}
		doc = append(doc, line)
	}
	return doc.withoutUnderlines()
}

func (d Doc) withoutUnderlines() (plain Doc) {
	headings := 0
	for _, line := range d {
		headings += min(line.Level, 1)
	}
	for _, line := range d {
		last, level := len(plain)-1, line.underlines()
		// Among headings with #, a bare --- is meant as a rule, even with no blank line before it.
		isRule := headings > 1 && strings.TrimSpace(line.Text) == "---"
		if level == 0 || isRule || last < 0 || !plain[last].isProse() {
			plain = append(plain, line)
			continue
		}
		plain[last].Level, plain[last].Text = level, "##"[:level]+" "+strings.TrimSpace(plain[last].Text)
	}
	return plain
}

// underlines gives the level of the heading that a line of = or - would make, or 0.
func (l Line) underlines() int {
	switch marks := strings.TrimSpace(l.Text); {
	case len(marks) < 2 || !l.isProse():
	case strings.Trim(marks, "=") == "":
		return 1
	case strings.Trim(marks, "-") == "":
		return 2
	}
	return 0
}

func (l Line) isProse() bool {
	text, isItem, _ := l.Item()
	return text != "" && !isItem && l.Level == 0 && !l.Fence && !l.Code && !l.Comment && !strings.HasPrefix(l.Text, "    ")
}

// openingFence gives a line without the marks of the quotes and the list item in which it opens a code block. Any other line stays.
func openingFence(line string) (text string, quotes int) {
	inner := strings.TrimLeft(line, "> \t")
	item, _, _ := Line{Text: inner}.Item()
	if run := fenceOf(item); run == "" || strings.Contains(item[len(run):], "`") || item == strings.TrimSpace(line) {
		return line, 0
	}
	return item, strings.Count(line[:len(line)-len(inner)], ">")
}

func unquoted(line string, quotes int) (_ string, isQuoted bool) {
	for range quotes {
		line, isQuoted = strings.CutPrefix(strings.TrimLeft(line, " \t"), ">")
		if !isQuoted {
			return line, false
		}
		line = strings.TrimPrefix(line, " ")
	}
	return line, true
}

func fenceOf(line string) string {
	for _, mark := range [...]string{"`", "~"} {
		if run := line[:len(line)-len(strings.TrimLeft(line, mark))]; len(run) >= 3 {
			return run
		}
	}
	return ""
}

// Title splits a heading such as "## 2. **Verify**: make test" into its name, in lower
// case, and what follows the colon.
func (l Line) Title() (name, rest string) {
	name, rest, _ = strings.Cut(l.shown(), ":")
	name, _, _ = strings.Cut(name, " (")
	name = strings.TrimFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return name, strings.TrimSpace(strings.TrimLeft(rest, "*_"))
}

// Section finds the outermost heading with one of the names; the document's title counts
// last. doc[start:end] is that heading and all under it; start is -1 if there is none.
func (d Doc) Section(names ...string) (start, end int) {
	start = -1
	for i, line := range d {
		if line.Level == 0 || start >= 0 && line.Level >= d[start].Level && !d.isTitle(start) {
			continue
		}
		if name, _ := line.Title(); slices.Contains(names, name) {
			start = i
		}
	}
	if start < 0 {
		return -1, -1
	}
	return start, d.End(start)
}

// End gives the place after all that stands under the heading at start.
func (d Doc) End(start int) int {
	end := start + 1
	for end < len(d) && (d[end].Level == 0 || d[end].Level > d[start].Level) {
		end++
	}
	return end
}

func (d Doc) isTitle(at int) bool {
	isTop := func(line Line) bool { return line.Level == 1 }
	return at == 0 && isTop(d[0]) && !slices.ContainsFunc(d[1:], isTop)
}

// Under gives the text under such a heading, with what follows its colon.
func (d Doc) Under(names ...string) (body Doc, found bool) {
	start, end := d.Section(names...)
	if start < 0 {
		return nil, false
	}
	_, rest := d[start].Title()
	return append(Doc{{Text: rest}}, d[start+1:end].Shown()...), true
}

// Shown leaves out the comments, as a viewer does.
func (d Doc) Shown() (shown Doc) {
	for _, line := range d {
		line.Text = line.shown()
		if !line.Comment {
			shown = append(shown, line)
		}
	}
	return shown
}

func (l Line) shown() string {
	if at := strings.LastIndex(l.Text, "<!--"); at >= 0 && !l.Code && strings.HasSuffix(strings.TrimSpace(l.Text), "-->") {
		return strings.TrimRight(l.Text[:at], " \t")
	}
	return l.Text
}

func (d Doc) String() string {
	lines := make([]string, len(d))
	for i, line := range d {
		lines[i] = line.Text
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// Item strips a bullet or a number, and a checkbox, from a line.
func (l Line) Item() (text string, isItem, checked bool) {
	text = strings.TrimSpace(l.Text)
	marker, rest, _ := strings.Cut(strings.Replace(text, "\t", " ", 1), " ")
	afterDigits := strings.TrimLeft(marker, "0123456789")
	isNumber := afterDigits != marker && (afterDigits == "." || afterDigits == ")")
	if l.Code || !isNumber && marker != "-" && marker != "*" && marker != "+" {
		return text, false, false
	}
	text = strings.TrimSpace(rest)
	for _, box := range [...]string{"[ ]", "[x]", "[X]"} {
		if rest, ok := strings.CutPrefix(text, box); ok {
			return strings.TrimSpace(rest), true, box != "[ ]"
		}
	}
	return text, true, false
}

// Spans lists the inline code in text.
func Spans(text string) (spans []string) {
	parts := strings.Split(text, "`")
	for i := 1; i < len(parts)-1; i += 2 {
		if span := strings.TrimSpace(parts[i]); span != "" {
			spans = append(spans, span)
		}
	}
	return spans
}
