// Package capture is how a jailed process runs commands in a cell and keeps their output.
package capture

import (
	"context"
	"errors"
	"io"
	"os"

	"nullray/jail/cell"
	"nullray/jail/cell/signs"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/sandbox"
)

// Client is a cell whose commands' output can be captured.
type Client struct{ *cell.Client }

// NewCell gives the agent a cell, which starts at its first use.
func NewCell(supervisor *wire.Conn, spec cell.Spec) *Client {
	return &Client{cell.NewClient(cell.Source{
		Start: func(ctx context.Context) (cell.Handle, wire.Files, error) {
			return protocol.StartCell.CallFiles(ctx, supervisor, spec, nil)
		},
		PostMortem: func(ctx context.Context, handle cell.Handle) (cell.Result, error) {
			return protocol.PostMortem.Call(ctx, supervisor, handle)
		},
	})}
}

// Capture is Run on readers and writers, any of which may be nil. A stdin that is a file is given as it is. If stdout and
// stderr are the same writer they share a pipe, and so keep their order. It returns
// when the command does, even if a process in the background holds its output.
func (c *Client) Capture(ctx context.Context, command cell.Command, stdin io.Reader, stdout, stderr io.Writer) (cell.Result, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stdio cell.Stdio
	if file, isFile := stdin.(*os.File); isFile {
		stdio.In = file
	} else if stdin != nil {
		var err error
		stdio.In, err = cell.Feed(stdin)
		if err != nil {
			return cell.Result{}, err
		}
		defer stdio.In.Close()
	}
	overflow := func() { stop(cell.ErrOutputCap) }
	errs, err := cell.NewDrain(stderr, cell.MaxOutput, overflow)
	if err != nil {
		return cell.Result{}, err
	}
	out := errs
	if stdout != stderr {
		out, err = cell.NewDrain(stdout, cell.MaxOutput, overflow)
		if err != nil {
			errs.Finish()
			return cell.Result{}, err
		}
	}
	return c.drained(ctx, running, command, stdio, out, errs)
}

// CaptureTerminal is Capture on a pty from OpenTerminal. It takes over both ends.
func (c *Client) CaptureTerminal(ctx context.Context, command cell.Command, master, slave *os.File, output io.Writer) (cell.Result, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	drain := cell.DrainFrom(master, slave, output, cell.MaxOutput, func() { stop(cell.ErrOutputCap) })
	command.Terminal = true
	return c.drained(ctx, running, command, cell.Stdio{In: slave}, drain, drain)
}

// drained runs a command until running ends, which the output cap may do.
func (c *Client) drained(ctx, running context.Context, command cell.Command, stdio cell.Stdio, out, errs *cell.Drain) (cell.Result, error) {
	stdio.Out, stdio.Err = out.End, errs.End
	result, err := c.Run(running, command, stdio)
	out.Finish()
	errs.Finish()
	if errors.Is(context.Cause(running), cell.ErrOutputCap) {
		result.Cap, err = cell.OutputCap, nil
		result.Notes = append(result.Notes, cell.CapNote(cell.OutputCap, sandbox.Limits{}, 0))
	}
	if err != nil {
		return result, err
	}
	said := errs.Tail()
	// A command that has worked may print anything on a stdout of its own.
	if result.Status != 0 && out != errs {
		said += "\n" + out.Tail()
	}
	if result.Status != 0 || signs.LooksDenied(said) {
		c.Explain(ctx, command, &result, said)
	}
	return result, nil
}
