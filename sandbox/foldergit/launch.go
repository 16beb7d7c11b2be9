package foldergit

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"

	"nullray/sandbox"
)

// A cell leads git's callers here in one of three ways: the mediator replaces the program, a Script
// is mounted on it, or a Script comes first on PATH. Only the last changes where git seems to lie.

// Role is the name under which the binary does the check.
const Role = "nullray-git"

// Bin is the folder for a Script on PATH.
func (s Scope) Bin() string { return filepath.Join(s.Dir, "bin") }

// Uncovered is where a git can still be run once a Script is mounted on it.
func (s Scope) Uncovered(program string) string { return filepath.Join(s.Dir, "uncovered", program) }

// Unchecked gives a path by which a git is run with no check before it.
func (s Scope) Unchecked(program string) string {
	if uncovered := s.Uncovered(sandbox.RealPath(program)); sandbox.IsFile(uncovered) {
		return uncovered
	}
	return filepath.Dir(program) + "/./" + filepath.Base(program)
}

// IsGit is false for a path that Unchecked has given.
func IsGit(program string) bool {
	return filepath.IsAbs(program) && strings.HasSuffix(program, "/git") && !strings.HasSuffix(program, "/./git")
}

// MayWrite reports whether git's arguments need the check.
func MayWrite(args []string) bool {
	_, words := splitAtSubcommand(args)
	if len(words) == 0 {
		return false
	}
	_, isKnown := subcommands()[words[0]]
	return isKnown
}

// Install makes the link by which the binary is run in its Role.
func (s Scope) Install(binary string) error { return os.Symlink(binary, filepath.Join(s.Dir, Role)) }

// Checker is what takes the place of a git's argv[0]. Its first word is the program.
func (s Scope) Checker(program string) []string {
	packed, _ := msgpack.Marshal(s) // a path need not be UTF-8, as JSON would have it
	return []string{filepath.Join(s.Dir, Role), base64.StdEncoding.EncodeToString(packed), program}
}

// Script stands in for a git. If it covers one, it runs that at once for a command line that cannot write.
func (s Scope) Script(covered string) string {
	script, checker := "#!/bin/sh\n", s.Checker("")
	if covered != "" {
		writers := strings.Join(slices.Sorted(maps.Keys(subcommands())), "|")
		script += fmt.Sprintf("writes() { for word; do case $word in %s) return 0; esac; done; return 1; }\n", writers)
		script += fmt.Sprintf("[ \"${0##*/}\" != git ] || writes \"$@\" || exec %s \"$@\"\n", Quoted(s.Uncovered(covered)))
	}
	return script + fmt.Sprintf("exec %s %s \"$0\" \"$@\"\n", Quoted(checker[0]), checker[1])
}

// Quoted gives a word as a shell takes it whole.
func Quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// Main takes the rest of a Checker, and git's arguments. It becomes the real git, or says why not.
func Main(args []string) (status int, err error) {
	const refused, notFound = 128, 127 // git's own for a fatal error, and a shell's
	var scope Scope
	packed, err := base64.StdEncoding.DecodeString(strings.Join(args[:min(1, len(args))], ""))
	if len(args) < 2 || err != nil || msgpack.Unmarshal(packed, &scope) != nil {
		return refused, errors.New("the git role is for nullray's own use")
	}
	scope.guarded = scope.readGuarded()
	program, args := args[1], args[2:]
	name, isOnPath := filepath.Base(program), filepath.Dir(program) == scope.Bin()
	if isOnPath {
		program, err = scope.nextOnPath()
	}
	if err != nil {
		return notFound, errors.New("git: not found in the jail; if it is installed elsewhere, put its folder on PATH")
	}
	options, words := splitAtSubcommand(args)
	g := git{program: scope.Unchecked(program), options: options}
	// Under a name such as git-upload-pack, the arguments are no subcommand.
	if len(words) > 0 && !strings.HasPrefix(name, "git-") {
		if err := scope.check(g, words[0], words[1:]); err != nil {
			return refused, err
		}
	}
	if len(words) > 0 && isOnPath {
		// Git looks in its own folder first for the git that pull, an alias or a hook runs.
		_ = os.Setenv("PATH", g.line("--exec-path")+":"+os.Getenv("PATH"))
		_ = os.Setenv("GIT_EXEC_PATH", scope.Bin())
	}
	return refused, syscall.Exec(g.program, append([]string{name}, args...), os.Environ())
}

// nextOnPath takes Bin out of the environment, and gives the git that is found then.
func (s Scope) nextOnPath() (string, error) {
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return dir == s.Bin() })
	_ = os.Setenv("PATH", strings.Join(folders, ":"))
	if os.Getenv("GIT_EXEC_PATH") == s.Bin() {
		_ = os.Unsetenv("GIT_EXEC_PATH")
	}
	return exec.LookPath("git")
}
