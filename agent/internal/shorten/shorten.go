// Package shorten is where text is shortened: results, and what goes on one line.
package shorten

import (
	"strings"
	"unicode/utf8"

	"nullray/sandbox/excerpt"
)

// MaxOutput is the longest result that a tool gives. What can be asked for again (a file,
// a search) stops at a whole line and says how to go on; what cannot (a command's output)
// keeps its start and its end.
const MaxOutput = 32 << 10

// Output holds a text to MaxOutput, as an excerpt.Writer does a stream.
func Output(text string) string {
	if len(text) <= MaxOutput {
		return text
	}
	var out excerpt.Writer
	_, _ = out.Write([]byte(text))
	return out.Take()
}

// Prefix is the first size bytes of a text, less all that is no whole character.
func Prefix(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

// RuneStart moves an offset back to the start of the character in which it lies.
func RuneStart[Text string | []byte](text Text, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// Start keeps the first size bytes of a text, and marks the cut.
func Start(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return Prefix(text, size) + "[... cut]"
}

// Ends keeps the start and the end of a text, in about size bytes.
func Ends(text string, size int) string {
	const gap = " [... cut ...] "
	if len(text) <= max(size, 2*len(gap)) {
		return text
	}
	size = max(size, 2*len(gap)) - len(gap)
	return strings.ToValidUTF8(text[:size*2/3]+gap+text[len(text)-size/3:], "")
}

// Line is the start of a text, on one line of at most width characters.
func Line(text string, width int) string {
	text = strings.TrimSpace(text)
	runes := []rune(strings.Join(strings.Fields(text[:min(len(text), 20*width)]), " "))
	if len(runes) > width {
		return string(runes[:width-3]) + "..."
	}
	return string(runes)
}
