// Package phrase words the small things that many messages share.
package phrase

import (
	"fmt"
	"strings"
)

// Count is "1 line" or "2 lines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// WithNote puts a note, if there is one, in brackets on a line after the text.
func WithNote(text, note string) string {
	if note == "" {
		return text
	}
	return strings.TrimPrefix(strings.TrimRight(text, "\n")+"\n["+note+"]", "\n")
}
