package repl

import (
	"slices"
	"strings"
	"testing"
)

func TestMentions(t *testing.T) {
	got := mentions("see @a.go\n(@b/) me@example.com @\"c d.txt\" @ @a.go @\"open")
	if want := []string{"a.go", "b/)", "c d.txt", `"open`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzMentionsComeFromTheText(f *testing.F) {
	f.Add(`@"" @"a b"c  @é `)
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range mentions(text) {
			if path == "" || !strings.Contains(text, "@"+path) && !strings.Contains(text, `@"`+path) {
				t.Errorf("found %q", path)
			}
		}
	})
}
