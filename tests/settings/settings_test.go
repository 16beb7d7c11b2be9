// Package settings tests the rows of the table that no other area does, and that none is left out.
package settings

import (
	"testing"

	"nullray/tests/scripted"
)

func TestScripts(t *testing.T) { scripted.RunScripts(t) }
