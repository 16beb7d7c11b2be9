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

func TestApplyKeepsWhatItDoesNotChange(t *testing.T) {
	const text = "# mine\n[core]\n\tBare = false ; why\n[branch \"a\"]\n\tremote = origin\n[x] y = 1\n"
	got, err := Apply(text, []Change{{Variable: Variable{"branch", "a", "remote"}}, {Variable: Variable{"branch", "b", "remote"}, New: []string{"origin"}},
		{Variable: Variable{"core", "", "eol"}, New: []string{" lf"}}})
	if want := "# mine\n[core]\n\tBare = false ; why\n\teol = \" lf\"\n[x] y = 1\n[branch \"b\"]\n\tremote = origin\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestApplyingADiffGivesTheOtherFile(t *testing.T) {
	lines := rapid.SampledFrom([]string{"[a]", "[a]\n", "[a \"B\"] ; c\r\n", "[b]\n", "\tk = 1\n", "k = \"2#\"\n", " l\n", "m = a\\\n b\n", "# c\n", "\n"})
	text := rapid.Map(rapid.SliceOfN(lines, 0, 10), func(lines []string) string { return "[s]\n" + strings.Join(lines, "") })
	rapid.Check(t, func(t *rapid.T) {
		from := text.Draw(t, "from")
		before, _ := Parse(from)
		want, _ := Parse(text.Draw(t, "to"))
		edited, err := Apply(from, Diff(before, want))
		if got, _ := Parse(edited); err != nil || len(Diff(got, want)) > 0 || strings.Count(edited, "# c") != strings.Count(from, "# c") {
			t.Fatalf("%q, %v", edited, err)
		}
	})
}
