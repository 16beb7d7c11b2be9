package monorepo

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"nullray/sandbox"
)

// Role is the name under which the binary does the check.
const Role = "nullray-monorepo"

// Main takes the path of the script that stands on PATH for a tool, the writable folders, "--", and the
// tool's arguments. It becomes the real tool, or says why not.
func Main(args []string) (status int, err error) {
	const refused, notFound = 1, 127
	end := slices.Index(args, "--")
	if end < 1 {
		return refused, errors.New("the monorepo role is for nullray's own use")
	}
	script, writable, args := args[0], args[1:end], args[end+1:]
	tool := filepath.Base(script)
	if err := check(parse(tool, args), writable); err != nil {
		return refused, err
	}
	program, env, err := behind(script, args)
	if err != nil {
		return notFound, fmt.Errorf("%s: not found in the jail; if it is installed elsewhere, put its folder on PATH", tool)
	}
	return refused, syscall.Exec(program, append([]string{program}, args...), env)
}

func check(line commandLine, writable []string) error {
	if !line.installsAtRoot() {
		return nil
	}
	start, _ := filepath.Abs(cmp.Or(line.options["--cwd"], line.options["--dir"], line.options["-C"]))
	root := rootOf(line.tool, sandbox.RealPath(start))
	if root == "" || slices.ContainsFunc(writable, func(dir string) bool { return sandbox.Within(filepath.Join(root, "node_modules"), dir) }) {
		return nil
	}
	return fmt.Errorf("%s was not run, as it would change this package and then stop at the monorepo's root, which is read-only; "+
		"the user can run it outside the jail, or start nullray at the top, with --workspace %s", line.tool, root)
}

// behind gives the program that the script hides on PATH. The script stays there for what that program runs,
// unless the same command has come back: a version manager's shim may look on PATH for the tool in turn.
func behind(script string, args []string) (program string, env []string, err error) {
	const lastCall = "_NULLRAY_CHECKED"
	call := filepath.Base(script) + " " + strings.Join(args, " ")
	isBack := os.Getenv(lastCall) == call
	_ = os.Setenv(lastCall, call)
	env = os.Environ()
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return dir == filepath.Dir(script) })
	_ = os.Setenv("PATH", strings.Join(folders, ":"))
	if isBack {
		env = os.Environ()
	}
	program, err = exec.LookPath(filepath.Base(script))
	return program, env, err
}
