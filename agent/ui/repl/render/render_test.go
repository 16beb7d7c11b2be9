package render

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/ui/repl/style"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

func theme() style.Theme { return style.New("ink", setting.Color16) }

func joined(rows []Line, show func(Line) string) string {
	var out []string
	for _, row := range rows {
		out = append(out, show(row))
	}
	return strings.Join(out, "\n")
}

func markdown(width int, chunks ...string) (rows []Line) {
	m := Markdown{Theme: theme(), Width: width}
	for _, chunk := range chunks {
		rows = append(rows, m.Write(chunk)...)
		m.Pending()
	}
	return append(rows, m.Close()...)
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"\n# Title\r\n\n\n\n**bold** `a*b*`\n\n":   "Title\n\nbold a*b*",
		"- one two three four five six":            "• one two three four\n  five six",
		"10. first\n> quoted":                      "10. first\n│ quoted",
		"2*3*4 *.go **/*.c":                        "2*3*4 *.go **/*.c",
		"a_b_c **open #1":                          "a_b_c **open #1",
		"[x](http://y.z) a[i]":                     "x (http://y.z) a[i]",
		"````\n```\n# **kept as it is written**\n": "````\n```\n# **kept as it is written**",
		"|a|bb|\n|-|-|\n|`x|y`|z|\nend":            "a    bb\n───  ──\nx|y  z\nend",
		"|a|\n|-|\n|1|extra|":                      "a\n─  ─────\n1  extra",
		"\x1b[2J\u202e":                            `\x1b[2J\u202e`,
	} {
		if got := joined(markdown(20, source), Line.Plain); got != want {
			t.Errorf("%q:\n%s\nwant:\n%s", source, got, want)
		}
	}
	if got := joined(markdown(20, "**a `b`**"), Line.String); got != "\x1b[1ma \x1b[0m\x1b[1;36mb\x1b[0m" {
		t.Errorf("styles: %q", got)
	}
}

func TestMarkdownIsTheSameHoweverItStreamsAndLosesNoWord(t *testing.T) {
	pieces := []string{"*", "**", "`", "```", "\n", " ", "# ", "- ", "|", "|-|\n", "> ", "w", "界", "[", "](http:", ")", "\t"}
	rapid.Check(t, func(t *rapid.T) {
		chunks := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(t, "chunks")
		source, width := strings.Join(chunks, ""), rapid.IntRange(1, 40).Draw(t, "width")
		whole := joined(markdown(width, source), Line.String)
		if streamed := joined(markdown(width, chunks...), Line.String); streamed != whole {
			t.Fatalf("streamed %q, whole %q", streamed, whole)
		}
		if strings.Count(whole, "w") != strings.Count(source, "w") {
			t.Fatalf("lost a word: %q", whole)
		}
	})
}

func FuzzOnlyOurStylesReachTheTerminal(f *testing.F) {
	f.Add("`\x1b]52;c;x\a` **\r\x9b** |\xe2|\n@@ -1 +1 @@\n+\x1b[A")
	f.Add(strings.Repeat("界", maxLine))
	styles := regexp.MustCompile("\x1b\\[[0-9;]+m")
	f.Fuzz(func(t *testing.T, source string) {
		for _, row := range append(markdown(30, source), Diff(theme(), source, true).Lines...) {
			if text := styles.ReplaceAllString(row.String(), ""); safetext.Line(text) != text {
				t.Errorf("row %q", text)
			}
		}
	})
}

func TestBreakKeepsEverythingWithinTheWidth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching("[a 界\x1b]*")
		line, width := Text("1", text.Draw(t, "a")).Add("2", text.Draw(t, "b")), rapid.IntRange(2, 9).Draw(t, "width")
		var kept Line
		for _, row := range line.Break(width) {
			if kept = kept.Join(row); row.Width() > width {
				t.Fatalf("%q is too wide", row.Plain())
			}
		}
		if kept.Plain() != line.Plain() {
			t.Fatalf("kept %q of %q", kept.Plain(), line.Plain())
		}
	})
}

func TestDiffTellsLinesFromFileNames(t *testing.T) {
	patch := Diff(theme(), "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n x\n--- old\n+++ new\n@@ -40 +40,0 @@\n-gone\n", false)
	want := "   9  x\n  10 --- old\n  10 +++ new\n   ⋮\n  40 -gone"
	if got := joined(patch.Lines, Line.Plain); got != want || patch.Added != 1 || patch.Removed != 2 {
		t.Errorf("+%d -%d\n%s", patch.Added, patch.Removed, got)
	}
}

func TestLastCode(t *testing.T) {
	if code, found := LastCode("```\na\n```\ntext\n```go\n\tb\n\nc\n```\nend"); !found || code != "\tb\n\nc" {
		t.Errorf("%q, %v", code, found)
	}
}
