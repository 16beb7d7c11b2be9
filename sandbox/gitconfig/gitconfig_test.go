package gitconfig

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func list(file File) (text string) {
	for _, e := range file {
		text += strings.Join(slices.DeleteFunc([]string{e.Section, e.Subsection, e.Name}, func(s string) bool { return s == "" }), ".") + "\n" + e.Value + "\x00"
	}
	return text
}

// Whatever Parse accepts, git reads the same. What it refuses is hidden or set aside whole.
func TestAgreesWithGit(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"[Core]", `[remote "O\"x"]`, "[a.B]", "\n", "\n", "\r\n", "Key = ", "\nk=", "\nkey=", "v", "w x", " ", `"`, `"q;"`, `\n`, "\\\n", "#", ";", "]", "="})
	var accepted int
	rapid.Check(t, func(t *rapid.T) {
		text := "[s]\nk=" + strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "")
		file, err := Parse(text)
		if err != nil {
			return
		}
		accepted++
		git := exec.Command("git", "config", "--file", "-", "--list", "-z")
		git.Stdin = strings.NewReader(text)
		out, err := git.Output()
		var want strings.Builder
		for entry := range strings.SplitSeq(strings.TrimSuffix(string(out), "\x00"), "\x00") {
			if !strings.Contains(entry, "\n") {
				entry += "\ntrue"
			}
			want.WriteString(entry + "\x00")
		}
		if err != nil || list(file) != want.String() {
			t.Fatalf("git: %q, %v; ours: %q", out, err, list(file))
		}
	})
	if accepted < 10 {
		t.Error("too few texts parsed:", accepted)
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("\uFEFF[a \"b\\\\\"] c = \" d \" ; e\r\n\tf\n[g.h]\ni=j\\\nk")
	f.Fuzz(func(t *testing.T, text string) {
		file, _ := Parse(text)
		if again, err := Parse(file.String()); err != nil || !slices.Equal(file, again) {
			t.Errorf("%q became %q: %v", file, again, err)
		}
	})
}
