package render

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"nullray/agent/ui/repl/style"
)

// inline styles code, emphasis and links. A mark that is not closed stays as it
// was written, and so does every mark when the theme could not show its meaning.
func inline(theme style.Theme, base style.Style, text string) (line Line) {
	if theme.Plain() {
		return Text(base, text)
	}
	start := 0
	for at := 0; at < len(text); {
		marked, size := markAt(theme, base, text, at)
		if marked != nil {
			line = append(append(line, newSpan(base, text[start:at])), marked...)
			start = at + size
		}
		at += size
	}
	return append(line, newSpan(base, text[start:]))
}

// markAt reads the marked text that starts at text[at], if any, and says how far to go on.
func markAt(theme style.Theme, base style.Style, text string, at int) (marked Line, size int) {
	rest := text[at:]
	if rest[0] == '[' {
		return link(theme, base, rest)
	}
	if rest[0] != '`' && rest[0] != '*' {
		return nil, 1
	}
	mark := rest[:len(rest)-len(strings.TrimLeft(rest, rest[:1]))]
	inner, after, closed := strings.Cut(rest[len(mark):], mark)
	size = len(rest) - len(after)
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case !closed || inner == "":
		return nil, len(mark)
	case mark[0] == '`':
		return Text(base.With(theme.Code), inner), size
	case len(mark) > 3 || inner != strings.TrimSpace(inner) || !flanks(before) || !flanks(next) || next == '/':
		return nil, len(mark) // a product, a pointer or a glob
	}
	emphasis := [...]style.Style{1: theme.Italic, theme.Bold, theme.Bold.With(theme.Italic)}[len(mark)]
	return inline(theme, base.With(emphasis), inner), size
}

func flanks(r rune) bool { return !unicode.IsDigit(r) && (r >= utf8.RuneSelf || !unicode.IsLetter(r)) }

// link always shows the address, so that a label cannot disguise it.
func link(theme style.Theme, base style.Style, text string) (Line, int) {
	label, rest, _ := strings.Cut(text[1:], "]")
	address, after, closed := strings.Cut(rest, ")")
	if !closed || !strings.HasPrefix(address, "(http") {
		return nil, 1
	}
	return Text(base.With(theme.Underline), label).Add(theme.Dim, " "+address+")"), len(text) - len(after)
}
