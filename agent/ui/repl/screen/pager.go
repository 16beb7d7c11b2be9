package screen

import (
	"fmt"
	"slices"
	"strings"

	"nullray/agent/ui/repl/keys"
	"nullray/agent/ui/repl/render"
	"nullray/agent/ui/repl/style"
)

const wheelStep = 3

// Pager scrolls through lines on a covered screen.
type Pager struct {
	Title string
	Lines []render.Line

	rows   []render.Line // Lines, broken at width
	width  int
	height int
	top    int

	query  string
	typing bool
}

// Rows is a whole screen: a page and a status line.
func (p *Pager) Rows(theme style.Theme, width, height int) []render.Line {
	if p.width != width {
		p.rows, p.width = render.Gutter(nil, p.Lines, width), width
	}
	p.height = max(height-1, 1)
	p.top = max(0, min(p.top, len(p.rows)-p.height))
	page := make([]render.Line, p.height)
	shown := copy(page, p.rows[p.top:])
	status := fmt.Sprintf(" %s  %d-%d of %d  (q quits, / finds) ", p.Title, p.top+1, p.top+shown, len(p.rows))
	if p.typing {
		status = "/" + p.query
	}
	return append(page, render.Text(theme.Reverse, status).Fit(width-1))
}

// Press acts on a key, and reports whether it closes the pager.
func (p *Pager) Press(press keys.Press) (closed bool) {
	if p.typing {
		p.typeQuery(press)
		return false
	}
	key := press.Key
	if key == keys.Typed {
		key = keys.Key(press.Text)
	}
	switch key {
	case "q", "esc", "ctrl-c":
		return true
	case "down", "j", "enter", "ctrl-n":
		p.top++
	case "up", "k", "ctrl-p":
		p.top--
	case keys.WheelDown:
		p.top += wheelStep
	case keys.WheelUp:
		p.top -= wheelStep
	case "pagedown", " ", "f", "ctrl-f", "ctrl-d":
		p.top += p.height
	case "pageup", "b", "ctrl-b", "ctrl-u":
		p.top -= p.height
	case "home", "g":
		p.top = 0
	case "end", "G":
		p.top = len(p.rows)
	case "/":
		p.query, p.typing = "", true
	case "n":
		p.find()
	}
	p.top = max(0, min(p.top, len(p.rows)-p.height))
	return false
}

func (p *Pager) typeQuery(press keys.Press) {
	switch runes := []rune(p.query); press.Key {
	case keys.Typed:
		p.query += press.Text
	case "backspace":
		p.query = string(runes[:max(0, len(runes)-1)])
	case "enter":
		p.typing = false
		p.find()
	case "esc", "ctrl-c":
		p.typing = false
	}
}

func (p *Pager) find() {
	from := min(p.top+1, len(p.rows))
	if at := slices.IndexFunc(p.rows[from:], func(row render.Line) bool {
		return strings.Contains(strings.ToLower(row.Plain()), strings.ToLower(p.query))
	}); at >= 0 {
		p.top = from + at
	}
}
