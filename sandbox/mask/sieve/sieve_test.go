package sieve

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/sandbox/mask"
)

func TestASecretIsMaskedWhereverItLies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var masks mask.Set
		secrets := rapid.SliceOfN(rapid.StringMatching(`[a-z/+]{5,70}`), 1, 3).Draw(t, "secrets")
		for _, secret := range secrets {
			masks = masks.With(secret, "[KEY]")
		}
		spelling := rapid.SampledFrom(spellingsOf(masks)).Draw(t, "spelling")
		after := strings.Repeat(".", rapid.IntRange(0, 10).Draw(t, "after"))
		for before := range 80 {
			text := strings.Repeat(".", before) + string(spelling) + after
			cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
			pieces := func() io.Reader { return io.MultiReader(strings.NewReader(text[:cut]), strings.NewReader(text[cut:])) }
			want, _ := io.ReadAll(masks.Reader(pieces()))
			got, err := io.ReadAll(Reader(masks, pieces()))
			if err != nil || string(got) != string(want) || !strings.Contains(string(got), "[KEY]") {
				t.Fatalf("%q gave %q, %v; want %q", text, got, err, want)
			}
		}
	})
}
