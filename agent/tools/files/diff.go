package files

import (
	"bytes"
	"fmt"
	"strings"

	"nullray/agent/internal/textdiff"
)

// A diff takes some hundred bytes a line, so only this much from the first change to the last is compared.
const (
	maxDiffLines = 100_000
	maxDiffBytes = 4 << 20
	diffContext  = 3
)

// boundedDiff is a unified diff, or nothing if the changes lie too far apart for one.
func boundedDiff(from, to string, before, after []byte) string {
	start := commonPrefix(before, after)
	tail := commonSuffix(before[start:], after[start:])
	start = bytes.LastIndexByte(before[:start], '\n') + 1
	for range diffContext {
		start = bytes.LastIndexByte(before[:max(0, start-1)], '\n') + 1
	}
	for range diffContext + 1 {
		_, rest, _ := bytes.Cut(before[len(before)-tail:], []byte("\n"))
		tail = len(rest)
	}
	skipped := lineAt(before, start) - 1
	before, after = before[start:len(before)-tail], after[start:len(after)-tail]
	if max(len(before), len(after)) > maxDiffBytes || max(lineAt(before, len(before)), lineAt(after, len(after))) > maxDiffLines {
		return ""
	}
	var diff strings.Builder
	for line := range strings.Lines(textdiff.Unified(from, to, before, after)) {
		diff.WriteString(renumber(line, skipped))
	}
	return diff.String()
}

// renumber moves a hunk's head down by so many lines, and leaves any other line alone.
func renumber(line string, by int) string {
	const head = "@@ -%d,%d +%d,%d @@\n"
	if !strings.HasPrefix(line, "@@") {
		return line
	}
	var oldStart, oldLines, newStart, newLines int
	if _, err := fmt.Sscanf(line, head, &oldStart, &oldLines, &newStart, &newLines); err != nil {
		return line
	}
	return fmt.Sprintf(head, oldStart+by, oldLines, newStart+by, newLines)
}
