// Package subagents runs subagents: the same loop in another cell. The task tool,
// orchestrate, peak and the architect differ only in whom they start, and in what
// they do with the work.
package subagents

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/context/media"
	"nullray/agent/store/checkpoint/rewind"
	"nullray/agent/tools/todo"
	"nullray/agent/workflow/plan"
	"nullray/agent/workflow/subagents/worktree"
	"nullray/agent/workflow/verify"
	"nullray/profiles"
	"nullray/profiles/setting"
)

// Conversation is what a Coordinator works with, of its own conversation or of a subagent's.
type Conversation struct {
	*app.App
	Todo        *todo.List
	Planner     *plan.Planner
	Verifier    *verify.Verifier
	Attachments *media.Attachments
	Log         string // a subagent's, relative to the workspace
}

// Equip gives a bare App the parts of a subagent. prompt is its role, and edited is told of each file that it edits.
type Equip func(a *app.App, prompt string, edited func(path string)) Conversation

// Coordinator runs the subagents of one conversation. They start none of their own.
type Coordinator struct {
	app      Conversation
	equip    Equip
	seats    chan struct{} // a token for each task at work
	patience patience

	mu        sync.Mutex // guards what follows
	subagents []*subagent
	batch     *batch // the one that a new writer joins

	landing sync.Mutex
	merged  bool // work has landed since the last check
	landed  worktree.Landed

	contest *contest  // the last, for /pick
	picked  *subagent // what the next turn applies
	failure string    // of the check that ended the last turn
}

// New takes the way to make a subagent.
func New(own Conversation, equip Equip) *Coordinator {
	return &Coordinator{app: own, equip: equip, seats: make(chan struct{}, setting.Subagents.In(own.Settings()))}
}

// Modes are orchestrate and peak, unless subagents are off.
func (c *Coordinator) Modes() []app.Mode {
	if !c.enabled() {
		return nil
	}
	return []app.Mode{
		{Name: setting.ModeOrchestrate, Help: "splits the work among subagents, and merges it", ReadOnly: true, Prompt: orchestratePrompt},
		{Name: setting.ModePeak, Help: "makes several attempts at once, and takes the best", ReadOnly: true},
	}
}

// Commands are /parallel, /peak, /pick and /agents, unless subagents are off.
func (c *Coordinator) Commands() []app.Command {
	if !c.enabled() {
		return nil
	}
	return []app.Command{
		{Name: "parallel", Usage: "[TASK]", Help: "switch to orchestrate mode", Run: c.parallelCommand},
		{Name: "peak", Usage: "[2-8] [TASK]", Help: "switch to peak mode", Run: c.peakCommand},
		{Name: "pick", Usage: "[N]", Help: "show the last candidates, or take another", Run: c.pickCommand},
		{Name: "agents", Usage: "[N]", Help: "list the subagents, or show one's report", Run: c.agentsCommand},
	}
}

func (c *Coordinator) enabled() bool { return cap(c.seats) > 0 }

// mayWrite holds in the modes that change the workspace, themselves or through subagents.
func (c *Coordinator) mayWrite() bool {
	return !setting.IsReadOnlyMode(c.app.Mode().Name) && c.app.Gate() > agent.GateRead
}

func (c *Coordinator) workspace() worktree.Workspace {
	a := c.app
	return worktree.Workspace{Dir: a.Workspace, Top: a.RepositoryTop, Cell: a.EditCell, Excluded: rewind.OwnState(a.Workspace, a.Settings().Dirs), Landed: &c.landed, Pool: c.pool()}
}

func (c *Coordinator) pool() worktree.Pool {
	a, settings := c.app, c.app.Settings()
	if settings.Dirs.State == "" {
		return worktree.Pool{}
	}
	return worktree.NewPool(filepath.Join(settings.Dirs.State, "agent", "worktrees"), setting.WorktreeQuota.In(settings), a.Workspace)
}

// Amend says in a print run's report which check of the merged work failed.
func (c *Coordinator) Amend(report *app.Report) {
	if report.Stopped == verify.VerifyFailed && c.failure != "" {
		report.Err = c.failure
	}
}

// Start saves the work that a killed run has left in worktrees, and thins out the pool.
func (c *Coordinator) Start(ctx context.Context) error {
	if _, err := c.app.Root.Lstat(profiles.Worktrees); err == nil {
		for _, note := range c.workspace().Sweep(ctx, c.mayWrite()) {
			c.app.Notice("%s", note)
		}
	}
	go c.pool().Prune() // what an exit cuts short, the next start finishes
	return nil
}

// AroundTurn runs candidates in place of the loop, or checks what subagents have merged.
func (c *Coordinator) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	settings := c.app.Settings()
	c.failure = ""
	c.landed.Forget()
	switch mode := setting.ModeIn(settings); {
	case c.picked != nil:
		return c.applyPicked(ctx, prompt)
	case !c.enabled() && (mode == setting.ModeOrchestrate || mode == setting.ModePeak):
		return agent.Outcome{}.Stop(ctx, setting.ErrNoSubagents)
	case mode == setting.ModeOrchestrate:
		return c.orchestrate(ctx, next, prompt)
	case mode == setting.ModePeak:
		return c.peak(ctx, prompt, editor)
	case mode == setting.ModeAsk && c.enabled() && setting.Print.In(settings) && setting.Samples.In(settings) > 1:
		return c.peak(ctx, prompt, answerer)
	}
	return next(ctx, prompt)
}

// begin starts a run of worktrees.
func (c *Coordinator) begin(ctx context.Context) (*worktree.Run, error) {
	if c.app.Gate() == agent.GateRead {
		return nil, errors.New("a subagent's gate is its parent's at most, and gate 0 writes nothing; raise it with --gate")
	}
	if c.contest != nil {
		return c.workspace().Begin(ctx, c.contest.run)
	}
	return c.workspace().Begin(ctx, nil)
}

func (c *Coordinator) parallelCommand(ctx context.Context, task string) error {
	return c.switchTo(ctx, setting.ModeOrchestrate, task)
}

func (c *Coordinator) peakCommand(ctx context.Context, args string) error {
	first, task, _ := strings.Cut(args, " ")
	count, err := strconv.Atoi(first)
	switch {
	case err != nil:
		task = args
	case count < 2 || count > setting.MaxCandidates:
		return fmt.Errorf("peak makes 2 to %d attempts, not %d", setting.MaxCandidates, count)
	default:
		if err := c.app.Set(setting.Samples.Entry, first); err != nil {
			return err
		}
	}
	return c.switchTo(ctx, setting.ModePeak, strings.TrimSpace(task))
}

func (c *Coordinator) switchTo(ctx context.Context, mode, task string) error {
	if setting.Print.In(c.app.Settings()) {
		return fmt.Errorf("under --print, use --mode %s", mode)
	}
	if err := c.app.Submit(ctx, "/mode "+mode); err != nil || task == "" {
		return err
	}
	c.app.Turn(ctx, task)
	return nil
}
