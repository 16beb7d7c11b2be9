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
)

// ErrCancelled means that the user gave no password.
var ErrCancelled = errors.New("the password prompt was cancelled")

// askHelper follows sudo's -A convention: the prompt is the helper's argument, and
// the password is the first line that it prints.
func askHelper(ctx context.Context, helper, prompt string, writable Writable) ([]byte, error) {
	program, err := lookUp(helper, "/")
	if err != nil {
		return nil, fmt.Errorf("the askpass helper %w", err)
	}
	if exposed := writable.code(program, ""); len(exposed) > 0 {
		return nil, fmt.Errorf("the jail can write the askpass helper %s; move it out of the jail's reach", quote(exposed[0]))
	}
	// The helper is the user's own program and keeps their environment, but must
	// not find its tools in the workspace.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || writable.Reaches(dir)
	})
	var printed excerpt.Writer
	defer func() { clear(printed.Head()) }()
	command := exec.CommandContext(ctx, program, prompt)
	command.Env = append(os.Environ(), "PATH="+strings.Join(append(path, systemPath), ":"))
	command.Dir, command.Stdout, command.WaitDelay = "/", &printed, time.Second
	err = command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil, ErrCancelled
	} else if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("the askpass helper did not run: %w", err)
	}
	line, _, _ := bytes.Cut(printed.Head(), []byte("\n"))
	return bytes.Clone(bytes.TrimSuffix(line, []byte("\r"))), nil
}
