package tools

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"
)

// The one truncation policy. No result is longer than MaxOutput. What can be asked
// for again (a file, a search) stops at a whole line and says how to go on; what
// cannot (a command's output) keeps its start and its end.
const (
	MaxOutput = 32 << 10
	maxLine   = 2000

	headSize = MaxOutput / 4
	tailSize = MaxOutput - headSize - noteRoom
	noteRoom = 1 << 10
)

// Output keeps the start and the end of a stream in constant memory. The zero value
// is ready, and it is safe for concurrent use.
type Output struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total += int64(len(p))
	room := min(headSize-len(o.head), len(p))
	o.head = append(o.head, p[:room]...)
	rest := lastBytes(p[room:], tailSize)
	if len(o.tail)+len(rest) > 2*tailSize {
		o.tail = append(o.tail[:0], lastBytes(o.tail, tailSize-len(rest))...)
	}
	o.tail = append(o.tail, rest...)
	return len(p), nil
}

// Take returns what was written since the last Take.
func (o *Output) Take() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	head, tail, total := o.head, lastBytes(o.tail, tailSize), o.total
	o.head, o.tail, o.total = nil, nil, 0
	if int64(len(head)+len(tail)) == total {
		return string(head) + string(tail)
	}
	if at := bytes.LastIndexByte(head, '\n'); at >= len(head)-maxLine {
		head = head[:at]
	}
	if at := bytes.IndexByte(tail, '\n'); at >= 0 && at < maxLine {
		tail = tail[at+1:]
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", head, total-int64(len(head)+len(tail)), tail)
}

// Clip holds any text to the policy.
func Clip(text string) string {
	if len(text) <= MaxOutput {
		return text
	}
	var out Output
	_, _ = out.Write([]byte(text))
	return out.Take()
}

func lastBytes(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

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

// excerpt is at most width bytes of a line, around the byte at focus.
func excerpt(line []byte, focus, width int) string {
	if len(line) <= width {
		return readable(line)
	}
	start := runeStart(line, max(0, min(focus-width/4, len(line)-width)))
	end := runeStart(line, start+width)
	text := readable(line[start:end])
	if start > 0 {
		text = "[...]" + text
	}
	if end < len(line) {
		text += "[... line cut]"
	}
	return text
}

func runeStart(text []byte, at int) int {
	for back := 1; back < utf8.UTFMax && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}
