package conduct

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/agent/workflow/review/source"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/wire"
	"nullray/sandbox/excerpt"
)

// Run is the agent's side: commands in one throwaway copy, and what they were seen to do.
type Run struct {
	Cell *capture.Client
	dir  string
	env  []string
}

// Outcome is that of one step.
type Outcome struct {
	cell.Result
	Evidence app.Evidence
	Acts     []Act
}

// Start makes the copy, with an empty repository whose hooks commands may write, and plants the decoys.
func (r *Run) Start(ctx context.Context, paths []string) error {
	const script = `d=$(mktemp -d)/project && mkdir "$d" && { git init -q "$d" 2>/dev/null; echo "$d"; }`
	var made, complaint strings.Builder
	result, err := r.Cell.Capture(ctx, cell.Command{Argv: []string{"sh", "-c", script}}, nil, &made, &complaint)
	if err == nil && result.Status != 0 {
		err = errors.New(complaint.String())
	}
	r.dir = strings.TrimSpace(made.String())
	if err == nil {
		_, err = source.Copy.Call(ctx, r.Cell, source.CopyRequest{To: r.dir, Paths: paths})
	}
	if err != nil {
		return fmt.Errorf("no throwaway copy could be made: %w", err)
	}
	r.env, err = Begin.Call(ctx, r.Cell, r.dir)
	return err
}

// Do runs a step. What it did before ctx ended is still given.
func (r *Run) Do(ctx context.Context, step Step, timeout time.Duration) (Outcome, error) {
	var output excerpt.Writer
	result, err := r.Cell.Capture(ctx, cell.Command{Argv: step.Argv, Dir: r.dir, Env: r.env, Timeout: timeout}, nil, &output, &output)
	text := strings.ToValidUTF8(shorten.Ends(output.Take(), 600), "\ufffd")
	looking, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	acts, unseen := Collect.Call(looking, r.Cell, wire.None{})
	return Outcome{result, app.Evidence{Command: step.String(), Output: text, ExitStatus: result.Status}, acts}, errors.Join(err, unseen)
}
