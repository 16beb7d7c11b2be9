package textdiff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func texts() *rapid.Generator[string] {
	line := rapid.SampledFrom([]string{"a\n", "b\n", "c\r\n", "\n", "@@ -1 +1 @@\n", "+++ b\n", "\\\n", "\xff\n", "1\n", "2\n", "3\n", "end"})
	return rapid.Map(rapid.SliceOfN(line, 0, 30), func(lines []string) string { return strings.Join(lines, "") })
}

func checkOneSided(t interface{ Fatalf(string, ...any) }, base, changed string) {
	for _, sides := range [][2]string{{changed, base}, {base, changed}, {changed, changed}} {
		if merged, clean := Merge(base, sides[0], sides[1]); !clean || merged != changed {
			t.Fatalf("merging %q into %q gave %q", sides, base, merged)
		}
	}
}

func TestOneChangeComesThroughExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkOneSided(t, texts().Draw(t, "base"), texts().Draw(t, "changed")) })
}

func FuzzMerge(f *testing.F) {
	f.Add("a\nb\n", "a\nc")
	f.Fuzz(func(t *testing.T, base, changed string) { checkOneSided(t, base, changed) })
}

func TestNeitherSideIsDropped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var base []string
		for i := range 30 {
			base = append(base, fmt.Sprintln("line", i))
		}
		i, j := rapid.IntRange(0, 29).Draw(t, "i"), rapid.IntRange(0, 29).Draw(t, "j")
		ours, theirs, both := slices.Clone(base), slices.Clone(base), slices.Clone(base)
		ours[i], theirs[j], both[i], both[j] = "ours\n", "theirs\nmore\n", "ours\n", "theirs\nmore\n"
		merged, clean := Merge(strings.Join(base, ""), strings.Join(ours, ""), strings.Join(theirs, ""))
		apart := max(i-j, j-i) > 1
		if clean != apart || HasConflict(merged) == clean || clean && merged != strings.Join(both, "") ||
			!strings.Contains(merged, ours[i]) || !strings.Contains(merged, theirs[j]) {
			t.Fatalf("clean %v:\n%s", clean, merged)
		}
	})
}
