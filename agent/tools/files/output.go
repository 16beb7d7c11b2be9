package files

import (
	"strings"

	"nullray/agent/internal/shorten"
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
	start := shorten.RuneStart(line, max(0, min(focus-width/4, len(line)-width)))
	end := shorten.RuneStart(line, start+width)
	text := string(line[start:end])
	if start > 0 {
		text = "[...]" + text
	}
	if end < len(line) {
		text += lineCut
	}
	return text
}
