package hooks

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAPathIsOneArgumentInAnyQuotes(t *testing.T) {
	r := rule{Cmd: `printf '<%s>' {path} "{path}" '{path}' "it's \"{path}" \'{path}`}
	pieces := rapid.SampledFrom([]string{"a", " ", "'", `"`, `\`, "$(echo x)", "`echo x`", ";", "\n", "*", "{path}", "$1"})
	rapid.Check(t, func(t *rapid.T) {
		path := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "path"), "")
		argv := r.argv(path)
		out, err := exec.Command(argv[0], argv[1:]...).Output()
		if want := strings.ReplaceAll(`<P><P><P><it's "P><'P>`, "P", path); err != nil || string(out) != want {
			t.Fatalf("%q, want %q: %v", out, want, err)
		}
	})
}

func TestAnAnswerThatIsNotUnderstoodBlocks(t *testing.T) {
	for stdout, blocks := range map[string]bool{
		``: false, `fine`: false, `{}`: false, `{"decision":"Allow"}`: false, `{"rewrite":null}`: false,
		`{"decision":"deny"}`: true, `{"decision":"maybe"}`: true, `{"decision":`: true, `{"rewrite":"ls"}`: true,
		"checking\n{\n  \"decision\": \"block\"\n}": true, "notes\n{a, b}": false,
	} {
		if got := readAnswer([]byte(stdout)); got.blocked != blocks {
			t.Errorf("%s: %+v", stdout, got)
		}
	}
}

func TestTextBeforeADecisionAllowsNothing(t *testing.T) {
	if got := readAnswer([]byte("echo\n" + `{"decision":"allow","rewrite":{}}`)); got.allowed || got.rewrite != nil {
		t.Errorf("%+v", got)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add(`{"Stop": ["a", ""], "rules": [{"glob": "[", "cmd": "\\"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, hooksErr := parseHooks("file", text)
		_, rulesErr := parseRules("file", text)
		for _, err := range []error{hooksErr, rulesErr} {
			if err != nil && !strings.HasPrefix(err.Error(), "file: line ") {
				t.Errorf("no name and line in %q", err)
			}
		}
	})
}
