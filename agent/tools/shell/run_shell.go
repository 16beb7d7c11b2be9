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
	"nullray/agent/tools/files/charset"
	"nullray/jail/cell"
	"nullray/sandbox/excerpt"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = time.Hour
	// The kernel takes no longer argument.
	maxCommand = 128<<10 - 1
)

type shellArgs struct {
	Command          string
	Timeout          agent.Number `json:"timeout_ms"`
	Task             taskID       `json:"task_id"`
	Background, Stop agent.Flag
}

func (a shellArgs) timeout(otherwise time.Duration) time.Duration {
	if a.Timeout <= 0 {
		return otherwise
	}
	return min(time.Duration(a.Timeout)*time.Millisecond, maxTimeout)
}

func touches(raw json.RawMessage) (agent.Action, error) {
	a, err := agent.Decode[shellArgs](raw)
	switch {
	case err != nil:
	case a.Command == "" && a.Task == "":
		err = agent.Missing("command")
	case len(a.Command) > maxCommand:
		err = errors.New("the command is over 128 KiB; put it in a file with write_file")
	case strings.ContainsRune(a.Command, 0):
		err = errors.New(`the command holds a NUL; write it as printf '\0'`)
	}
	return agent.Action{Family: agent.Bash, Command: a.Command}, err
}

// Tool is run_shell.
func (s *Shell) Tool() agent.Tool {
	return agent.Tool{
		Name: "run_shell",
		Description: "Run a bash command in the workspace, with no stdin; cd does not carry over. Default timeout 120 s. " +
			"background returns a task_id; pass that alone for new output, with timeout_ms to wait, or with stop.",
		Schema: `{"type":"object","properties":{"command":{"type":"string"},"timeout_ms":{"type":"integer"},"background":{"type":"boolean"},"task_id":{"type":"string"},"stop":{"type":"boolean"}}}`,
		Brief:  &agent.Brief{Description: "Run a bash command.", Arguments: []string{"command"}},
		Gate:   agent.GateShell, Essential: true,
		Touches: touches, Run: s.run,
	}
}

// run gets only calls that touches has passed.
func (s *Shell) run(ctx context.Context, call agent.Call) (result agent.Result) {
	args, err := agent.Decode[shellArgs](call.Args)
	switch {
	case err != nil:
	case args.Command == "":
		result, err = s.check(ctx, args)
	case bool(args.Background):
		result, err = s.start(ctx, s.cell(), args)
	default:
		result = runLine(ctx, s.cell(), args.Command, args.timeout(defaultTimeout), call.Output)
	}
	if err != nil {
		return agent.Failure("%s", excerpt.Clip(err.Error()))
	}
	return result
}

func runLine(ctx context.Context, client *cell.Client, line string, timeout time.Duration, also io.Writer) agent.Result {
	var output excerpt.Writer
	sink := io.MultiWriter(&output, cmp.Or(also, io.Discard))
	result, err := client.Capture(ctx, shellCommand(line, timeout), nil, sink, sink)
	return report(output.Take(), result, err)
}

func shellCommand(line string, timeout time.Duration) cell.Command {
	return cell.Command{Argv: []string{"bash", "-c", "--", line}, Timeout: timeout}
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
