package editor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/peterh/liner"
	"pgregory.net/rapid"

	"nullray/agent/ui/repl/keys"
)

func TestWhatIsPastedIsWhatIsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.SampledFrom([]string{"a", "\t", "\nb", newlineMark, "\x1b", "@x", "界"})
		var e Editor
		var want strings.Builder
		for _, pieces := range rapid.SliceOf(rapid.SliceOf(piece)).Draw(t, "pastes") {
			e.Paste(strings.Join(pieces, ""))
			e.Type(".")
			want.WriteString(strings.Join(pieces, "") + ".")
		}
		if got := e.Take(); got.Text != want.String() || strings.Contains(got.Typed, "\x1b") || !e.Empty() {
			t.Fatalf("got %q, want %q", got, want.String())
		}
	})
}

func TestEditingReachesEarlierLines(t *testing.T) {
	var e Editor
	e.Type(`one\`)
	if !e.Continue() {
		t.Fatal("a backslash did not continue the line")
	}
	e.Edit(keys.Backspace)
	e.Type("!")
	e.Newline()
	e.Type("three")
	e.Edit(keys.HistoryPrev)
	e.Type(" two")
	e.Restore("zero")
	if got := e.Take().Text; got != "zero\none! two\nthree" {
		t.Errorf("got %q", got)
	}
}

func TestHistoryOfVersion1Opens(t *testing.T) {
	h, err := OpenHistory("testdata/history-v1.jsonl")
	if err != nil || !slices.Equal(h.entries, []string{"fix the test", "two↵lines"}) {
		t.Errorf("%q, %v", h.entries, err)
	}
}

func TestHistoryFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(strings.Repeat(`{"v":1,"text":"old"}`+"\n", 3*liner.HistoryLimit) + "{torn\n")
	h, _ := OpenHistory(path)
	for _, text := range []string{"new", " private"} {
		if err := h.Add(Plain(text)); err != nil {
			t.Fatal(err)
		}
	}
	data, _ := os.ReadFile(path)
	if lines := strings.Count(string(data), "\n"); lines != liner.HistoryLimit+1 || !strings.HasSuffix(string(data), `"new"}`+"\n") {
		t.Errorf("%d lines, ending %q", lines, data[len(data)-40:])
	}

	write(`{"v":2}` + "\n")
	h, err := OpenHistory(path)
	if err == nil || !strings.Contains(err.Error(), "newer") || h.Add(Plain("x")) != nil {
		t.Fatal(err)
	}
	if data, _ := os.ReadFile(path); string(data) != `{"v":2}`+"\n" {
		t.Errorf("a newer file became %q", data)
	}
}
