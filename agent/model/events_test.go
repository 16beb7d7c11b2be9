package model

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestEventsSurviveAnyLineEndingAndAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "ending")
		want := rapid.SliceOf(rapid.SampledFrom([]string{"a", "a: b", "a\nb", "é"})).Draw(t, "events")
		var stream strings.Builder
		for _, text := range want {
			stream.WriteString(rapid.SampledFrom([]string{"", "\n", ": comment\n", "id: 1\n", "event: ping\ndata: x\n\n"}).Draw(t, "noise"))
			stream.WriteString("data: " + strings.ReplaceAll(text, "\n", "\ndata:") + "\n\n")
		}
		var got []string
		for text, err := range events(iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(stream.String(), "\n", ending)))) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, text)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
