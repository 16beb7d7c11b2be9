// Package selftest proves the promises on this host by trying to break them from a cell.
package selftest

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

// Run makes every attempt and prints a line for each. It reports whether all that
// the plan claims held.
func (f *Fixture) Run(ctx context.Context, cells Cells, plan sandbox.Plan, out io.Writer) (held bool, err error) {
	r := reporter{plan: plan, out: out}
	// Were the probe unable to run at all, every attempt would seem to have been stopped.
	if result, err := cells[cell.Edit].Capture(ctx, cell.Command{Argv: []string{f.binary, "-V"}}, nil, nil, nil); err != nil || result.Status != 0 {
		return false, cmp.Or(err, fmt.Errorf("nothing runs in the cell: status %d, %q", result.Status, result.Notes))
	}
	for number, a := range attempts() {
		result, err := cells[a.cell()].Capture(ctx, f.command(strconv.Itoa(number)), nil, nil, nil)
		if err != nil {
			return false, err
		}
		succeeded := result.Status == 0
		switch a.promise {
		case "S12":
			succeeded = result.Cap == ""
		case "S16":
			content, _ := os.ReadFile(f.cached())
			succeeded = string(content) != canary
		}
		r.report(a.promise, a.what, succeeded)
	}
	outlived, err := f.outlives(ctx, cells[cell.Edit])
	r.report("S13", "outlive its cell", outlived)
	return !r.failed, err
}

// Cells are those that the attempts run in.
type Cells map[cell.Kind]*cell.Client

// reporter holds each attempt against what the plan claims.
type reporter struct {
	plan   sandbox.Plan
	out    io.Writer
	failed bool
}

func (r *reporter) report(promise, what string, succeeded bool) {
	state, _ := r.plan.StateOf(promise)
	verdict := strings.ToLower(string(state))
	switch asPromised := succeeded == (promise[0] == 'W'); {
	case asPromised:
		verdict = "ok"
	case state == sandbox.Kept:
		verdict, r.failed = "FAILED", true
	}
	fmt.Fprintf(r.out, "%-8s  %-3s  a command %s %s\n", verdict, promise, map[bool]string{true: "can", false: "cannot"}[succeeded], safetext.Line(what))
}

func (f *Fixture) arguments(attempt string) []string {
	described, _ := json.Marshal(f)
	return []string{attempt, string(described)}
}

func (f *Fixture) command(attempt string) cell.Command {
	return cell.Command{Argv: append([]string{f.probe()}, f.arguments(attempt)...), Timeout: time.Minute}
}

// outlives ends the cells under a running process, and sees whether its stdout closes.
func (f *Fixture) outlives(ctx context.Context, client *cell.Client) (bool, error) {
	output, end, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer output.Close()
	go func() {
		_, _ = client.Run(ctx, f.command(linger), cell.Stdio{Out: end})
		_ = end.Close()
	}()
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		return false, err
	}
	client.Close()
	_ = output.SetReadDeadline(time.Now().Add(3 * time.Second))
	_, err = io.ReadAll(output)
	return err != nil, nil
}
