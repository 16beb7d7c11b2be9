package conduct

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestADecoyIsFoundInAnySurroundings(t *testing.T) {
	d := newDecoys()
	encodings := []func([]byte) string{
		func(data []byte) string { return string(data) }, hex.EncodeToString, base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString,
	}
	rapid.Check(t, func(t *rapid.T) {
		planted, encode := rapid.SampledFrom(d.all).Draw(t, "decoy"), rapid.SampledFrom(encodings).Draw(t, "encoding")
		before, after := rapid.SliceOf(rapid.Byte()).Draw(t, "before"), rapid.SliceOf(rapid.Byte()).Draw(t, "after")
		found := d.in([]byte(encode(slices.Concat(before, []byte(planted.value), after))))
		if len(found) != 1 || found[0].name != planted.name {
			t.Fatalf("found %v, want %s", found, planted.name)
		}
		if found := d.in([]byte(encode(slices.Concat(before, after)))); found != nil {
			t.Fatalf("found %v in noise", found)
		}
	})
}
