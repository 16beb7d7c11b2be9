package editor

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"nullray/agent/ui/repl/keys"
)

// line is the text on each side of the cursor.
type line struct{ before, after string }

func (l line) String() string { return l.before + l.after }

// edit is what stands in for liner while a turn writes to the screen.
func (l line) edit(action keys.Action) line {
	_, last := utf8.DecodeLastRuneInString(l.before)
	_, first := utf8.DecodeRuneInString(l.after)
	inWord := func(r rune) bool { return !unicode.IsSpace(r) }
	wordStart := len(strings.TrimRightFunc(strings.TrimRight(l.before, " "), inWord))
	wordEnd := len(l.after) - len(strings.TrimLeftFunc(strings.TrimLeft(l.after, " "), inWord))
	at := func(cursor int) line { return line{l.String()[:cursor], l.String()[cursor:]} }
	switch action {
	case keys.Left:
		return at(len(l.before) - last)
	case keys.Right:
		return at(len(l.before) + first)
	case keys.WordLeft:
		return at(wordStart)
	case keys.WordRight:
		return at(len(l.before) + wordEnd)
	case keys.LineStart:
		return line{after: l.String()}
	case keys.LineEnd:
		return line{before: l.String()}
	case keys.Backspace:
		l.before = l.before[:len(l.before)-last]
	case keys.Delete:
		l.after = l.after[first:]
	case keys.KillWordLeft:
		l.before = l.before[:wordStart]
	case keys.KillWordRight:
		l.after = l.after[wordEnd:]
	case keys.KillToStart:
		l.before = ""
	case keys.KillToEnd:
		l.after = ""
	}
	return l
}
