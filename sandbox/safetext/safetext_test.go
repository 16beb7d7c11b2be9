package safetext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain\tü\n": "plain\tü\n", "\x1b[2J": `\x1b[2J`, "a\r\nb\rc": "a\nb\\x0dc", "\u009b\u202e": `\u009b\u202e`, "\xff\x7f": `\xff\x7f`, "\uFFFD": "\uFFFD",
	} {
		if got := Escape(text); got != want {
			t.Errorf("%q: %q", text, got)
		}
	}
	if got := Line("a\nb\t\x1b"); got != `a\nb\t\x1b` {
		t.Error(got)
	}
}

func FuzzNothingUnsafeIsLeft(f *testing.F) {
	f.Add("a\r\n\u202eü\xe2\x80\x1b\r")
	f.Add("\xf0\x9f\x98\x80\xc2\x9b")
	f.Fuzz(func(t *testing.T, text string) {
		if shown := Escape(text); !utf8.ValidString(shown) || strings.ContainsFunc(shown, isUnsafe) {
			t.Errorf("%q", shown)
		}
	})
}
