package tabs

import (
	"slices"
	"testing"
)

func FuzzALayoutSurvivesItsFile(f *testing.F) {
	f.Add("1\napples\npears\n")
	f.Add(" 9 \n# mine\na\na\n")
	f.Add("-1\na")
	f.Fuzz(func(t *testing.T, text string) {
		l, err := parseLayout("open_tabs", text)
		if err != nil || len(l.names) == 0 {
			return
		}
		again, err := parseLayout("open_tabs", l.String())
		if err != nil || !slices.Equal(again.names, l.names) || again.names[again.active] != l.names[l.active] {
			t.Errorf("%v became %v, %v", l, again, err)
		}
	})
}

func TestClosingAnotherTabKeepsTheActiveOne(t *testing.T) {
	for closed, want := range []string{"b", "a", "b"} {
		if l := (layout{1, []string{"a", "b", "c"}}).close(closed); l.names[l.active] != want {
			t.Errorf("closing %d left %v", closed, l)
		}
	}
}
