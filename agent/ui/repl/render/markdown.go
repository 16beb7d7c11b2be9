package render

import (
	"slices"
	"strings"
	"unicode"

	"nullray/agent/internal/shorten"
	"nullray/agent/ui/repl/style"
)

const (
	// maxLine bounds the text that is laid out again for each frame.
	maxLine  = 8 << 10
	maxTable = 200
)

// Markdown lays out a reply as it streams. Prose is wrapped; code is left to the
// terminal, so that it can be copied as it was written.
type Markdown struct {
	Theme style.Theme
	Width int

	partial string
	fence   string   // the mark that opened the code block in progress
	table   []string // rows that wait for the widths of the rest
	begun   bool
	gap     bool // a blank line is due if more follows
}

// Write takes more text and returns the rows that are now final.
func (m *Markdown) Write(text string) (rows []Line) {
	for piece := range strings.Lines(text) {
		m.partial += piece
		for len(m.partial) > maxLine {
			cut := cutPoint(m.partial)
			rows, m.partial = append(rows, m.line(m.partial[:cut])...), m.partial[cut:]
		}
		if strings.HasSuffix(m.partial, "\n") {
			rows, m.partial = append(rows, m.line(trimBreak(m.partial))...), ""
		}
	}
	return rows
}

// cutPoint is where to end a line that is over maxLine: after a word, or at least a character.
func cutPoint(text string) int {
	if space := strings.LastIndexByte(text[:maxLine], ' '); space >= 0 {
		return space + 1
	}
	return shorten.RuneStart(text, maxLine)
}

// Pending is how the rest would look if the reply ended here.
func (m *Markdown) Pending() []Line {
	trial := *m
	trial.table = slices.Clone(m.table)
	return trial.Close()
}

// Close returns the last rows, and makes m ready for another reply.
func (m *Markdown) Close() (rows []Line) {
	if m.partial != "" {
		rows = m.line(m.partial)
	}
	rows = append(rows, m.endTable()...)
	*m = Markdown{Theme: m.Theme, Width: m.Width}
	return rows
}

func (m *Markdown) line(text string) (rows []Line) {
	body := strings.TrimSpace(text)
	if m.fence != "" {
		if strings.HasPrefix(body, m.fence) && strings.Trim(body, m.fence[:1]) == "" {
			m.fence = ""
			return []Line{Text(m.Theme.Dim, text)}
		}
		return []Line{Text(m.Theme.Block(), text)}
	}
	inTable := strings.HasPrefix(body, "|")
	if !inTable || len(m.table) == maxTable {
		rows = m.endTable()
	}
	if body == "" {
		m.gap = m.begun
		return rows
	}
	if m.gap {
		rows = append(rows, nil)
	}
	m.begun, m.gap = true, false
	if inTable {
		m.table = append(m.table, body)
		return rows
	}
	return append(rows, m.block(strings.TrimSuffix(text, strings.TrimLeftFunc(text, unicode.IsSpace)), body)...)
}

func (m *Markdown) block(indent, body string) []Line {
	mark, rest, _ := strings.Cut(body, " ")
	lead, base := Text("", indent), style.Style("")
	switch run := body[:len(body)-len(strings.TrimLeft(body, body[:1]))]; {
	case len(run) >= 3 && (run[0] == '~' || run[0] == '`' && !strings.Contains(body[len(run):], "`")):
		m.fence = run
		return []Line{Text(m.Theme.Dim, indent+body)}
	case m.Theme.Plain() && mark[0] == '#':
	case run == body && len(run) >= 3 && strings.ContainsAny(run, "-*_"):
		return []Line{Text(m.Theme.Dim, strings.Repeat("─", min(m.Width, 40)))}
	case run == mark && mark[0] == '#' && len(mark) <= 6 && rest != "":
		base, body = m.Theme.Accent.With(m.Theme.Bold), rest
	case mark == ">":
		lead = lead.Add(m.Theme.Dim, "│ ")
		return Hang(lead, lead, inline(m.Theme, m.Theme.Italic, rest).Wrap(m.Width-lead.Width()))
	case mark == "-" || mark == "*":
		lead, body = lead.Add(m.Theme.Accent, "• "), rest
	case len(mark) > 1 && strings.TrimLeft(mark, "0123456789") == ".":
		lead, body = lead.Add(m.Theme.Accent, mark+" "), rest
	}
	if lead.Width() > m.Width/2 {
		return []Line{lead.Add(base, body)}
	}
	return Hang(lead, Spaces(lead.Width()), inline(m.Theme, base, body).Wrap(m.Width-lead.Width()))
}

// endTable aligns the waiting rows. A table too wide for that stays as written.
func (m *Markdown) endTable() (rows []Line) {
	source := m.table
	m.table = nil
	cells, widths := m.tableCells(source)
	total := 0
	for _, width := range widths {
		total += width + 2
	}
	if total-2 > m.Width || len(source) < 2 || !isRule(source[1]) {
		for _, text := range source {
			rows = append(rows, inline(m.Theme, "", text).Wrap(m.Width)...)
		}
		return rows
	}
	for i := range source {
		var row Line
		column := 0
		for j, width := range widths {
			if i == 1 {
				row = row.Join(Spaces(column-row.Width())).Add(m.Theme.Dim, strings.Repeat("─", width))
			} else if j < len(cells[i]) {
				row = row.Join(Spaces(column - row.Width())).Join(cells[i][j])
			}
			column += width + 2
		}
		rows = append(rows, row)
	}
	return rows
}

func (m *Markdown) tableCells(source []string) (cells [][]Line, widths []int) {
	cells = make([][]Line, len(source))
	for i, text := range source {
		base := style.Style("")
		switch i {
		case 0:
			base = m.Theme.Bold
		case 1:
			continue
		}
		for j, text := range splitCells(text) {
			cell := inline(m.Theme, base, strings.TrimSpace(text))
			if j == len(widths) {
				widths = append(widths, 0)
			}
			cells[i], widths[j] = append(cells[i], cell), max(widths[j], cell.Width())
		}
	}
	return cells, widths
}

// splitCells splits a row at each bar that is neither escaped nor in code.
func splitCells(row string) (cells []string) {
	start, inCode := 1, false
	for at := 1; at < len(row); at++ {
		switch {
		case row[at] == '`':
			inCode = !inCode
		case row[at] == '|' && row[at-1] != '\\' && !inCode:
			cells, start = append(cells, strings.ReplaceAll(row[start:at], `\|`, "|")), at+1
		}
	}
	if start < len(row) {
		cells = append(cells, row[start:])
	}
	return cells
}

func isRule(row string) bool { return strings.Trim(row, "|-: ") == "" }

// LastCode is the text of the last block of code in a reply.
func LastCode(reply string) (code string, found bool) {
	var m Markdown
	var block strings.Builder
	for text := range strings.Lines(reply) {
		inside := m.fence != ""
		m.line(trimBreak(text))
		if inside && m.fence != "" {
			block.WriteString(text)
		} else if m.fence != "" {
			block.Reset()
			found = true
		}
	}
	return trimBreak(block.String()), found
}
