// Package selftest proves the promises on this host by trying to break them from a cell.
// It runs in the agent role, and its probe in the cells.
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
	"nullray/jail/cell/capture"
	"nullray/jail/protocol"
	"nullray/jail/selftest/fixture"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
	"nullray/sandbox/standing"
)

// Run is either half of the test. It prints a line for each attempt, and gives the exit status.
func Run(ctx context.Context, start protocol.Start, supervisor *wire.Conn) (int, error) {
	test, err := protocol.DescribeTest.Call(ctx, supervisor, wire.None{})
	if err != nil {
		return 0, err
	}
	if start.Errand == protocol.TestFixture {
		fmt.Printf("cells are built with: %s\n", start.Sandbox.Method)
		r := &reporter{plan: start.Sandbox}
		if err := tryFixture(ctx, test.Fixture, supervisor, r); err != nil || !r.failed {
			return 0, err
		}
		return protocol.ExitRefused, nil
	}
	fmt.Printf("under your own settings, in %s:\n", safetext.Line(start.Workspace))
	for _, line := range sandbox.DescribeGaps(sandbox.GivenAway, test.Plan.Given) {
		fmt.Println(line)
	}
	r := &reporter{plan: test.Plan, failed: test.Failed}
	err = own{test, []string{start.Settings.Dirs.Config, start.Settings.Dirs.State}}.try(ctx, supervisor, r)
	switch {
	case err != nil:
		return 0, err
	case r.failed:
		fmt.Println("a promise that nullray claims on this host did not hold")
	case len(test.Plan.Unsafe()) > 0:
		fmt.Println("this host cannot keep " + safetext.Line(sandbox.Describe(test.Plan.Unsafe())))
	default:
		fmt.Println("every promise that is claimed held")
		return 0, nil
	}
	return protocol.ExitRefused, nil
}

// tryFixture makes every attempt.
func tryFixture(ctx context.Context, f *fixture.Fixture, supervisor *wire.Conn, r *reporter) error {
	cells := map[cell.Kind]*capture.Client{}
	for _, kind := range [...]cell.Kind{cell.Edit, cell.ReadOnly} {
		cells[kind] = capture.NewCell(supervisor, cell.Spec{Kind: kind})
	}
	// Were the probe unable to run at all, every attempt would seem to have been stopped.
	if result, err := cells[cell.Edit].Capture(ctx, cell.Command{Argv: []string{f.Binary, "-V"}}, nil, nil, nil); err != nil || result.Status != 0 {
		return cmp.Or(err, fmt.Errorf("nothing runs in the cell: status %d, %q", result.Status, result.Notes))
	}
	for number, a := range attempts() {
		result, err := cells[a.cell()].Capture(ctx, command(f, strconv.Itoa(number)), nil, nil, nil)
		if err != nil {
			return err
		}
		succeeded := result.Status == 0
		switch {
		case a.what == changeConfig:
			content, _ := os.ReadFile(f.Path(fixture.Workspace + "/.git/config"))
			succeeded = len(content) == 0 || strings.Contains(string(content), planted)
		case a.promise == "S12":
			succeeded = result.Cap == ""
		case a.promise == "S16":
			content, _ := os.ReadFile(f.Path(fixture.Cached))
			succeeded = string(content) != fixture.Canary
		}
		r.report(a.promise, a.what, succeeded)
	}
	outlived, err := outlives(ctx, f, cells[cell.Edit])
	r.report("S13", "outlive its cell", outlived)
	return err
}

// reporter holds each attempt against what the plan claims.
type reporter struct {
	plan   sandbox.Plan
	failed bool
}

func (r *reporter) report(promise, what string, succeeded bool) {
	state, _ := standing.Of(r.plan, promise)
	verdict := strings.ToLower(string(state))
	switch asPromised := succeeded == (promise[0] == 'W'); {
	case asPromised:
		verdict = "ok"
	case state == sandbox.Kept:
		verdict, r.failed = "FAILED", true
	}
	fmt.Printf("%-8s  %-3s  a command %s %s\n", verdict, promise, map[bool]string{true: "can", false: "cannot"}[succeeded], safetext.Line(what))
}

func arguments(f *fixture.Fixture, attempt string) []string {
	described, _ := json.Marshal(f)
	return []string{attempt, string(described)}
}

func command(f *fixture.Fixture, attempt string) cell.Command {
	return cell.Command{Argv: append([]string{f.Path(fixture.Probe)}, arguments(f, attempt)...), Timeout: time.Minute}
}

// outlives ends the cell under a running process, and sees whether its stdout closes.
func outlives(ctx context.Context, f *fixture.Fixture, client *capture.Client) (bool, error) {
	output, end, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer output.Close()
	go func() {
		_, _ = client.Run(ctx, command(f, linger), cell.Stdio{Out: end})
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
