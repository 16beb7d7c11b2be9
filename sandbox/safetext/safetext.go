// Package safetext keeps untrusted text from driving or disguising a terminal.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape shows control characters, bidi marks and invalid bytes as escapes.
// Newlines and tabs stay, and CRLF becomes a newline.
func Escape(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isUnsafe(r) }) {
		return text
	}
	out := make([]byte, 0, len(text)+16)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\r' && strings.HasPrefix(text[i+1:], "\n"):
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && isUnsafe(r):
			out = fmt.Appendf(out, `\x%02x`, text[i])
		case isUnsafe(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[i:i+size]...)
		}
		i += size
	}
	return string(out)
}

// Line is Escape for text that must stay on one line, such as a file name.
func Line(text string) string {
	for _, pair := range [...][2]string{{"\r", `\r`}, {"\n", `\n`}, {"\t", `\t`}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return Escape(text)
}

func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r == 0x7f || r < ' ' && r != '\n' && r != '\t'
	}
	const zeroWidthSpace, lineSeparator, paragraphSeparator = 0x200b, 0x2028, 0x2029
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r == zeroWidthSpace || r == lineSeparator || r == paragraphSeparator
}
