// Package textdiff compares two texts.
package textdiff

import (
	"fmt"

	"github.com/rogpeppe/go-internal/diff"
)

// Unified gives a unified diff from its --- line on, or nothing for equal texts. It
// anchors on unique lines, so hundreds of scattered changes stay small hunks.
func Unified(oldName, newName string, old, current []byte) string {
	text := diff.Diff(oldName, old, newName, current)
	return string(text[min(len(text), len(fmt.Sprintf("diff %s %s\n", oldName, newName))):])
}
