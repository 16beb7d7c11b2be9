package terminal

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// emulator is as much of an xterm as nullray and a shell use. It keeps no colours.
type emulator struct {
	width, height int
	page
	main  *page // while the alternate screen is up
	modes map[int]bool
	held  []byte
}

// page is the scrollback and the screen, which starts at row top.
type page struct {
	rows      [][]rune
	top, y, x int
}

// The private modes that matter here.
const wraps, cursorShown, alternateScreen = 7, 25, 1049

// wideTail fills the second column of a wide character.
const wideTail = -1

func newEmulator(width, height int) *emulator {
	return &emulator{width: width, height: height, page: page{rows: [][]rune{nil}}, modes: map[int]bool{wraps: true, cursorShown: true}}
}

func (e *emulator) write(data []byte) {
	for e.held = append(e.held, data...); len(e.held) > 0; {
		size := e.step(e.held)
		if size == 0 {
			return
		}
		e.held = e.held[size:]
	}
}

func (e *emulator) step(data []byte) (size int) {
	switch {
	case bytes.HasPrefix(data, []byte("\x1b[")):
		end := bytes.IndexFunc(data[2:], func(r rune) bool { return r >= '@' })
		if end < 0 {
			return 0
		}
		e.control(string(data[2:2+end]), data[2+end])
		return end + 3
	case bytes.HasPrefix(data, []byte("\x1b]")):
		return bytes.IndexByte(data, '\a') + 1
	case string(data) == "\x1b" || !utf8.FullRune(data):
		return 0
	}
	r, size := utf8.DecodeRune(data)
	switch {
	case r == '\r':
		e.x = 0
	case r == '\n':
		e.moveTo(e.y + 1)
	case r == '\b':
		e.x = max(0, e.x-1)
	case r == '\t':
		e.x = min(e.x/8*8+8, e.width-1)
	case r >= ' ':
		e.put(r)
	}
	return size
}

func (e *emulator) put(r rune) {
	cells := []rune{r, wideTail}[:runewidth.RuneWidth(r)]
	if e.x+len(cells) > e.width {
		e.x = 0
		e.moveTo(e.y + 1)
	}
	for len(e.rows[e.y]) < e.x+len(cells) {
		e.rows[e.y] = append(e.rows[e.y], ' ')
	}
	e.x += copy(e.rows[e.y][e.x:], cells)
}

func (e *emulator) moveTo(y int) {
	for e.y = y; len(e.rows) <= y; {
		e.rows = append(e.rows, nil)
	}
	e.top = max(e.top, y-e.height+1)
}

func (e *emulator) control(params string, final byte) {
	first, _, _ := strings.Cut(strings.TrimPrefix(params, "?"), ";")
	n, _ := strconv.Atoi(first)
	count, bottom := max(n, 1), e.top+e.height-1
	switch final {
	case 'A':
		e.moveTo(max(e.top, e.y-count))
	case 'B':
		e.moveTo(min(bottom, e.y+count))
	case 'C':
		e.x = min(e.x+count, e.width-1)
	case 'G':
		e.x = count - 1
	case 'H':
		e.x = 0
		e.moveTo(min(bottom, e.top+count-1))
	case 'J':
		if n == 2 {
			clear(e.rows[e.top:])
		}
		clear(e.rows[e.y+1:])
		fallthrough
	case 'K':
		e.rows[e.y] = e.rows[e.y][:min(e.x, len(e.rows[e.y]))]
	case 'h', 'l':
		e.setMode(n, final == 'h')
	}
}

func (e *emulator) setMode(mode int, on bool) {
	e.modes[mode] = on
	switch {
	case mode == alternateScreen && on && e.main == nil:
		e.main, e.page = new(e.page), page{rows: [][]rune{nil}}
	case mode == alternateScreen && !on && e.main != nil:
		e.page, e.main = *e.main, nil
	}
}

func (e *emulator) text(from int) string {
	var out strings.Builder
	for _, row := range e.rows[from:] {
		shown := slices.DeleteFunc(slices.Clone(row), func(r rune) bool { return r == wideTail })
		out.WriteString(strings.TrimRight(string(shown), " ") + "\n")
	}
	return strings.TrimRight(out.String(), "\n")
}
