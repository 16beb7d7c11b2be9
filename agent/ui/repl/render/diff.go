package render

import (
	"fmt"
	"strings"

	"nullray/agent/ui/repl/style"
)

// Patch is a unified diff, laid out.
type Patch struct {
	Lines          []Line
	Added, Removed int
}

// Diff colours a unified diff and numbers its lines. Without names, the lines
// that name the file are left out.
func Diff(theme style.Theme, unified string, names bool) (patch Patch) {
	var old, current hunkSide
	for text := range strings.Lines(unified) {
		text = trimBreak(text)
		add := func(number int, s style.Style) {
			patch.Lines = append(patch.Lines, Text(theme.Dim, fmt.Sprintf("%4d ", number)).Add(s, text))
		}
		switch inHunk := old.left > 0 || current.left > 0; {
		case strings.HasPrefix(text, `\`):
			patch.Lines = append(patch.Lines, Text(theme.Dim, "     "+text))
		case inHunk && strings.HasPrefix(text, "+"):
			add(current.take(), theme.Good)
			patch.Added++
		case inHunk && strings.HasPrefix(text, "-"):
			add(old.take(), theme.Bad)
			patch.Removed++
		case inHunk:
			old.take()
			add(current.take(), "")
		case strings.HasPrefix(text, "@@ -"):
			before, after, _ := strings.Cut(text[len("@@ -"):], " +")
			if !names && len(patch.Lines) > 0 || names && old.number+current.number > 0 {
				patch.Lines = append(patch.Lines, Text(theme.Dim, "   ⋮"))
			}
			old, current = parseSide(before), parseSide(after)
		case names || !isFileHeader(text):
			old, current = hunkSide{}, hunkSide{}
			patch.Lines = append(patch.Lines, Text(theme.Bold, text))
		}
	}
	return patch
}

// IsDiff reports whether text holds a unified diff.
func IsDiff(text string) bool {
	return strings.Contains(text, "\n+++ ") && strings.Contains(text, "\n@@ -")
}

func isFileHeader(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	return word == "---" || word == "+++" || word == "diff" || word == "index"
}

// hunkSide follows the old or the new file through a hunk. Counting is the only
// way to tell a removed "-- x" from a file's name.
type hunkSide struct{ number, left int }

func parseSide(text string) hunkSide {
	side := hunkSide{left: 1}
	_, _ = fmt.Sscanf(text, "%d,%d", &side.number, &side.left) // the count is optional
	return side
}

func (s *hunkSide) take() int {
	s.number, s.left = s.number+1, s.left-1
	return s.number - 1
}
