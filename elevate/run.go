package elevate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"nullray/sandbox/excerpt"
)

const (
	timeLimit = 30 * time.Minute
	// windUp is how long a stopped command, or a daemon that holds its output, is waited for.
	windUp = 2 * time.Second
)

var errWrongPassword = errors.New("the password was wrong")

// Result is how a command ended.
type Result struct {
	Command Command
	Output  string // stdout and stderr
	Status  int
	Stopped string // why it was cut short, if it was
}

// An invocation is how a command gains its privilege.
type invocation struct {
	argv []string
	// asks recognises the tool's password prompt. It is nil when none can come.
	asks func(line string) bool
	// sharesSession keeps sudo's cache valid, which belongs to the user's terminal.
	sharesSession bool
}

func invocationOf(ctx context.Context, c Command, writable Writable) (invocation, error) {
	argv := c.argv()
	if os.Geteuid() == 0 && c.User == root {
		return invocation{argv: argv}, nil
	}
	tool, err := findTool(c.via, writable)
	if err != nil {
		return invocation{}, err
	}
	argv = append([]string{"-u", c.User, "--"}, argv...)
	if filepath.Base(tool) == "doas" {
		asks := func(line string) bool {
			return strings.HasPrefix(line, "doas (") && strings.HasSuffix(line, ") password: ")
		}
		return invocation{argv: append([]string{tool}, argv...), asks: asks}, nil
	}
	remembersPassword := cleanCommand(ctx, "/", tool, "-n", "-v").Run() == nil
	if remembersPassword {
		return invocation{argv: append([]string{tool, "-n"}, argv...), sharesSession: true}, nil
	}
	// A prompt of our own tells sudo's question from any that the command asks.
	prompt := rand.Text() + ": "
	asks := func(line string) bool { return strings.Contains(line, prompt) } // sudo-rs adds words around it
	return invocation{argv: append([]string{tool, "-p", prompt}, argv...), asks: asks}, nil
}

func findTool(preferred string, writable Writable) (string, error) {
	names := []string{"sudo", "doas"}
	if preferred == "doas" {
		names = []string{"doas", "sudo"}
	}
	for _, name := range names {
		tool, err := lookUp(name, "/")
		if err != nil {
			continue
		}
		if writable.Reaches(tool) {
			return "", fmt.Errorf("the jail can write %s, so it cannot be given a password; narrow the read-write grants", tool)
		}
		return tool, nil
	}
	return "", errors.New("neither sudo nor doas is installed; install one to run commands as root")
}

func cleanCommand(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = dir, []string{"PATH=" + systemPath, "LANG=C.UTF-8", "TERM=dumb"}
	if os.Geteuid() == 0 {
		command.Env = append(command.Env, "HOME=/root", "USER=root", "LOGNAME=root")
	}
	return command
}

// run carries the command out, calling password if the tool asks for one.
func (how invocation) run(ctx context.Context, c Command, password func(context.Context) ([]byte, error)) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("it ran for %s", timeLimit))
	defer cancel()
	var output excerpt.Writer
	// The context is not the command's: a root process cannot simply be killed.
	command := cleanCommand(context.Background(), c.Dir, how.argv...)
	command.Stdout, command.Stderr, command.WaitDelay = &output, &output, windUp
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	terminal, err := how.start(command)
	if err != nil {
		return Result{}, fmt.Errorf("cannot start %s: %w", quote(how.argv[0]), err)
	}
	defer terminal.close()
	ended, refused := make(chan struct{}), make(chan error, 1)
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	var unanswered atomic.Bool // the tool has asked for a password, so the command has not begun
	go terminal.converse(how.asks, func() ([]byte, error) {
		unanswered.Store(true)
		secret, err := password(ctx)
		unanswered.Store(err != nil)
		return secret, err
	}, &output, refused)

	result := Result{Command: c, Status: -1}
	select {
	case <-ended:
		result.Status = statusOf(command.ProcessState)
	case err = <-refused:
	case <-ctx.Done():
		result.Stopped = context.Cause(ctx).Error()
	}
	if err != nil || unanswered.Load() {
		terminal.close() // the tool then gives up
		stop(command.Process, terminal, ended)
		return Result{}, cmp.Or(err, ErrCancelled)
	}
	if result.Stopped != "" {
		obeyed := stop(command.Process, terminal, ended)
		if !obeyed {
			result.Stopped += fmt.Sprintf("; process %d ignored the request to stop and still runs", command.Process.Pid)
		}
	}
	result.Output = output.Take()
	if how.asks != nil && result.Status == 1 && saysWrongPassword(result.Output) {
		return result, errWrongPassword
	}
	return result, nil
}

// saysWrongPassword covers tools that give up at once, where sudo usually asks again.
func saysWrongPassword(output string) bool {
	return output == "doas: Authentication failed\n" || strings.HasSuffix(output, "sudo: 1 incorrect password attempt\n")
}

func statusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// stop tries every way that an ordinary user has, and reports whether one worked.
func stop(process *os.Process, terminal *terminal, ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	default:
	}
	for _, try := range []func(){
		func() {
			terminal.interrupt()
			_ = syscall.Kill(-process.Pid, syscall.SIGTERM)
		},
		terminal.close,
		func() { _ = syscall.Kill(-process.Pid, syscall.SIGKILL) },
	} {
		try()
		select {
		case <-ended:
			return true
		case <-time.After(windUp):
		}
	}
	return false
}
