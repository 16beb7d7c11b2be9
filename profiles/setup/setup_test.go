package setup

import (
	"slices"
	"strings"
	"testing"
)

func TestImports(t *testing.T) {
	text := "@a.md and (@b/c.md), @~/d.md#part.\nme@mail.example `@e.md` **@f.md**\n~~~\n@g.md\n```\n~~~\n- @h\\ i.md @"
	if got, want := imports(text), []string{"a.md", "b/c.md", "~/d.md", "f.md", "h i.md"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Every name is a file that imports more, as in a hostile project.
func FuzzImportsAreBounded(f *testing.F) {
	f.Add("@a/x.md @b/x.md @../x.md @/x.md @~/x.md")
	f.Fuzz(func(t *testing.T, text string) {
		reads := 0
		c := Collection{Import: func(string, string) (string, error) { reads++; return text, nil }}
		c.Add("/project/AGENTS.md", text)
		if reads > maxImports || c.size > maxTotal+4*MaxDocument {
			t.Errorf("%d reads, %d bytes", reads, c.size)
		}
	})
}

func FuzzAnErrorQuotesNoKey(f *testing.F) {
	f.Add(`{"permissions": {"deny": ["Read"]}, "env": `, "}")
	f.Add(`{"permissions": {"deny": [{"a": "`, `"}]}}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		if _, err := denyRules("f", before+"sk-key"+after); err != nil && strings.Contains(err.Error(), "sk-key") {
			t.Error(err)
		}
	})
}
