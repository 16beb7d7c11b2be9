// Package crew runs subagents: the same loop in another cell. The task tool,
// orchestrate, peak and the architect differ only in whom they start, and in what
// they do with the work.
package crew

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/checkpoint/rewind"
	"nullray/agent/crew/worktree"
	"nullray/agent/verify"
	"nullray/profiles"
)

// crew is the subagents of one App. They start none of their own.
type crew struct {
	app      *app.App
	seats    chan struct{} // a token for each task at work
	patience patience

	mu      sync.Mutex // guards what follows
	members []*member
	batch   *batch // the one that a new writer joins

	landing sync.Mutex
	merged  bool // work has landed since the last check
	landed  worktree.Landed

	contest *contest // the last, for /pick
	picked  *member  // what the next turn applies
	failure string   // of the check that ended the last turn
}

// Install adds the task tool, orchestrate and peak. Its place is inside the plan's budget.
func Install(a *app.App) error {
	if a.Parent != nil {
		return nil
	}
	c := &crew{app: a, seats: make(chan struct{}, profiles.Subagents.In(a.Settings()))}
	app.Provide(a, c)
	app.Provide(a, app.Live(c.liveLines))
	a.OnStart = append(a.OnStart, c.start)
	a.OnClose = append(a.OnClose, c.dropContest)
	a.AroundTurn = append(a.AroundTurn, c.aroundTurn)
	if !c.enabled() {
		return nil
	}
	a.LateTools = append(a.LateTools, c.tools)
	a.Modes = append(a.Modes,
		app.Mode{Name: profiles.ModeOrchestrate, Help: "splits the work among subagents, and merges it", ReadOnly: true, Prompt: orchestratePrompt},
		app.Mode{Name: profiles.ModePeak, Help: "makes several attempts at once, and takes the best", ReadOnly: true})
	a.Commands = append(a.Commands,
		app.Command{Name: "parallel", Usage: "[TASK]", Help: "switch to orchestrate mode", Run: c.parallelCommand},
		app.Command{Name: "peak", Usage: "[2-8] [TASK]", Help: "switch to peak mode", Run: c.peakCommand},
		app.Command{Name: "pick", Usage: "[N]", Help: "show the last candidates, or take another", Run: c.pickCommand},
		app.Command{Name: "agents", Usage: "[N]", Help: "list the subagents, or show one's report", Run: c.agentsCommand})
	return nil
}

func (c *crew) enabled() bool { return cap(c.seats) > 0 }

// mayWrite holds in the modes that change the workspace, themselves or through subagents.
func (c *crew) mayWrite() bool {
	return !profiles.IsReadOnlyMode(c.app.Mode().Name) && c.app.Gate() > agent.GateRead
}

func (c *crew) workspace() worktree.Workspace {
	a := c.app
	return worktree.Workspace{Dir: a.Workspace, Cell: a.EditCell, Excluded: rewind.OwnState(a.Workspace, a.Settings().Dirs), Landed: &c.landed}
}

func (c *crew) start(ctx context.Context) error {
	c.app.OnReport = append(c.app.OnReport, func(report *app.Report) { // after the verifier's own
		if report.Stopped == verify.VerifyFailed && c.failure != "" {
			report.Err = c.failure
		}
	})
	if _, err := c.app.Root.Lstat(profiles.Worktrees); err == nil {
		for _, note := range c.workspace().Sweep(ctx, c.mayWrite()) {
			c.app.Notice("%s", note)
		}
	}
	return nil
}

func (c *crew) aroundTurn(next app.TurnFunc) app.TurnFunc {
	return func(ctx context.Context, prompt string) agent.Outcome {
		settings := c.app.Settings()
		c.failure = ""
		c.landed.Forget()
		switch mode := profiles.ModeIn(settings); {
		case c.picked != nil:
			return c.applyPicked(ctx, prompt)
		case !c.enabled() && (mode == profiles.ModeOrchestrate || mode == profiles.ModePeak):
			return agent.Outcome{}.Stop(ctx, profiles.ErrNoSubagents)
		case mode == profiles.ModeOrchestrate:
			return c.orchestrate(ctx, next, prompt)
		case mode == profiles.ModePeak:
			return c.peak(ctx, prompt, editor)
		case mode == profiles.ModeAsk && c.enabled() && profiles.Print.In(settings) && profiles.Samples.In(settings) > 1:
			return c.peak(ctx, prompt, answerer)
		}
		return next(ctx, prompt)
	}
}

// begin starts a run of worktrees.
func (c *crew) begin(ctx context.Context) (*worktree.Run, error) {
	if c.app.Gate() == agent.GateRead {
		return nil, errors.New("a subagent's gate is its parent's at most, and gate 0 writes nothing; raise it with --gate")
	}
	return c.workspace().Begin(ctx)
}

func (c *crew) parallelCommand(ctx context.Context, task string) error {
	return c.switchTo(ctx, profiles.ModeOrchestrate, task)
}

func (c *crew) peakCommand(ctx context.Context, args string) error {
	first, task, _ := strings.Cut(args, " ")
	count, err := strconv.Atoi(first)
	switch {
	case err != nil:
		task = args
	case count < 2 || count > profiles.MaxCandidates:
		return fmt.Errorf("peak makes 2 to %d attempts, not %d", profiles.MaxCandidates, count)
	default:
		if err := c.app.Set(profiles.Samples.Entry, first); err != nil {
			return err
		}
	}
	return c.switchTo(ctx, profiles.ModePeak, strings.TrimSpace(task))
}

func (c *crew) switchTo(ctx context.Context, mode, task string) error {
	if profiles.Print.In(c.app.Settings()) {
		return fmt.Errorf("under --print, use --mode %s", mode)
	}
	if err := c.app.Submit(ctx, "/mode "+mode); err != nil || task == "" {
		return err
	}
	c.app.Turn(ctx, task)
	return nil
}

// table aligns rows whose columns are separated by tabs.
func table(rows []string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprint(columns, strings.Join(rows, "\n"))
	_ = columns.Flush()
	return text.String()
}
