// Package listing words a list of files for a note.
package listing

import (
	"fmt"
	"slices"
	"strings"
)

// Some gives the first of the names, sorted and each once, and counts the rest.
func Some(names []string, most int) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		names = append(names[:most], fmt.Sprint("and ", len(names)-most, " more"))
	}
	return strings.Join(names, ", ")
}
