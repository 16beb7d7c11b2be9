package textdiff

import (
	"slices"
	"strings"
)

// KeepWork takes a text in which someone has worked since it was earlier, and another's
// changed version of it. It gives that version without the edits that only take the work back.
func KeepWork(earlier, worked, changed string) string {
	work := editsTo(worked, earlier, true)
	edits := slices.DeleteFunc(editsTo(worked, changed, false), func(e edit) bool { return slices.ContainsFunc(work, e.equals) })
	lines := slices.Collect(strings.Lines(worked))
	return side(lines, 0, len(lines), edits, false)
}

// OverwritesWork reports whether changed lacks a line that worked has gained since earlier.
func OverwritesWork(earlier, worked, changed string) bool {
	work := editsTo(worked, earlier, true)
	return slices.ContainsFunc(editsTo(worked, changed, false), func(e edit) bool { return slices.ContainsFunc(work, e.overlaps) })
}

func (e edit) equals(other edit) bool {
	return e.start == other.start && e.end == other.end && slices.Equal(e.lines, other.lines)
}

func (e edit) overlaps(other edit) bool { return max(e.start, other.start) < min(e.end, other.end) }
