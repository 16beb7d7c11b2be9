package source

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOnePassFindsWhatASearchForEachSignDoes(t *testing.T) {
	pieces := []string{"struct ", "ex", "\x00", "\n", "e", "("}
	for _, group := range signs {
		for word := range strings.FieldsSeq(group.words) {
			pieces = append(pieces, word, strings.ToUpper(word), word[1:], word[:len(word)-1])
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text, want := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), ""), 0
		for _, group := range signs {
			for word := range strings.FieldsSeq(group.words) {
				if strings.Contains(strings.ToLower(text), word) {
					want += group.weight
				}
			}
		}
		if got := textScore([]byte(text)); got != min(want, 40) {
			t.Fatalf("%q scores %d, want %d", text, got, want)
		}
	})
}
