// Package foldergit stands before git where commands may change only a part of the work tree:
// a folder of it, or what no deny rule covers.
// Git that cannot write a file carries on: it moves HEAD and the index, and leaves that file behind.
// So a command that would write outside is refused before it begins. This keeps the user's
// repository consistent. It is no boundary: the kernel refuses those writes in any case.
package foldergit

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"

	"nullray/sandbox"
	"nullray/sandbox/denied"
	"nullray/sandbox/listing"
)

// Role is the name under which the binary does this.
const Role = "git"

const scopeVariable = "JAILED_GIT_SCOPE"

// Scope is the part of a work tree that can change.
type Scope struct {
	// Bin is the folder on PATH that holds the Role.
	Bin string
	// Top is the work tree of which only Writable can change, or "".
	Top      string
	Writable []string
	// Denied cannot change in any work tree, nor can the files that these rules stand in.
	Denied denied.Rules
}

// Variable is the NAME=value pair that tells Main the scope.
func (s Scope) Variable() string {
	packed, _ := msgpack.Marshal(s) // a path need not be UTF-8, as JSON would have it
	return scopeVariable + "=" + base64.StdEncoding.EncodeToString(packed)
}

// Install makes Bin.
func (s Scope) Install() error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(os.Mkdir(s.Bin, 0o755), os.Symlink(binary, filepath.Join(s.Bin, Role)))
}

func (s Scope) mayChange(name string) bool {
	return slices.ContainsFunc(s.Writable, func(dir string) bool { return sandbox.Within(filepath.Join(s.Top, name), dir) })
}

// Main becomes the real git, or says why not.
func Main(args []string) (status int, err error) {
	const refused, notFound = 128, 127 // git's own for a fatal error, and a shell's
	var scope Scope
	if packed, err := base64.StdEncoding.DecodeString(os.Getenv(scopeVariable)); err == nil {
		_ = msgpack.Unmarshal(packed, &scope)
	}
	path := foldersWithoutSelf(os.Getenv("PATH"))
	_ = os.Setenv("PATH", path)
	if os.Getenv("GIT_EXEC_PATH") == scope.Bin {
		_ = os.Unsetenv("GIT_EXEC_PATH")
	}
	program, err := exec.LookPath("git")
	if err != nil {
		return notFound, errors.New("git: not found in the jail; if it is installed elsewhere, put its folder on PATH")
	}
	options, words := splitAtSubcommand(args)
	if len(words) > 0 && scope.Bin != "" {
		g := git{program, options}
		if err := scope.check(g, words[0], words[1:]); err != nil {
			return refused, err
		}
		// Git looks in its own folder first for the git that pull, an alias or a hook runs.
		_ = os.Setenv("PATH", g.line("--exec-path")+":"+path)
		_ = os.Setenv("GIT_EXEC_PATH", scope.Bin)
	}
	return refused, syscall.Exec(program, append([]string{"git"}, args...), os.Environ())
}

func foldersWithoutSelf(path string) string {
	self, _ := os.Stat("/proc/self/exe")
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool {
		found, _ := os.Stat(filepath.Join(dir, Role))
		return os.SameFile(self, found)
	}), ":")
}

// check leaves a command line that it cannot make sense of to git, which will say what is wrong with it.
func (s Scope) check(g git, name string, args []string) error {
	known, writes := subcommands()[name]
	if !writes {
		return nil
	}
	top, line := g.line("rev-parse", "--show-toplevel"), parse(args, known.valued)
	if top == "" || top != s.Top && !s.Denied.Freeze(top) || line.has("-h --help") {
		return nil
	}
	written := known.writes(g, line)
	if err := s.checkDenied(g, name, top, written); err != nil || top != s.Top {
		return err
	}
	outside := slices.DeleteFunc(written, s.mayChange)
	if len(outside) > 0 {
		outside = g.checkedOut(outside)
	}
	if len(outside) == 0 {
		return nil
	}
	remedy := fmt.Sprintf("the user can run it outside the jail, or start nullray with --workspace %s", s.Top)
	if known.advice != "" {
		remedy = known.advice + "; or " + remedy
	}
	return fmt.Errorf("git %s was not run, as it would change what lies outside the workspace (%s) and stop halfway; %s", name, some(outside), remedy)
}

func (s Scope) checkDenied(g git, subcommand, top string, written []string) error {
	ruleOn := func(name string) string {
		path := filepath.Join(top, name)
		if at := slices.IndexFunc(s.Denied, func(rule sandbox.Unreadable) bool { return rule.File == path }); at >= 0 {
			return s.Denied[at].Rule
		}
		return s.Denied.Match(path)
	}
	held := slices.DeleteFunc(slices.Clone(written), func(name string) bool { return ruleOn(name) == "" })
	if len(held) > 0 {
		held = g.checkedOut(held)
	}
	if len(held) == 0 {
		return nil
	}
	return fmt.Errorf("git %s was not run, as it would change what the deny rule %s keeps from changing (%s) and stop halfway; the user can run it outside the jail",
		subcommand, ruleOn(held[0]), some(held))
}

func some(names []string) string { return listing.Some(names, 3) }
