package screen

import (
	"fmt"
	"strings"

	"nullray/agent/ui/repl/render"
	"nullray/jail/protocol"
	"nullray/sandbox/safetext"
)

// Print adds rows to the scrollback, with the next Draw.
func (s *Screen) Print(rows ...render.Line) {
	for _, row := range rows {
		s.endLine()
		s.pending = append(append(s.pending, row.String()...), '\n')
	}
}

// Stream adds text that need not end its line. It is for a plain screen, which
// has no live rows to show such text in.
func (s *Screen) Stream(text string) {
	if text != "" {
		s.pending = append(s.pending, safetext.Escape(text)...)
		s.midLine = !strings.HasSuffix(text, "\n")
	}
}

// Echoed notes that the terminal has ended the line itself, as the user pressed Enter.
func (s *Screen) Echoed() { s.midLine = s.midLine && !s.Interactive }

func (s *Screen) endLine() {
	if s.midLine {
		s.pending, s.midLine = append(s.pending, '\n'), false
	}
}

// Draw writes what was printed and replaces the live rows below it. The cursor
// waits, hidden, at their top: from there they can be erased without a count, after
// a resize too, and by the supervisor when it takes the terminal.
func (s *Screen) Draw(live []render.Line) {
	frame := string(s.pending)
	s.pending = s.pending[:0]
	if s.Smart {
		drawn := s.layOut(live)
		if frame == "" && drawn == s.live {
			return
		}
		frame = pick(s.live != "", protocol.EraseBelow) + frame + drawn + pick(s.live != "" && drawn == "", protocol.ShowCursor)
		s.live = drawn
	}
	if frame != "" {
		s.Send(frame)
	}
}

func (s *Screen) layOut(live []render.Line) string {
	if len(live) == 0 {
		return ""
	}
	width, height := s.Size()
	live = live[max(0, len(live)-max(height-1, 1)):]
	rows := make([]string, len(live))
	for i, row := range live {
		rows[i] = row.Fit(width).String()
	}
	// Terminals differ on the width of some characters, and a row that wrapped would spoil the count.
	return hideCursor + wrapOff + strings.Join(rows, "\n") + wrapOn + up(len(rows)-1) + "\r"
}

// Erase removes the cursor's row and the n rows above it.
func (s *Screen) Erase(n int) { s.Send(up(n) + protocol.EraseBelow) }

// Clear empties the screen.
func (s *Screen) Clear() {
	if s.Smart {
		s.Draw(nil)
		s.Send("\x1b[H\x1b[2J")
	}
}

func up(n int) string { return pick(n > 0, fmt.Sprintf("\x1b[%dA", n)) }

// Cover gives the whole screen to a pager, until the returned function is called.
func (s *Screen) Cover(mouse bool) (uncover func()) {
	s.Draw(nil)
	was := s.modes
	s.set(protocol.Modes{Reports: true, Mouse: mouse, Alt: true})
	return func() {
		s.Clear()
		s.Send(protocol.ShowCursor)
		s.set(was)
	}
}

// Fill draws a covered screen.
func (s *Screen) Fill(rows []render.Line) {
	var frame strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&frame, "\x1b[%dH\x1b[K%s", i+1, row)
	}
	s.Send(hideCursor + frame.String())
}

// Glyph is fancy, or on a plain screen its ASCII stand-in.
func (s *Screen) Glyph(fancy, ascii string) string {
	if s.Smart {
		return fancy
	}
	return ascii
}

// Unwritten reports whether anything printed waits for Draw.
func (s *Screen) Unwritten() bool { return len(s.pending) > 0 }
