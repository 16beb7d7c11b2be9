package agent

import "strings"

// BlockedMark starts the line on which a model that works alone says what it needs from the user.
const BlockedMark = "BLOCKED:"

// Blocked reports whether the reply has such a line.
func (o Outcome) Blocked() bool {
	for line := range strings.Lines(o.Text) {
		if strings.HasPrefix(strings.TrimLeft(line, "*_#> "), BlockedMark) {
			return true
		}
	}
	return false
}
