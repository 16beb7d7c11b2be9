package skills

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestQuotedWordsComeBackAndAreNeverExpanded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`(a|é| |'|\$2|\$ARGUMENTS){0,5}`), 1, 12).Draw(t, "words")
		args := `"` + strings.Join(words, `" "`) + `"`
		if got := SplitWords(args); !slices.Equal(got, words) || expand("<$1>", args) != "<"+words[0]+">" {
			t.Fatalf("%q, %q", got, expand("<$1>", args))
		}
	})
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{"---\nName: a\ndescription: |\n  b\n  c\nx: [\n---\nbody", "---", "---\nname: [a]\n---", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := parseDocument("file", text)
		if err != nil && !strings.HasPrefix(err.Error(), "file: ") || err == nil && strings.Contains(d.Name+d.Description+d.hint, "\n") {
			t.Errorf("%#v: %v", d, err)
		}
	})
}
