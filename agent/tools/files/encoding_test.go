package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/internal/textdiff"
	"nullray/agent/tools/files/charset"
	"nullray/agent/tools/files/patch"
)

// sample is a way to save a file. Its pieces include bytes that do not survive decoding.
type sample struct {
	declared, start string
	pieces          []string
	ascii           func(string) string
	text, encoded   string // something new, and its bytes; none if it must be refused
}

func samples() map[string]sample {
	same := func(text string) string { return text }
	little := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	big := func(text string) string { return "\x00" + strings.Join(strings.Split(text, ""), "\x00") }
	return map[string]sample{
		"Shift-JIS":         {"SJIS", "\x95\x5c", []string{"\x95\x5c", "\x87\x90", "\x81\xe0", "\xb1", "\xff"}, same, "ソ", "\x83\x5c"},
		"unnamed Shift-JIS": {"", "\x95\x5c", []string{"\x95\x5c", "\x87\x90", "\xb1"}, same, "ソ", ""},
		"cp1252":            {"cp1252", "\x80", []string{"\x80", "\x81", "\x8d", "\xe9"}, same, "€", "\x80"},
		"Latin-1":           {"latin1", "\xe9 ", []string{"\x80", "\xe9"}, same, "€", ""},
		"unnamed Latin-1":   {"", "\xe9 ", []string{"\xfc", "\xe9"}, same, "ñ", ""},
		"UTF-16":            {"", "\xff\xfe", []string{"\x3d\xd8\x00\xde", "\x0a\x4e", "\x00\xd8a\x00"}, little, "é", "\xe9\x00"},
		"UTF-16, no BOM":    {"UTF-16BE", "\x00a", []string{"\x4e\x0a", "\x0d\x0a"}, big, "é", "\x00\xe9"},
		"UTF-8 and strays":  {"", strings.Repeat("é ", 100), []string{"é", " \xe9 "}, same, "日", "日"},
		"UTF-8 with a BOM":  {"", byteOrderMark, []string{"é", "\xff"}, same, "日", "日"},
	}
}

func (s sample) opener(t *testing.T) func(content string) document {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ".gitattributes"), []byte("f working-tree-encoding="+s.declared), 0o600); err != nil {
		t.Fatal(err)
	}
	declared := &charset.Declarations{Open: os.Open}
	return func(content string) document {
		return newDocument([]byte(content), declared.Of(filepath.Join(dir, "f"), io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))))
	}
}

func TestWhatWasReadGoesBackAsItWas(t *testing.T) {
	for name, s := range samples() {
		t.Run(name, func(t *testing.T) {
			open := s.opener(t)
			filler := textOf(0, 8, append(s.pieces, s.ascii("a"), s.ascii(" "), s.ascii("\\"), s.ascii("\n"), s.ascii("\r\n"))...)
			rapid.Check(t, func(t *rapid.T) {
				parts := rapid.SliceOfN(filler, 3, 3).Draw(t, "parts")
				with := func(first, second string) string {
					return s.start + parts[0] + s.ascii(" ") + first + s.ascii(" ") + parts[1] + s.ascii(" ") + second + s.ascii(" ") + parts[2]
				}
				d := open(with(s.ascii("1"), s.ascii("2")))
				shown := string(d.text)
				check := func(got []byte, err error, want string) {
					if err != nil || string(got) != want {
						t.Fatalf("got %q, %v; want %q", got, err, want)
					}
				}
				got, err := d.rewrite(shown)
				check(got, err, string(d.content))

				changed := strings.NewReplacer("1", "3", "2", "45").Replace(shown)
				got, err = d.rewrite(changed)
				check(got, err, with(s.ascii("3"), s.ascii("45")))
				got, err = replacement{Old: shown, New: changed}.apply(d)
				check(got, err, with(s.ascii("3"), s.ascii("45")))

				got, err = replacement{Old: "2", New: s.text}.apply(d)
				if s.encoded != "" {
					check(got, err, with(s.ascii("1"), s.encoded))
				} else if err == nil || !strings.Contains(err.Error(), "working-tree-encoding") {
					t.Fatalf("got %q, %v; want a refusal with the way out", got, err)
				}
			})
		})
	}
}

func TestARewriteReadsAsItsText(t *testing.T) {
	s := samples()["Shift-JIS"]
	open := s.opener(t)
	rapid.Check(t, func(t *rapid.T) {
		d := open(s.start + textOf(0, 20, "\x95\x5c", "\x87\x90", "a", "b", " ", "\n", "\r\n").Draw(t, "old"))
		text := textOf(0, 20, "表", "衣", "≒", "\\", "a", "b", " ", "\n").Draw(t, "new")
		got, err := d.rewrite(text)
		if shown := newDocument(got, d.charset).text; err != nil || string(shown) != text {
			t.Fatalf("got %q, %v", shown, err)
		}
	})
}

func TestTheBoundedDiffIsThePlainOneForOneChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i := range rapid.IntRange(1, 20).Draw(t, "lines") {
			lines = append(lines, fmt.Sprintf("@@ line %d\n", i))
		}
		before := strings.Join(lines, "")
		lines[rapid.IntRange(0, len(lines)-1).Draw(t, "at")] = rapid.SampledFrom([]string{"", "x\n", "x\ny\n", "@@ "}).Draw(t, "new")
		after := []byte(strings.Join(lines, ""))
		if got, want := boundedDiff("a", "b", []byte(before), after), textdiff.Unified("a", "b", []byte(before), after); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestEditsTakeASmallMultipleOfTheFile(t *testing.T) {
	whole := "b\n"
	for name, e := range map[string]edit{
		"replace_all": {Replace: &replacement{"a", "b", true}},
		"ambiguous":   {Replace: &replacement{"a", "b", false}},
		"near miss":   {Replace: &replacement{"a \na", "b", false}},
		"write":       {Content: &whole},
		"patch":       {Hunks: []patch.Hunk{{Lines: []string{"-a", "+b"}}}},
	} {
		for _, line := range []string{"a\n", "a\r\n", "a\n\xe9\r\n"} {
			content := bytes.Repeat([]byte(line), 2<<20/len(line))
			d := draft{before: content, after: content}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if edited, err := d.edited(e); err == nil {
				d.after = edited
				d.describe()
			}
			runtime.ReadMemStats(&after)
			if times := int(after.TotalAlloc-before.TotalAlloc) / len(content); times > 10 {
				t.Errorf("%s in lines of %q allocates %d times the file", name, line, times)
			}
		}
	}
}
