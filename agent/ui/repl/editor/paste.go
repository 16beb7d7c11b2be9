package editor

import (
	"fmt"
	"strings"

	"nullray/sandbox/safetext"
)

// liner edits one line, so there these stand for a line break and a tab.
const (
	newlineMark = "↵"
	tabMark     = "⇥"
)

const (
	maxInline = 500  // bytes of a paste that are shown as they are
	maxHeld   = 4000 // bytes of a text that the editor or the history takes back
)

// Message is a finished draft.
type Message struct {
	// Typed has a label in place of each pasted block. Commands and @paths are
	// looked for here, so that a block can hold neither.
	Typed string
	Text  string
}

// Plain is a Message with no pasted block.
func Plain(text string) Message { return Message{text, text} }

type paste struct{ label, text string }

// Paste inserts a short line as it is, and anything else as a label.
func (e *Editor) Paste(text string) {
	e.Close()
	if single := strings.TrimSuffix(text, "\n"); len(single) <= maxInline && canHold(single) && !strings.Contains(single, "\n") {
		e.line.before += fold(single)
	} else {
		e.line.before += e.hold(text)
	}
}

func (e *Editor) hold(text string) (label string) {
	size := fmt.Sprintf("%d characters", len([]rune(text)))
	if lines := 1 + strings.Count(strings.TrimSuffix(text, "\n"), "\n"); lines > 1 {
		size = fmt.Sprintf("%d lines", lines)
	}
	label = fmt.Sprintf("[paste #%d, %s]", len(e.pastes)+1, size)
	e.pastes = append(e.pastes, paste{label, text})
	return label
}

func (e *Editor) expand(typed string) string {
	var pairs []string
	for _, p := range e.pastes {
		pairs = append(pairs, p.label, p.text)
	}
	return strings.NewReplacer(pairs...).Replace(typed)
}

// canHold reports whether liner can show text and give it back unchanged.
func canHold(text string) bool {
	return len(text) <= maxHeld && safetext.Escape(text) == text && !strings.ContainsAny(text, newlineMark+tabMark)
}

func fold(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\n", newlineMark), "\t", tabMark)
}

func unfold(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, newlineMark, "\n"), tabMark, "\t")
}
