package artifact

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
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

// digest is what the model is shown of a text.
type digest struct {
	head, errors, tail []shownLine
	lines              int
}

type shownLine struct {
	number int
	text   string
}

// digestOf spends about size bytes: a fifth on the start, and the rest on errors and the end.
func digestOf(text io.Reader, size int) (d digest) {
	const overhead = 8 // of a line
	width := min(400, size/5)
	headRoom, errorRoom := size/5, size*3/10
	var recent [128][]byte
	var lowered []byte
	following := 0
	for number, line := range lines(text) {
		d.lines = number
		slot := &recent[number%len(recent)]
		*slot = append((*slot)[:0], line[:runeEnd(line, width)]...)
		if len(*slot) < len(line) {
			*slot = append(*slot, "[...]"...)
		}
		switch {
		case headRoom > 0:
			headRoom -= len(*slot) + overhead
			d.head = append(d.head, shownLine{number, string(*slot)})
		case errorRoom > 0:
			lowered = appendLower(lowered[:0], line)
			if isError(lowered) {
				following = 2 // the next line often has the detail
			}
			if following > 0 && !slices.ContainsFunc(d.errors, func(l shownLine) bool { return l.text == string(*slot) }) {
				errorRoom -= len(*slot) + overhead
				d.errors = append(d.errors, shownLine{number, string(*slot)})
			}
			following--
		}
	}
	first := d.lines + 1
	for room := size*4/10 + max(0, errorRoom); room > 0 && first-1 > max(len(d.head), d.lines-len(recent)); room -= len(d.tail[0].text) + overhead {
		first--
		d.tail = slices.Insert(d.tail, 0, shownLine{first, string(recent[first%len(recent)])})
	}
	d.errors = slices.DeleteFunc(d.errors, func(l shownLine) bool { return l.number >= first })
	return d
}

func appendLower(to, text []byte) []byte {
	for _, b := range text {
		if 'A' <= b && b <= 'Z' {
			b += 'a' - 'A'
		}
		to = append(to, b)
	}
	return to
}

// isError looks for whole words, so that a passing TestErrorText does not count.
func isError(line []byte) bool {
	for _, word := range [...]string{"error", "fail", "failed", "failure", "panic", "panicked", "fatal", "exception", "traceback", "undefined", "denied", "not ok"} {
		at := bytes.Index(line, []byte(word))
		if at < 0 {
			continue
		}
		before, after := line[:at], bytes.TrimSuffix(line[at+len(word):], []byte("."))
		startsWord := at == 0 || !isWordByte(before[at-1])
		if bytes.HasPrefix(after, []byte(": ")) || startsWord && (len(after) == 0 || !isWordByte(after[0])) && !bytes.HasSuffix(before, []byte(" 0 ")) {
			return true
		}
	}
	return false
}

func isWordByte(b byte) bool { return 'a' <= b && b <= 'z' || b == '_' || b == '/' || b == '.' }

const headline = "[artifact "

func (d digest) describe(id string, total int64) string {
	var out strings.Builder
	fmt.Fprintf(&out, headline+"%s: %d bytes, %d lines stored. This is an excerpt; read_artifact(id, offset) and grep_artifact(id, pattern) give the rest]\n", id, total, d.lines)
	next := 1
	for _, line := range slices.Concat(d.head, d.errors, d.tail) {
		if line.number > next {
			fmt.Fprintf(&out, "[... lines %d-%d]\n", next, line.number-1)
		}
		out.WriteString(line.text + "\n")
		next = line.number + 1
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

// Named gives the artifact that an excerpt stands for, if text is one.
func Named(text string) (id string) {
	if rest, ok := strings.CutPrefix(text, headline); ok && len(rest) > idLength {
		return idOf(rest[:idLength] + ".txt")
	}
	return ""
}
