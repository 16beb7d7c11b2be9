package terms

import (
	"slices"
	"testing"
)

func TestSpellingsOfOneNameAgree(t *testing.T) {
	want := slices.Collect(Of("parse http header"))
	for _, text := range []string{"parseHTTPHeader", "PARSE_HTTP_HEADERS", "Parsing http-headers!", "ParseHttpHeader()"} {
		if got := slices.Collect(Of(text)); len(got) != 3 || !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func FuzzNoWordIsEmpty(f *testing.F) {
	f.Add("ÉcoleÉTÉx 中文a\xffB")
	f.Fuzz(func(t *testing.T, text string) {
		if slices.Contains(slices.Collect(Of(text)), "") {
			t.Fatal("an empty word")
		}
	})
}
