package foldergit

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The folder "in" can change. The branch "near" differs from main only there, and "far" and "grown" elsewhere too.
const fixture = `git init -qb main .; git config user.name n; git config user.email n@example.com
	mkdir in out; echo 1 > in/a; echo 1 > in/b; echo 1 > out/c; git add .; git commit -qm first
	git switch -qc near; echo 2 > in/a; git commit -qam near
	git switch -qc far main; echo 3 > in/b; echo 3 > out/c; git commit -qam far
	git switch -qc grown main; echo 4 > out/new; git add .; git commit -qm grown
	git config remote.origin.url .; git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'; git update-ref refs/remotes/origin/remote far
	git switch -q main; git format-patch -q -1 far -o .git/far; git format-patch -q -1 near -o .git/near`

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_EDITOR=true")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Each command is refused exactly if the real git then changes a file outside.
func TestRefusesWhatGitWouldWriteOutside(t *testing.T) {
	original := t.TempDir()
	shell(t, original, fixture)
	const dirty, stashed = "echo x > a; echo x > ../out/c", "echo x > a; echo x > ../out/c; git stash -q"
	for before, commands := range map[string][]string{
		"": {"switch near", "switch far", "switch grown", "switch -c new", "switch -qc new far", "switch remote", "switch --orphan new", "switch missing",
			"checkout far -- .", "checkout far :/", "checkout -b new far", "restore -s far .", "restore --source=far ..", "reset far", "reset --hard far", "reset --keep near",
			"merge near", "merge -m near far", "cherry-pick near", "cherry-pick main..far", "rebase far", "rm -r ..", "rm a", "read-tree -mu far",
			"am ../.git/far/0001-far.patch", "am ../.git/near/0001-near.patch", "apply ../.git/far/0001-far.patch", "-C .. apply .git/far/0001-far.patch"},
		dirty:                                  {"stash", "stash push -- .", "stash -m text", "reset --hard", "checkout .", "checkout -f", "restore :/", "restore --staged :/", "switch -c new", "rebase --autostash near"},
		stashed:                                {"stash pop", "stash branch new", "stash list"},
		"echo x > a; git stash -q":             {"stash pop"},
		"echo x > a; echo x > ../out/made":     {"stash", "stash -u"},
		"touch -d yesterday ../out/c":          {"reset --hard"},
		"git switch -q far":                    {"switch -", "rebase main", "rebase near", "revert HEAD", "merge near"},
		"git switch -q near":                   {"rebase -i main"},
		"git merge -q --no-ff --no-commit far": {"merge --abort"},
		"git sparse-checkout set in":           {"switch far"},
	} {
		for _, command := range commands {
			t.Run(before+"; git "+command, func(t *testing.T) {
				t.Parallel()
				top, _ := filepath.EvalSymlinks(t.TempDir())
				in := filepath.Join(top, "in")
				const look = "; cd " + `"$top"` + "; grep -rs '' out | sort"
				was := shell(t, top, "top=$PWD; cp -a '"+original+"'/. .; git update-index -q --refresh; cd in; { :\n"+before+"\n} > /dev/null 2>&1"+look)
				options, words := splitAtSubcommand(strings.Fields(command))
				err := Scope{Top: top, Writable: []string{in}}.check(git{program: "git", options: append([]string{"-C", in}, options...)}, words[0], words[1:])
				now := shell(t, top, "top=$PWD; cd in; git "+command+" > /dev/null 2>&1 || true"+look)
				// These write files that then end as they were.
				if writes := now != was || command == "rebase near" || command == "rebase --autostash near"; writes != (err != nil) {
					t.Errorf("outside was %q and is %q, but the check gave %v", was, now, err)
				}
			})
		}
	}
}

func TestParseLosesNoOperand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var args, operands []string
		for _, piece := range rapid.SliceOf(rapid.SampledFrom([]string{"word", "-", "-q", "-qb name", "-bname", "--onto name", "--onto=name", "--force"})).Draw(t, "pieces") {
			args = append(args, strings.Fields(piece)...)
			if piece == "word" || piece == "-" {
				operands = append(operands, piece)
			}
		}
		paths := rapid.SliceOf(rapid.String()).Draw(t, "paths")
		line := parse(slices.Concat(args, []string{"--"}, paths), "-b --onto")
		if !slices.Equal(line.operands, operands) || !slices.Equal(line.paths, paths) || line.has("-b") && line.options["-b"] != "name" {
			t.Errorf("%q gave %+v", args, line)
		}
	})
}
