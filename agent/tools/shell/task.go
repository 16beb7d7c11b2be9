package shell

import (
	"context"
	"fmt"
	"io"
	"time"

	"nullray/agent"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/sandbox/excerpt"
)

// task is a command in the background.
type task struct {
	id   taskID
	line string
	cell *capture.Client
	ends

	output  excerpt.Writer
	tail    *tail
	printed chan struct{} // holds a token once there is new output
	stop    context.CancelFunc
	done    chan struct{}
	result  cell.Result // with err, set before done closes
	err     error
}

func (t *task) Write(p []byte) (int, error) {
	_, _ = t.output.Write(p)
	_, _ = t.tail.Write(p)
	select {
	case t.printed <- struct{}{}:
	default:
	}
	return len(p), nil
}

func (t *task) ended() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (t *task) run(ctx context.Context, timeout time.Duration, log io.WriteCloser) {
	defer close(t.done)
	var sink io.Writer = t
	if log != nil {
		defer log.Close()
		sink = io.MultiWriter(sink, log)
	}
	command := shellCommand(t.line, timeout)
	command.Background = true
	if t.isPTY {
		// Nobody would page through its output.
		command.Env = []string{"TERM=dumb", "PAGER=cat", "GIT_PAGER=cat"}
		t.result, t.err = t.cell.CaptureTerminal(ctx, command, t.input, t.stdin, sink)
		return
	}
	defer t.input.Close()
	defer t.stdin.Close()
	t.result, t.err = t.cell.Capture(ctx, command, t.stdin, sink, sink)
}

// await waits a while for the task to end.
func (t *task) await(ctx context.Context, patience time.Duration) {
	select {
	case <-t.done:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

// awaitAnswer waits until the task has printed something and fallen silent, as at a prompt.
func (t *task) awaitAnswer(ctx context.Context) {
	const patience, silence = 5 * time.Second, 500 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var silent <-chan time.Time
	for {
		select {
		case <-t.printed:
			silent = time.After(silence)
		case <-silent:
			return
		case <-t.done:
			return
		case <-ctx.Done():
			return
		}
	}
}

// take gives what the task has printed since last time.
func (t *task) take() string {
	select {
	case <-t.printed:
	default:
	}
	if t.isPTY {
		return plainText(t.output.Take())
	}
	return t.output.Take()
}

func (t *task) news() agent.Result {
	if !t.ended() {
		return agent.Result{Text: annotate(t.take(), fmt.Sprintf("running as task_id %s", t.id))}
	}
	result := report(t.take(), t.result, t.err)
	result.Text = annotate(result.Text, fmt.Sprintf("task %s has ended", t.id))
	return result
}
