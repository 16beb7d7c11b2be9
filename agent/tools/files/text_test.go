package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"nullray/agent/tools/files/charset"
)

func textOf(least, most int, pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), least, most), func(parts []string) string { return strings.Join(parts, "") })
}

func undeclared(content string) document { return newDocument([]byte(content), charset.Charset{}) }

func crlf(text string) string { return string(toCRLF([]byte(text))) }

func TestAnEditChangesOnlyItsOwnBytes(t *testing.T) {
	around := textOf(0, 8, "a", "\n", "\r\n", "\xe9", "é", "\r", byteOrderMark)
	rapid.Check(t, func(t *rapid.T) {
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		before, after = before+" ", ending+after
		got, err := replacement{Old: "X\nY", New: "1\r\n2\n3"}.apply(undeclared(before + "X" + ending + "Y" + after))
		if want := before + "1" + ending + "2" + ending + "3" + after; err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestReplacementsAgreeWithStringsAcrossLineEndings(t *testing.T) {
	text := textOf(1, 12, "a", "b", "\n")
	rapid.Check(t, func(t *rapid.T) {
		content := "\n" + text.Draw(t, "content")
		r := replacement{textOf(1, 3, "a", "b", "\n").Draw(t, "old"), text.Draw(t, "new") + "c", rapid.Bool().Draw(t, "all")}
		first, last := strings.Index(content, r.Old), strings.LastIndex(content, r.Old)
		got, err := r.apply(undeclared(crlf(content)))
		if refused := first < 0 || !r.All && first != last; refused != (err != nil) {
			t.Fatalf("got %q, %v", got, err)
		}
		if want := crlf(strings.ReplaceAll(content, r.Old, r.New)); err == nil && string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestGrepAgreesWithRegexpOnEachLine(t *testing.T) {
	pattern := textOf(1, 5, "a", "ab", "K", "é", "s", "|", "(a|Bc)", "b?", "c*", "(ab)+", "^", "$", ".", `\b`, "[ab]", "(?i:b)", "a{2}", `\n`, `\x{fffd}`)
	rapid.Check(t, func(t *rapid.T) {
		source, ignoreCase := pattern.Draw(t, "pattern"), rapid.Bool().Draw(t, "ignore case")
		text := textOf(0, 30, "a", "ab", "AB", "Bc", "k", "\u212a", "\u017f", "é", "É", " ", "\n", "\n", "\r\n", "@[").Draw(t, "text")
		m, err := newMatcher(source, ignoreCase)
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for i, line := range slices.Collect(strings.Lines(text)) {
			if line = strings.TrimRight(line, "\r\n"); m.pattern.MatchString(line) {
				want = append(want, fmt.Sprintf("f:%d:%s", i+1, line))
			}
		}
		whole := grepFile(m, strings.NewReader(text), int64(len(text)))
		inPieces := grepFile(m, iotest.OneByteReader(strings.NewReader(text)), decodedSize)
		if !slices.Equal(whole, want) || !slices.Equal(inPieces, want) {
			t.Fatalf("got %q and %q, want %q", whole, inPieces, want)
		}
	})
}

func grepFile(m *matcher, file io.Reader, size int64) (lines []string) {
	found, _ := (&grep{matcher: m, grepRequest: grepRequest{Mode: contentMode}}).searchFile(context.Background(), file, size)
	for _, hit := range found.first {
		lines = append(lines, fmt.Sprintf("f:%d:%s", hit.number, hit.text))
	}
	return lines
}

func TestGrepShowsTheMatchOfAVeryLongLine(t *testing.T) {
	m, _ := newMatcher("needle", false)
	text := "first\n" + strings.Repeat("x", 1<<20) + "needle" + strings.Repeat("y", 1000)
	got := grepFile(m, strings.NewReader(text), decodedSize)
	if len(got) != 1 || !regexp.MustCompile(`^f:2:\[...\]x{75}needley{219}\[`).MatchString(got[0]) {
		t.Errorf("got %.400q", got)
	}
}

func FuzzReplacement(f *testing.F) {
	f.Add([]byte("a\r\n b\xe9\n"), "a\nb", "é")
	f.Fuzz(func(t *testing.T, content []byte, old, text string) {
		kept := bytes.Clone(content)
		if _, _ = (replacement{Old: old, New: text}).apply(newDocument(content, charset.Charset{})); !bytes.Equal(content, kept) {
			t.Error("the original was written over")
		}
	})
}
