package elevate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nullray/sandbox/excerpt"
	"nullray/sandbox/restrict"
)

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
	command := exec.CommandContext(ctx, program, prompt)
	command.Env = writable.safeEnvironment(os.Environ())
	command.Dir, command.Stdout, command.WaitDelay = "/", &printed, time.Second
	// Nobody knows all that a program loads, so the kernel keeps it from what the jail can write.
	var unseen, seen []string
	for _, area := range writable {
		unseen = append(unseen, area.Path)
		seen = append(seen, slices.DeleteFunc(slices.Clone(area.Shut), writable.contains)...)
	}
	err = restrict.StartBlind(unseen, seen, command.Start)
	if err == nil {
		err = command.Wait()
	}
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil, ErrCancelled
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("the askpass helper did not run: %w", err)
	}
	line, _, _ := bytes.Cut(printed.Head(), []byte("\n"))
	return bytes.Clone(bytes.TrimSuffix(line, []byte("\r"))), nil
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
