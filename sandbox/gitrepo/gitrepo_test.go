package gitrepo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"

	"pgregory.net/rapid"
)

func TestProgramsInACommandLine(t *testing.T) {
	for line, want := range map[string]string{
		"git-lfs clean -- %f":                             "git-lfs",
		`"./a b/run" %f | sort > out/log`:                 "./a b/run sort",
		"LC_ALL=C python3.12 -u tools/x data/y":           "python3.12 tools/x",
		"bash < r.sh; pwsh -File a.ps1 %A":                "bash ./r.sh pwsh ./a.ps1?",
		"pandoc --lua-filter=tools/x.lua --to=plain":      "pandoc tools/x.lua?",
		"cd tools && ./rel.sh":                            "cd ./rel.sh tools/rel.sh?",
		"sh -e clean":                                     "sh ./clean",
		"python -m tools.clean":                           "python ./tools/clean.py? ./tools/clean/__main__.py?",
		"`pwd`/bin/x":                                     "./bin/x",
		`"$(git rev-parse --show-toplevel)/bin/x"`:        "./bin/x",
		`bash -ec 'bin/a && exec bin/b' -`:                "bash bin/a bin/b",
		"sed -f strip -e s/a/b/":                          "sed ./strip",
		"uv run scripts/x.py README.md":                   "uv scripts/x.py?",
		`f() { echo "$1" >> .gitignore; git diff a/b; }f`: "f echo git }f",
	} {
		var got []string
		for _, program := range programsIn(line) {
			got = append(got, program.Path+map[bool]string{true: "?"}[program.Guessed])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s runs %q, want %s", line, got, want)
		}
	}
}

func FuzzProgramsIn(f *testing.F) {
	f.Add(`!f() { sh -c "./a \"b\"" 2>&1; }; f`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, program := range (Reader{Home: "/home/u"}).programsIn(line) {
			if !strings.Contains(program.Path, "/") {
				t.Errorf("%q is no path", program.Path)
			}
		}
		if slices.Contains(wordsOf(line), "") {
			t.Error("an empty word")
		}
	})
}

// Every file that git takes a setting from is a control, and the settings in force are git's.
func TestIncludesAgreeWithGit(t *testing.T) {
	base := sandbox.RealPath(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		home, _ := os.MkdirTemp(base, "") //nolint:usetesting // rapid.T has no TempDir
		write := func(name, text string) {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700)
			_ = os.WriteFile(filepath.Join(home, name), []byte(text), 0o600)
		}
		for name, text := range map[string]string{"w/.git/HEAD": "ref: refs/heads/main\n", "w/.git/objects/x": "", "w/.git/refs/x": "", "deep/er/x": ""} {
			write(name, text)
		}
		_ = os.Symlink("deep/er", home+"/link")
		names := []string{".gitconfig", "a", "link/b", "deep/c", "w/d"}
		for i, name := range names {
			var text strings.Builder
			fmt.Fprintf(&text, "[from]\nfile = %d\n", i)
			for _, later := range names[i+1:] {
				section := rapid.SampledFrom([]string{"other", "include", `includeIf "gitdir:~/w/"`, `includeIf "gitdir:elsewhere/"`, `includeIf "gitdir/i:W/.git"`,
					`includeIf "gitdir:./w/"`, `includeIf "gitdir:{w,x}/"`, `includeIf "onbranch:ma*"`, `includeIf "onbranch:main/"`}).Draw(t, "section")
				up := strings.Repeat("../", strings.Count(sandbox.RealPath(home + "/" + name)[len(home)+1:], "/"))
				fmt.Fprintf(&text, "[%s]\npath = %s%s\n", section, rapid.SampledFrom([]string{"~/", home + "/", up}).Draw(t, "spelling"), later)
			}
			write(name, text.String())
		}
		git := exec.Command("git", "config", "--get-all", "from.file")
		git.Dir, git.Env = home+"/w", []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		want, err := git.Output()
		answer := Discover(discovery.Question{Workspace: home + "/w", Home: home, Global: []string{home + "/.gitconfig"}})
		reader := Reader{Home: home}
		var got strings.Builder
		for _, setting := range reader.inForce(reader.readAll(home+"/.gitconfig"), reader.circumstancesOf(Repository{GitDir: home + "/w/.git"}, nil), home+"/.gitconfig") {
			if setting.Key() == "from.file" && slices.Contains(answer.Controls, setting.File) {
				got.WriteString(setting.Value + "\n")
			}
		}
		if err != nil || got.String() != string(want) {
			t.Fatalf("git: %q, %v; ours: %q", want, err, got.String())
		}
	})
}
