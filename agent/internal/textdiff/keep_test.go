package textdiff

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Every other line is left alone, so no two edits join.
func TestKeepWorkDropsTheRevertsAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var earlier, worked, changed, want strings.Builder
		overwritten := false
		for i, fate := range rapid.SliceOfN(rapid.IntRange(0, 4), 1, 12).Draw(t, "fates") {
			versions := [...][4]string{
				{"old", "old", "theirs", "theirs"}, {"old", "mine", "mine", "mine"}, {"old", "mine", "old", "mine"},
				{"", "mine", "", "mine"}, {"old", "mine", "theirs", "theirs"},
			}[fate]
			for at, text := range [...]*strings.Builder{&earlier, &worked, &changed, &want} {
				if versions[at] != "" {
					fmt.Fprintln(text, versions[at], i)
				}
				fmt.Fprintln(text, "same", i)
			}
			overwritten = overwritten || fate == 4
		}
		kept := KeepWork(earlier.String(), worked.String(), changed.String())
		if kept != want.String() || OverwritesWork(earlier.String(), worked.String(), kept) != overwritten {
			t.Fatalf("got:\n%swant:\n%soverwritten: %v", kept, want.String(), overwritten)
		}
	})
}
