package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/sandbox/filter"
	"nullray/sandbox/procs"
)

// Process is a command to start.
type Process struct {
	Argv       []string
	Dir        string
	Env        []string
	Stdio      [3]*os.File // nil is /dev/null
	Terminal   bool
	Background bool
	forGuards  bool
}

// StartError is a program that could not be started, with the status that a shell gives.
type StartError struct {
	Status int
	text   string
}

func (e *StartError) Error() string { return e.text }

// Spawn starts a command in a session of its own, one layer further in than the server.
func (c *Cell) Spawn(p Process) (pid int, err error) {
	if len(p.Argv) == 0 {
		return 0, errors.New("no command was given")
	}
	dir := p.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(c.Policy.Workspace, dir)
	}
	if info, err := os.Stat(c.Actual(dir)); err != nil || !info.IsDir() {
		return 0, &StartError{126, dir + " is not a folder that the jail can enter"}
	}
	env := withVariables(c.environment(), append([]string{"PWD=" + dir}, p.Env...))
	program := c.Actual(findProgram(p.Argv[0], dir, lookUp(env, "PATH")))
	// The mediator cannot replace a program that the server is still starting.
	if checker := c.gitChecker(program, func() []string { return p.Argv[1:] }); checker != nil {
		program, p.Argv = checker[0], append(checker, p.Argv[1:]...)
	}
	program = c.pastGitScript(program, p.Argv[1:])
	attributes := &syscall.ProcAttr{Dir: c.Actual(dir), Env: env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: p.Terminal}}
	if c.mediator != nil {
		attributes.Sys.Unshareflags = filter.PlainFork
	}
	for _, file := range p.Stdio {
		if file == nil {
			file = c.null
		}
		attributes.Files = append(attributes.Files, file.Fd())
	}
	if p.Background {
		c.tasks.linger() // before it can open a file
	}
	err = c.onSpawner(p.Background, func() (err error) {
		procs.ExactTimers()
		pid, err = syscall.ForkExec(program, p.Argv, attributes)
		if errors.Is(err, unix.ENOEXEC) {
			pid, err = syscall.ForkExec("/bin/sh", slices.Concat([]string{"sh", program}, p.Argv[1:]), attributes)
		}
		if p.forGuards {
			c.guardsGit = pid
		}
		return err
	})
	runtime.KeepAlive(p)
	switch {
	case errors.Is(err, unix.ENOENT):
		return 0, &StartError{127, p.Argv[0] + ": " + whatIsMissing(program, attributes.Dir)}
	case errors.Is(err, unix.EACCES):
		return 0, &StartError{126, p.Argv[0] + ": permission denied; it must be executable, and on PATH or in NULLRAY_SANDBOX_EXTRA_RO"}
	case err != nil:
		return 0, &StartError{126, fmt.Sprintf("%s: %v", p.Argv[0], err)}
	}
	return pid, nil
}

// Actual gives the path at which the server finds what a command means by this one.
func (c *Cell) Actual(path string) string {
	if c.mediator == nil {
		return path
	}
	return c.mediator.Actual(path)
}

// findProgram gives "" if the name is on no folder of path.
func findProgram(name, dir, path string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(dir, folder)
		}
		var stat unix.Stat_t
		if program := filepath.Join(folder, name); unix.Stat(program, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Mode&0o111 != 0 {
			return program
		}
	}
	return ""
}

func lookUp(env []string, name string) string {
	for _, pair := range env {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// withVariables is a copy of env in which each of pairs replaces its namesake.
func withVariables(env, pairs []string) []string {
	env = slices.Clone(env)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") }), pair)
	}
	return env
}
