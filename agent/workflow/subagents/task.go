package subagents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/agent/workflow/subagents/worktree"
	"nullray/profiles"
	"nullray/profiles/setting"
)

type taskArgs struct {
	Prompt      string `json:"prompt"`
	Role        string `json:"subagent_type"`
	Description string `json:"description"`
	Model       string `json:"model"`
}

// Tools declares the task tool where it is the only way to work, and lists it by name elsewhere.
func (c *Coordinator) Tools() []agent.Tool {
	if !c.enabled() {
		return nil
	}
	coordinates := c.app.Mode().Name == setting.ModeOrchestrate
	return []agent.Tool{{
		Name: "task", Parallel: true, Whole: true, Essential: coordinates, Rare: !coordinates, Run: c.runTask,
		Description: "Hand work to a subagent, and get its report. It sees only the prompt. Tasks in one reply run at once. " +
			"explore, review and architect read; edit works in its own copy, which is then merged; verify runs checks in a copy that is thrown away.",
		Schema: `{"type":"object","properties":{"description":{"type":"string","description":"a few words"},"prompt":{"type":"string"},` +
			`"subagent_type":{"type":"string","enum":["explore","edit","review","verify","architect"]},` +
			`"model":{"type":"string","description":"only if the user names one"}},"required":["prompt","subagent_type"]}`,
	}}
}

func (c *Coordinator) runTask(ctx context.Context, call agent.Call) agent.Result {
	args, err := agent.Decode[taskArgs](call.Args)
	if err != nil {
		return agent.Failure("%v", err)
	}
	m, err := c.enlistFor(args)
	if err != nil {
		return agent.Failure("%v", err)
	}
	if m.role.mode == setting.ModeEdit {
		c.write(ctx, m, args.Prompt)
	} else {
		m.err = c.seated(ctx, m, nil, args.Prompt)
		m.close("done")
	}
	return m.result()
}

func (c *Coordinator) enlistFor(args taskArgs) (*subagent, error) {
	r, err := findRole(args.Role)
	switch {
	case err != nil:
		return nil, fmt.Errorf("subagent_type: %w", err)
	case strings.TrimSpace(args.Prompt) == "":
		return nil, errors.New("the argument prompt is missing")
	case r.mode == setting.ModeEdit && !c.mayWrite():
		why := fmt.Sprintf("a subagent has no more than its parent, which is in %s mode at gate %d", c.app.Mode().Name, c.app.Gate())
		c.app.Refused("task", r.name, why)
		return nil, fmt.Errorf("denied: %s; use explore or review", why)
	}
	name, err := c.modelFor(r, args.Model)
	if err != nil {
		return nil, err
	}
	return c.enlist(r, name, "", cmp.Or(args.Description, args.Prompt)), nil
}

// seated does a task once one of the seats is free.
func (c *Coordinator) seated(ctx context.Context, m *subagent, run *worktree.Run, prompt string) error {
	select {
	case c.seats <- struct{}{}:
		defer func() { <-c.seats }()
	case <-ctx.Done():
		return errInterrupted
	}
	if err := m.open(ctx, run); err != nil {
		return err
	}
	return cmp.Or(m.turn(ctx, prompt), m.collect(ctx))
}

// result is the subagent's report, between what nullray knows to be so.
func (m *subagent) result() agent.Result {
	head := m.label + " finished."
	if m.err != nil {
		head = fmt.Sprintf("%s failed: %v.", m.label, m.err)
	}
	if m.err != nil && m.changed() {
		head += " Its changes are not in the workspace."
	}
	text := strings.Join(slices.Concat([]string{head}, m.notes), "\n")
	if report := strings.TrimSpace(m.outcome.Text); report != "" {
		text += "\n\nIts report:\n" + shorten.Output(report)
	}
	return agent.Result{Text: text, Failed: m.err != nil}
}

// batch is the writers that work at the same time. They start from the same files,
// and their work lands together, when the last has finished.
type batch struct {
	run       func() (*worktree.Run, error)
	working   int
	subagents []*subagent
	settled   chan struct{}
}

func (c *Coordinator) write(ctx context.Context, m *subagent, prompt string) {
	b := c.join(ctx, m)
	run, err := b.run()
	m.err = err
	if err == nil {
		m.err = c.seated(ctx, m, run, prompt)
	}
	m.doing("waiting for the others")
	if c.leave(b) {
		c.settle(ctx, run, b.subagents)
		close(b.settled)
	}
	<-b.settled
}

func (c *Coordinator) join(ctx context.Context, m *subagent) *batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.batch == nil {
		c.batch = &batch{settled: make(chan struct{}), run: sync.OnceValues(func() (*worktree.Run, error) { return c.begin(ctx) })}
	}
	c.batch.working, c.batch.subagents = c.batch.working+1, append(c.batch.subagents, m)
	m.place = len(c.batch.subagents)
	return c.batch
}

func (c *Coordinator) leave(b *batch) (last bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.working--
	if b.working == 0 {
		c.batch = nil
	}
	return b.working == 0
}

// settle lands what a batch has finished, keeps the rest, and clears up. run is nil if it could not begin.
func (c *Coordinator) settle(ctx context.Context, run *worktree.Run, subagents []*subagent) {
	c.integrate(ctx, run, slices.DeleteFunc(slices.Clone(subagents), func(m *subagent) bool { return m.err != nil || !m.changed() }))
	var closing sync.WaitGroup
	for _, m := range subagents {
		state := "done"
		m.account(ctx, run, m.err == nil)
		switch {
		case m.err != nil:
		case m.changed():
			state = "merged"
		case m.role.merges:
			m.notes = append(m.notes, "It changed no file.")
		}
		closing.Go(func() { m.close(state) })
	}
	closing.Wait()
	if run != nil {
		c.closeRun(run)
	}
}

func (c *Coordinator) closeRun(run *worktree.Run) {
	if err := run.Close(); err != nil {
		c.app.Notice("the next start clears what is left in %s: %v", profiles.Worktrees, err)
	}
}
