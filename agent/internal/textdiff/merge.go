package textdiff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The lines that open and close a conflict in what Merge gives.
const (
	OursMarker   = "<<<<<<< your work"
	TheirsMarker = ">>>>>>> the other work"
)

// edit replaces the lines from start to end of the base.
type edit struct {
	start, end int
	lines      []string
	theirs     bool
}

// Merge joins two texts that descend from base. Where they change the same lines,
// or neighbouring ones, in different ways, both sides stand between markers.
func Merge(base, ours, theirs string) (merged string, clean bool) {
	lines := slices.Collect(strings.Lines(base))
	edits := append(editsTo(base, ours, false), editsTo(base, theirs, true)...)
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done, clean := 0, true
	for len(edits) > 0 {
		start, end, n := edits[0].start, edits[0].end, 1
		for ; n < len(edits) && edits[n].start <= end; n++ {
			end = max(end, edits[n].end)
		}
		old, mine, other := strings.Join(lines[start:end], ""), side(lines, start, end, edits[:n], false), side(lines, start, end, edits[:n], true)
		out.WriteString(strings.Join(lines[done:start], ""))
		switch {
		case mine == old:
			out.WriteString(other)
		case other == old || other == mine:
			out.WriteString(mine)
		default:
			clean = false
			fmt.Fprintf(&out, "%s\n%s||||||| before both\n%s=======\n%s%s\n", OursMarker, ended(mine), ended(old), ended(other), TheirsMarker)
		}
		done, edits = end, edits[n:]
	}
	return out.String() + strings.Join(lines[done:], ""), clean
}

// HasConflict reports whether a marker of Merge's is still in the text.
func HasConflict(text string) bool {
	return strings.Contains("\n"+text, "\n"+OursMarker) || strings.Contains(text, "\n"+TheirsMarker)
}

// side is a stretch of the base as one side has it.
func side(base []string, start, end int, edits []edit, theirs bool) string {
	var lines []string
	for _, e := range edits {
		if e.theirs == theirs {
			lines, start = append(append(lines, base[start:e.start]...), e.lines...), e.end
		}
	}
	return strings.Join(append(lines, base[start:end]...), "")
}

func ended(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n"
}

// editsTo reads them off the unified diff, which is all that the library gives.
func editsTo(base, changed string, theirs bool) (edits []edit) {
	lines := slices.Collect(strings.Lines(changed))
	_, hunks, _ := strings.Cut(Unified("a", "b", []byte(base), []byte(changed)), "+++ b\n")
	var old, current int
	var open bool
	for line := range strings.Lines(hunks) {
		if (line[0] == '-' || line[0] == '+') && !open {
			edits, open = append(edits, edit{start: old, end: old, theirs: theirs}), true
		}
		switch line[0] {
		case '@':
			var first int
			_, _ = fmt.Sscanf(line, "@@ -%d", &first)
			skipped := max(first-1, 0) - old
			old, current, open = old+skipped, current+skipped, false
		case ' ':
			old, current, open = old+1, current+1, false
		case '-':
			old++
			edits[len(edits)-1].end = old
		case '+':
			edits[len(edits)-1].lines = append(edits[len(edits)-1].lines, lines[current])
			current++
		}
	}
	return edits
}
