package patch

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func update(text, body string, exact bool) (string, error) {
	files, err := Parse("*** Begin Patch\n*** Update File: f\n" + body + "\n*** End Patch\n")
	if err != nil {
		return "", err
	}
	patched, err := Apply([]byte(text), files[0].Hunks, exact)
	return string(patched), err
}

func TestUpdates(t *testing.T) {
	for name, c := range map[string]struct{ text, body, want string }{
		"the first of two places":   {"a\nb\na\nb\n", "@@\n a\n-b\n+c", "a\nc\na\nb\n"},
		"no @@ before the first":    {"a\nb\n", "-a\n+c", "c\nb\n"},
		"an anchor":                 {"f\nx\ng\nx\n", "@@ g\n-x\n+y", "f\nx\ng\ny\n"},
		"two anchors":               {"A\n f\nx\nB\n f\nx\n", "@@ B\n@@ f\n-x\n+y", "A\n f\nx\nB\n f\ny\n"},
		"each after the last":       {"x\nx\n", "@@\n-x\n+1\n@@\n-x\n+2", "1\n2\n"},
		"the end of the file":       {"x\nx\n", "@@\n-x\n+y\n*** End of File", "x\ny\n"},
		"only additions go last":    {"a\nb\n", "@@\n+z\n@@\n-a\n+c", "c\nb\nz\n"},
		"an empty file":             {"", "@@\n+a", "a\n"},
		"a bare blank line":         {"a\n\nb\n", "@@\n a\n\n-b\n+c", "a\n\nc\n"},
		"a blank line after a hunk": {"a\nb\n", "@@\n-a\n+c\n\n@@\n-b\n+d\n", "c\nd\n"},
		"an exact match first":      {"  a\na\n", "@@\n-a\n+b", "  a\nb\n"},
		"context keeps its bytes":   {"\ta \u2013 \u201cb\u201d \nc\n", "@@\n a - \"b\"\n-c\n+d", "\ta \u2013 \u201cb\u201d \nd\n"},
		"no final newline":          {"a\nb", "@@\n-b\n+c\n+d", "a\nc\nd"},
		"a patch with CRLF":         {"a\n", "@@\r\n-a\r\n+b\r", "b\n"},
		"a header as content":       {"*** End Patch\n", "@@\n *** End Patch\n+*** Add File: x", "*** End Patch\n*** Add File: x\n"},
	} {
		if got, err := update(c.text, c.body, false); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for body, want := range map[string]string{
		"@@\n-z":                  "not found; read the file again",
		"@@ z\n-a":                "its @@ line was not found",
		"@@\n-b\n@@\n-a":          "hunk 2: these lines were not found; the file has that elsewhere",
		"@@\n-a\n*** End of File": "not found",
		"@@\n- a":                 "not found", // exact
		"@@":                      "line 4 of the patch: a hunk needs lines",
		"@@\n-a\nb":               `line 5 of the patch: "b" must start with`,
		"*** Delete File: g":      "the update of f has no hunk",
		"-a\n*** Rename File: g":  "is not a file's header",
	} {
		if _, err := update("a\nb\n", body, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", body, err, want)
		}
	}
	for _, text := range []string{"", Begin, Begin + "\n" + end, Begin + "\n*** Add File: a\n+cut sh", "--- a\n+++ b", Begin + "\n*** Add File: a\nbare\n" + end} {
		if files, err := Parse(text); err == nil {
			t.Errorf("%q gives %v", text, files)
		}
	}
}

func TestAHunkLandsWhereAPlainSearchFindsIt(t *testing.T) {
	line := rapid.SampledFrom([]string{"a", "b"})
	rapid.Check(t, func(t *rapid.T) {
		lines, old := rapid.SliceOfN(line, 1, 14).Draw(t, "lines"), rapid.SliceOfN(line, 1, 6).Draw(t, "old")
		want := ""
		for at := len(lines) - len(old); at >= 0; at-- {
			if slices.Equal(lines[at:at+len(old)], old) {
				want = strings.Join(slices.Concat(lines[:at], []string{"new"}, lines[at+len(old):]), "\n") + "\n"
			}
		}
		if got, _ := update(strings.Join(lines, "\n")+"\n", "-"+strings.Join(old, "\n-")+"\n+new", false); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add([]byte("a\n\nb"), "*** Update File: f\n*** Move to: g\n@@ a\n\n-b\n+c\n*** End of File\n*** Add File: h\n+x\n*** Delete File: i")
	f.Add([]byte("\n"), "*** Update File: f\n-\n@@\n+\n@@\n \n ")
	f.Fuzz(func(t *testing.T, text []byte, body string) {
		files, _ := Parse(Begin + "\n" + body + "\n" + end)
		for _, file := range files {
			kept := bytes.Clone(text)
			patched, err := Apply(text, file.Hunks, false)
			if file.Path == "" || !bytes.Equal(text, kept) {
				t.Fatalf("%+v has no path, or wrote over the original", file)
			}
			// Less the lines that the patch removes, each line is still there.
			removed, rest := strings.Count("\n"+body, "\n-"), strings.Split(string(patched), "\n")
			for line := range strings.Lines(string(text)) {
				line = strings.TrimSuffix(line, "\n")
				if !slices.Contains(rest, line) {
					removed--
				}
			}
			if err == nil && removed < 0 {
				t.Fatalf("%q has lost a line of %q", patched, text)
			}
		}
	})
}
