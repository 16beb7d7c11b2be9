package artifact

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"nullray/agent/internal/shorten"
	"nullray/agent/tools/files/charset"
)

const longestLine = 64 << 10

// lines numbers a text's lines from 1. A very long one counts as several, so that
// all of it can be reached. The bytes are valid until the next.
func lines(text io.Reader) iter.Seq2[int, []byte] {
	const pieceSize = 2000
	return func(yield func(int, []byte) bool) {
		reader := bufio.NewReaderSize(text, longestLine)
		for number := 1; ; {
			line, _, err := reader.ReadLine()
			for more := err == nil; more; number++ {
				end := runeEnd(line, pieceSize)
				if !yield(number, line[:end]) {
					return
				}
				line, more = line[end:], end < len(line)
			}
			if err != nil {
				return
			}
		}
	}
}

// runeEnd is the length of the longest start of text, up to size, that splits no character.
func runeEnd(text []byte, size int) int {
	if len(text) <= size {
		return len(text)
	}
	end := size
	for end > max(1, size-3) && text[end]&0xC0 == 0x80 {
		end--
	}
	return end
}

// A rank says how much a line is worth to the model. The first are kept first.
type rank int

const (
	verdict rank = iota // a test runner's or a compiler's own mark of a failure
	mention             // a word such as "error"
	detail              // the line after either
	ranks
)

type shownLine struct {
	number int
	text   string
	file   string // that it starts with, as a search's match does
}

// overhead is what a line costs beside its text: a gap's marker may follow it.
const overhead = 24

// survey is the lines of a text that an excerpt may want, in memory that does not grow with the text.
type survey struct {
	head, tail []shownLine
	failures   [ranks][]shownLine
	matches    map[string]int // by file
	lines      int
}

func surveyOf(text io.Reader, size int) *survey {
	const mostFiles, longestTail = 5000, 1024
	s := &survey{matches: map[string]int{}}
	width, headSize := min(400, size/5), 0
	var sizes [ranks]int
	var recent [longestTail][]byte
	var lowered []byte
	seen := map[string]bool{}
	followsFailure := false
	for number, line := range lines(text) {
		s.lines = number
		slot := &recent[number%len(recent)]
		*slot = append((*slot)[:0], line[:runeEnd(line, width)]...)
		if len(*slot) < len(line) {
			*slot = append(*slot, "[...]"...)
		}
		if file := fileOf(*slot); file != nil && (len(s.matches) < mostFiles || s.matches[string(file)] > 0) {
			s.matches[string(file)]++
		}
		if headSize < size {
			s.head, headSize = append(s.head, show(number, *slot)), headSize+len(*slot)+1
		}
		lowered = appendLower(lowered[:0], line)
		r := rankOf(line, lowered, sizes[mention] < 4*size)
		isFailure := r < ranks
		if !isFailure && followsFailure {
			r = detail
		}
		followsFailure = isFailure
		if r < ranks && sizes[r] < 4*size && !seen[string(*slot)] {
			shown := show(number, *slot)
			s.failures[r], sizes[r], seen[shown.text] = append(s.failures[r], shown), sizes[r]+len(shown.text)+overhead, true
		}
	}
	for number := s.lines; number > max(0, s.lines-len(recent)); number-- {
		s.tail = append(s.tail, show(number, recent[number%len(recent)]))
	}
	return s
}

func show(number int, line []byte) shownLine {
	return shownLine{number, string(line), string(fileOf(line))}
}

// digest is what the model is shown of a text.
type digest struct {
	shown map[int]shownLine
	room  int
	lines int
	// leftOut says what of the failures and the matches is not shown.
	leftOut string
}

// digestOf spends about size bytes. A little of the start and the end always stays, the
// failures come next, and what room they leave goes to more of the end and the start.
func digestOf(text io.Reader, size int) digest {
	s := surveyOf(text, size)
	d := digest{shown: map[int]shownLine{}, room: size, lines: s.lines}
	if s.isSearch() {
		d.add(s.tail, size/10, 1)
		d.add(s.failures[verdict], size/3, overhead)
		d.add(s.head, d.room-size/4, 1)
		d.leftOut = d.matchesLeftOut(s.matches)
		return d
	}
	d.add(s.tail, size/8, 1)
	d.add(s.head, size/16, 1)
	for _, lines := range s.failures[:detail] {
		d.add(fitted(lines, d.room), d.room, overhead)
	}
	d.add(s.failures[detail], d.room*2/3, overhead)
	d.add(s.tail, d.room*2/3, 1)
	d.add(s.head, d.room, 1)
	for _, line := range slices.Concat(s.failures[:detail]...) {
		if _, isShown := d.shown[line.number]; !isShown {
			d.leftOut = fmt.Sprintf("[more lines that look like failures are left out, such as line %d]\n", line.number)
			break
		}
	}
	return d
}

// add takes lines from the start of a list, for up to most bytes. extra is what each costs beside its text.
func (d *digest) add(lines []shownLine, most, extra int) {
	for _, line := range lines {
		if most <= 0 {
			return
		}
		if _, isShown := d.shown[line.number]; !isShown {
			d.shown[line.number] = line
			most, d.room = most-len(line.text)-extra, d.room-len(line.text)-extra
		}
	}
}

// fitted shortens the longest lines, so that more of them fit in room.
func fitted(lines []shownLine, room int) []shownLine {
	const narrowest = 100
	size := 0
	for _, line := range lines {
		size += len(line.text) + overhead
	}
	if size <= room {
		return lines
	}
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i].text = shorten.Ends(line.text, max(narrowest, room/len(lines)-overhead))
	}
	return lines
}

const headline = "[artifact "

func (d digest) describe(id string, total int64) string {
	var out strings.Builder
	fmt.Fprintf(&out, headline+"%s: %d bytes, %d lines stored. This is an excerpt; read_artifact(id, offset) and grep_artifact(id, pattern) give the rest]\n", id, total, d.lines)
	out.WriteString(d.leftOut)
	next := 1
	for _, number := range slices.Sorted(maps.Keys(d.shown)) {
		if number > next {
			fmt.Fprintf(&out, "[... lines %d-%d]\n", next, number-1)
		}
		out.WriteString(d.shown[number].text + "\n")
		next = number + 1
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

// describeWhole is for a text that is stored, and that the model has room for.
func describeWhole(id string, text []byte) string {
	return fmt.Sprintf(headline+"%s: %d bytes stored, all shown]\n%s", id, len(text), charset.Readable(text))
}

// Named gives the artifact that an excerpt stands for, if text is one.
func Named(text string) (id string) {
	if rest, ok := strings.CutPrefix(text, headline); ok && len(rest) > idLength {
		return idOf(rest[:idLength] + ".txt")
	}
	return ""
}
