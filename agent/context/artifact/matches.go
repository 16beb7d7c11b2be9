package artifact

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// fileOf gives the file of a line as grep prints it, path:12:text or dir/name.c:text, and else nil.
func fileOf(line []byte) []byte {
	path, rest, found := bytes.Cut(line, []byte(":"))
	if !found || len(path) == 0 || path[0] == ' ' || path[0] == '\t' {
		return nil
	}
	afterNumber := bytes.TrimLeft(rest, "0123456789")
	isNumbered := len(afterNumber) < len(rest) && bytes.HasPrefix(afterNumber, []byte(":"))
	endsInDigit := '0' <= path[len(path)-1] && path[len(path)-1] <= '9' // as in a time of day
	if isNumbered && !endsInDigit || bytes.ContainsAny(path, "./") && !bytes.ContainsAny(path, " \t") && !bytes.HasPrefix(rest, []byte(":")) {
		return path
	}
	return nil
}

// isSearch holds if many of the lines are matches. The rest may be their context.
func (s *survey) isSearch() bool {
	total := 0
	for _, count := range s.matches {
		total += count
	}
	return total > 0 && (total > s.lines*3/4 || total > s.lines/10 && slices.ContainsFunc(s.head, func(l shownLine) bool { return l.text == "--" }))
}

// matchesLeftOut says, in the room that is left, how many lines of each file are not shown.
func (d digest) matchesLeftOut(matches map[string]int) string {
	for _, line := range d.shown {
		matches[line.file]--
	}
	maps.DeleteFunc(matches, func(_ string, count int) bool { return count <= 0 })
	if len(matches) == 0 {
		return ""
	}
	var entries []string
	room := d.room
	for _, file := range slices.Sorted(maps.Keys(matches)) {
		entry := fmt.Sprintf("%s %d", file, matches[file])
		room -= len(entry) + len(", ")
		if room < 0 {
			entries = append(entries, fmt.Sprintf("and %d more files", len(matches)-len(entries)))
			break
		}
		entries = append(entries, entry)
	}
	return "[lines left out, by file: " + strings.Join(entries, ", ") + "]\n"
}
