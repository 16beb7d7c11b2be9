package tools

import (
	"strings"
	"unicode/utf8"

	"nullray/sandbox/excerpt"
)

// The one truncation policy. No result is longer than MaxOutput. What can be asked
// for again (a file, a search) stops at a whole line and says how to go on; what
// cannot (a command's output) keeps its start and its end.
const (
	MaxOutput = 32 << 10
	maxLine   = 2000
	noteRoom  = 1 << 10
	lineCut   = "[... line cut]"
)

// Output holds a stream to the policy.
type Output = excerpt.Writer

// Clip holds any text to the policy.
func Clip(text string) string {
	if len(text) <= MaxOutput {
		return text
	}
	var out Output
	_, _ = out.Write([]byte(text))
	return out.Take()
}

// page collects whole lines until it is full.
type page struct {
	strings.Builder
	lines int
}

func (p *page) add(line string) (fits bool) {
	if p.Len()+len(line) >= MaxOutput-noteRoom {
		return false
	}
	p.WriteString(line)
	p.WriteByte('\n')
	p.lines++
	return true
}

// around is at most width bytes of a line, near the byte at focus.
func around(line []byte, focus, width int) string {
	if len(line) <= width {
		return string(line)
	}
	start := runeStart(line, max(0, min(focus-width/4, len(line)-width)))
	end := runeStart(line, start+width)
	text := string(line[start:end])
	if start > 0 {
		text = "[...]" + text
	}
	if end < len(line) {
		text += lineCut
	}
	return text
}

func runeStart(text []byte, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}
