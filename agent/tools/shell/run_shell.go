// Package shell is run_shell, and the commands that it leaves in the background.
package shell

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/agent/tools/files/charset"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/sandbox/excerpt"
)

const (
	toolName       = "run_shell"
	defaultTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// The kernel takes no longer argument.
	maxCommand = 128<<10 - 1
)

type shellArgs struct {
	Command, Input        string
	Timeout               agent.Number `json:"timeout_ms"`
	Task                  taskID       `json:"task_id"`
	Background, Stop, PTY agent.Flag
}

func (a shellArgs) timeout(otherwise time.Duration) time.Duration {
	if a.Timeout <= 0 {
		return otherwise
	}
	return min(time.Duration(a.Timeout)*time.Millisecond, maxTimeout)
}

func (s *Shell) touches(raw json.RawMessage) (agent.Action, error) {
	a, err := agent.Decode[shellArgs](raw)
	switch {
	case err != nil:
	case a.Command == "" && a.Task == "":
		err = agent.Missing("command")
	case len(a.Command) > maxCommand:
		err = errors.New("the command is over 128 KiB; put it in a file with write_file")
	case strings.ContainsRune(a.Command, 0):
		err = errors.New(`the command holds a NUL; write it as printf '\0'`)
	case a.Input != "":
		a.Command, err = s.fedLine(a)
	}
	return agent.Action{Family: agent.Bash, Command: a.Command}, err
}

func (s *Shell) fedLine(a shellArgs) (string, error) {
	if a.Command != "" {
		return withInput(a.Command, a.Input)
	}
	t, err := s.find(a.Task)
	if err != nil {
		return "", err
	}
	return withInput(t.line, a.Input)
}

// Tool is run_shell.
func (s *Shell) Tool() agent.Tool {
	return agent.Tool{
		Name: toolName,
		Description: "Run a bash command in the workspace, or in workdir; cd does not carry over. Default timeout 120 s. " +
			"background returns a task_id; pass that alone for new output, with timeout_ms to wait, with stop, or with input for its stdin " +
			`(end a line with \n; \u0004 ends the input). pty starts a task on a terminal, for a program that prompts.`,
		Schema: `{"type":"object","properties":{"command":{"type":"string"},"timeout_ms":{"type":"integer"},"background":{"type":"boolean"},"task_id":{"type":"string"},"stop":{"type":"boolean"},` +
			`"input":{"type":"string"},"pty":{"type":"boolean"},"workdir":{"type":"string"}}}`,
		Brief: &agent.Brief{Description: "Run a bash command.", Arguments: []string{"command"}},
		Gate:  agent.GateShell, Essential: true, FollowsMode: true,
		Touches: s.touches, Run: s.run, Forward: forward,
	}
}

// run gets only calls that touches has passed.
func (s *Shell) run(ctx context.Context, call agent.Call) (result agent.Result) {
	args, err := agent.Decode[shellArgs](call.Args)
	switch {
	case err != nil:
	case args.Command == "":
		result, err = s.attend(ctx, args)
	case bool(args.Background || args.PTY):
		result, err = s.start(ctx, args)
	default:
		shown := &tail{began: time.Now()}
		defer s.follow(shown)()
		result = runLine(ctx, s.cell(), args, io.MultiWriter(shown, cmp.Or(call.Output, io.Discard)))
	}
	if err != nil {
		return agent.Failure("%s", shorten.Output(err.Error()))
	}
	return result
}

func runLine(ctx context.Context, client *capture.Client, args shellArgs, also io.Writer) agent.Result {
	var stdin io.Reader
	if args.Input != "" {
		stdin = strings.NewReader(strings.TrimSuffix(args.Input, endOfInput))
	}
	var output excerpt.Writer
	sink := io.MultiWriter(&output, also)
	result, err := client.Capture(ctx, shellCommand(args.Command, args.timeout(defaultTimeout)), stdin, sink, sink)
	return report(output.Take(), result, err)
}

func shellCommand(line string, timeout time.Duration) cell.Command {
	// Nobody could close an editor, such as the one that "git rebase --continue" opens.
	return cell.Command{Argv: []string{"bash", "-c", "--", line}, Env: []string{"EDITOR=true"}, Timeout: timeout}
}

func report(output string, result cell.Result, err error) agent.Result {
	var notes []string
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		notes = append(notes, "interrupted")
	case err != nil:
		notes = append(notes, err.Error())
	case result.Signal != 0:
		notes = append(notes, fmt.Sprintf("exit status %d (%v)", result.Status, result.Signal))
	case result.Status != 0:
		notes = append(notes, fmt.Sprintf("exit status %d", result.Status))
	}
	failed := len(notes) > 0 || result.Cap != ""
	notes = append(notes, result.Notes...)
	if len(notes) == 0 && output == "" {
		notes = append(notes, "no output")
	}
	return agent.Result{Text: annotate(output, notes...), Failed: failed}
}

// NotesAfter gives what follows a command's clipped output in its result.
func NotesAfter(result, output string) (notes string, found bool) {
	notes, found = strings.CutPrefix(result, charset.Readable([]byte(output)))
	return strings.TrimPrefix(notes, "\n"), found
}

// annotate puts each note on a line of its own after a command's output.
func annotate(output string, notes ...string) string {
	text := charset.Readable([]byte(output))
	for _, note := range notes {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += "[" + note + "]"
	}
	return text
}
