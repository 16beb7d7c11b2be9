package files

import (
	"strings"
	"unicode/utf8"
)

const (
	maxLine = 2000
	// pageSize leaves room for a note in what the largest models get whole.
	pageSize = 29_500
	lineCut  = "[... line cut]"
)

// page collects whole lines until it is full.
type page struct {
	strings.Builder
	lines int
}

func (p *page) add(line string) (fits bool) {
	if p.Len()+len(line) >= pageSize {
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
