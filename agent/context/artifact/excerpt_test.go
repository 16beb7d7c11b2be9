package artifact

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAnExcerptIsSmallAndHasTheEnd(f *testing.F) {
	f.Add("one\r\ntwo", 1)
	f.Add("error: é\n\n", 900)
	f.Add("ü", 90_000)
	f.Add("\n", 5000)
	f.Fuzz(func(t *testing.T, piece string, count int) {
		const size = 3000
		text := strings.Repeat(piece, min(max(0, count), 200_000/max(1, len(piece))))
		var joined strings.Builder
		for _, line := range lines(strings.NewReader(text)) {
			joined.Write(line)
		}
		bare := strings.NewReplacer("\n", "", "\r", "")
		if bare.Replace(joined.String()) != bare.Replace(text) {
			t.Fatal("the lines do not add up to the text")
		}
		d := digestOf(strings.NewReader(text), size)
		excerpt := d.describe("abcdef", 0)
		if _, hasEnd := d.shown[d.lines]; !hasEnd && text != "" || utf8.RuneCountInString(excerpt) > 2*size || Named(excerpt) != "abcdef" {
			t.Fatalf("of %d lines it shows:\n%s", d.lines, excerpt)
		}
	})
}

func TestErrorLines(t *testing.T) {
	for line, want := range map[string]bool{
		"--- FAIL: TestAdd": true, "ValueError: bad": true, "error[E0308]: types": true, "thread 'main' panicked at": true,
		"not ok 3 - adds": true, "FAILED tests/a.py::b": true, "the build failed.": true,
		"--- PASS: TestErrorText": false, "ok  pkg/error/text": false, "test result: ok. 5 passed; 0 failed;": false, "cc -c error.c": false,
	} {
		if isError(appendLower(nil, []byte(line))) != want {
			t.Errorf("%q: want %v", line, want)
		}
	}
}
