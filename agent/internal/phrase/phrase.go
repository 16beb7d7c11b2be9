// Package phrase words the small things that many messages share.
package phrase

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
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

// List joins the first of many names.
func List(names []string, shown int) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", List(names[:shown], shown), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// DatedName is a new name that sorts by the time.
func DatedName() string {
	return time.Now().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// Table aligns lines whose columns are separated by tabs.
func Table(lines ...string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(columns, strings.Join(lines, "\n"))
	_ = columns.Flush()
	return text.String()
}
