package elevate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nullray/sandbox"
	"nullray/sandbox/excerpt"
	"nullray/sandbox/restrict"
)

// patience is how long a program of the user's may take, which may wait for a touch or a dialog.
const patience = 2 * time.Minute

// ErrCancelled means that the user gave no password.
var ErrCancelled = errors.New("the password prompt was cancelled")

// askHelper follows sudo's -A convention: the prompt is the helper's argument, and
// the password is the first line that it prints.
func askHelper(ctx context.Context, helper, prompt string, writable Writable) ([]byte, error) {
	if filepath.IsAbs(helper) && writable.Reaches(helper) {
		return nil, exposedHelper(helper)
	}
	program, err := lookUp(helper, "/")
	if err != nil {
		return nil, fmt.Errorf("the askpass helper %w", err)
	}
	if exposed := writable.Code(program); len(exposed) > 0 {
		return nil, exposedHelper(exposed[0])
	}
	var printed excerpt.Writer
	defer func() { clear(printed.Head()) }()
	err = writable.runBlind(exec.CommandContext(ctx, program, prompt), &printed)
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil, ErrCancelled
	}
	if err != nil {
		return nil, fmt.Errorf("the askpass helper did not run: %w", err)
	}
	line, _, _ := bytes.Cut(printed.Head(), []byte("\n"))
	return bytes.Clone(bytes.TrimSuffix(line, []byte("\r"))), nil
}

// AskKey gives what the user's shell command prints. files are those that it names. The errors quote
// neither the command nor its output, since either may hold the key.
func AskKey(ctx context.Context, line string, files []string, writable Writable) (string, error) {
	if at := slices.IndexFunc(files, writable.Reaches); at >= 0 {
		return "", fmt.Errorf("the jail can write %s; move it out of the jail's reach", quote(files[at]))
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	began := time.Now().Add(-10 * time.Millisecond) // a file's time may lag by a tick
	key, err := writable.runKeyCommand(ctx, line)
	// The command may have made its cache where it could not read it. The next rules take that in.
	if err != nil && writable.changedAbove(began) {
		return writable.runKeyCommand(ctx, line)
	}
	return key, err
}

func (w Writable) runKeyCommand(ctx context.Context, line string) (string, error) {
	var printed excerpt.Writer
	command := detached(ctx)
	// On a command line, any process could read it. The braces have it all read before it runs.
	command.Stdin = strings.NewReader("{ " + line + "\n} </dev/null")
	err := w.runBlind(command, &printed)
	words := strings.Fields(string(printed.Head()))
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("it gave no key within %s", patience)
	case err != nil, len(words) == 0:
		return "", fmt.Errorf("it failed (%w); run it yourself to see why. It starts in /, with no terminal, and cannot read where the jail can write, nor what it has just "+
			"made in a folder above such a place, as ~, ~/.cache and /tmp may be; have it keep such files in a folder of its own, such as ~/.cache/NAME", cmp.Or(err, errors.New("it printed nothing")))
	case len(words) != 1 || strings.ContainsFunc(words[0], func(r rune) bool { return r < ' ' || r > '~' }):
		return "", errors.New("it must print the key, and nothing else")
	}
	return words[0], nil
}

// changedAbove reports whether an entry has come or gone in a folder above an area. Landlock cannot leave
// an area out of a folder, so runBlind grants the entries beside it one by one, and none that comes later.
func (w Writable) changedAbove(since time.Time) bool {
	hasChanged := func(folder string) bool {
		info, err := os.Stat(folder)
		return err == nil && info.ModTime().After(since)
	}
	return slices.ContainsFunc(w, func(area Area) bool { return slices.ContainsFunc(sandbox.Trail(filepath.Dir(area.Path)), hasChanged) })
}

// Run gives what a program of the user's prints. It has no terminal, and env beside the user's variables.
func (w Writable) Run(ctx context.Context, env []string, stdin []byte, argv ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var printed, said excerpt.Writer
	// The shell finds it on the PATH that runBlind has made safe.
	command := detached(ctx, append([]string{"-c", `exec "$@"`, "sh"}, argv...)...)
	command.Env, command.Stdin, command.Stderr = env, bytes.NewReader(stdin), &said
	if err := w.runBlind(command, &printed); err != nil {
		return nil, fmt.Errorf("%s failed (%w): %s", argv[0], err, strings.TrimSpace(said.Take()))
	}
	return []byte(printed.Take()), nil
}

// detached is a shell in a session of its own, which ends whole.
func detached(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "/bin/sh", args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

// runBlind runs a program of the user's. Nobody knows all that it loads, so the kernel keeps it from what the jail can write.
func (w Writable) runBlind(command *exec.Cmd, stdout io.Writer) error {
	command.Env = append(w.safeEnvironment(os.Environ()), command.Env...)
	command.Dir, command.Stdout, command.WaitDelay = "/", stdout, time.Second
	var unseen, seen []string
	for _, area := range w {
		unseen = append(unseen, area.Path)
		seen = append(seen, slices.DeleteFunc(slices.Clone(area.Shut), w.contains)...)
	}
	if err := restrict.StartBlind(unseen, seen, command.Start); err != nil {
		return err
	}
	if err := command.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

func exposedHelper(path string) error {
	return fmt.Errorf("the jail can write the askpass helper %s; move it out of the jail's reach", quote(path))
}

// safeEnvironment keeps the user's variables, less those that lead to where the jail can
// write: PYTHONPATH, NODE_OPTIONS, LD_PRELOAD and BASH_ENV are only the best known.
func (w Writable) safeEnvironment(environ []string) (safe []string) {
	isTheirs := func(value string) bool {
		return slices.ContainsFunc(operands(append(strings.Fields(value), value)), func(path string) bool {
			return strings.Contains(path, "/") && w.Reaches(under("/", strings.Trim(path, `"'`)))
		})
	}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		if !isTheirs(value) {
			safe = append(safe, pair)
		} else if strings.HasSuffix(name, "PATH") {
			safe = append(safe, name+"="+w.SafePath(value))
		}
	}
	return append(safe, "PATH="+strings.TrimPrefix(w.SafePath(os.Getenv("PATH"))+":", ":")+w.SafePath(systemPath))
}
