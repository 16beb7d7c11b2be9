package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/tools/charset"
	"nullray/jail/cell"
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
	Background, Stop flag
}

func (a shellArgs) timeout(otherwise time.Duration) time.Duration {
	if a.Timeout <= 0 {
		return otherwise
	}
	return min(time.Duration(a.Timeout)*time.Millisecond, maxTimeout)
}

func (a shellArgs) action(*kit) (agent.Action, error) {
	var err error
	switch {
	case a.Command == "" && a.Task == "":
		err = missing("command")
	case len(a.Command) > maxCommand:
		err = errors.New("the command is over 128 KiB; put it in a file with write_file")
	case strings.ContainsRune(a.Command, 0):
		err = errors.New(`the command holds a NUL; write it as printf '\0'`)
	}
	return agent.Action{Family: agent.Bash, Command: a.Command}, err
}

func (k *kit) runShell() agent.Tool {
	return define(k, agent.Tool{
		Name: "run_shell",
		Description: "Run a bash command in the workspace, with no stdin; cd does not carry over. Default timeout 120 s. " +
			"background returns a task_id; pass that alone for new output, with timeout_ms to wait, or with stop.",
		Schema: `{"type":"object","properties":{"command":{"type":"string"},"timeout_ms":{"type":"integer"},"background":{"type":"boolean"},"task_id":{"type":"string"},"stop":{"type":"boolean"}}}`,
		Brief:  &agent.Brief{Description: "Run a bash command.", Arguments: []string{"command"}},
		Gate:   agent.GateShell, Essential: true,
	}, func(ctx context.Context, args shellArgs, call agent.Call) (agent.Result, error) {
		switch {
		case args.Command == "":
			return k.tasks.check(ctx, args)
		case bool(args.Background):
			return k.tasks.start(ctx, k.cell(), args)
		}
		return runLine(ctx, k.cell(), args.Command, args.timeout(defaultTimeout), call.Output), nil
	})
}

func runLine(ctx context.Context, client *cell.Client, line string, timeout time.Duration, also io.Writer) agent.Result {
	var output Output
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
	if notes = append(notes, result.Notes...); len(notes) == 0 && output == "" {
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
