package subagents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/permit"
	"nullray/agent/workflow/subagents/worktree"
	"nullray/agent/workflow/verify"
	"nullray/jail/cell/capture"
	"nullray/profiles/setting"
)

// subagent is one subagent. Only its progress is safe for concurrent use.
type subagent struct {
	progress
	coordinator *Coordinator
	role        role
	model       string
	place       int // in its batch or contest, from 1

	app     Conversation   // zero unless it is open
	tree    *worktree.Tree // nil for a reader
	outcome agent.Outcome
	err     error           // why its work does not count
	work    worktree.Work   // its own, before any merge
	spared  []worktree.Work // each collection that had to put the user's files back
	partial bool            // some of its work did not land with the rest
	check   verify.Result
	notes   []string // what became of its work
	patch   string   // where a candidate is saved
}

// enlist adds a subagent to those that /agents shows. Without a label it gets its number.
func (c *Coordinator) enlist(r role, model, label, task string) *subagent {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := &subagent{coordinator: c, role: r, model: model, check: verify.Result{Verdict: verify.NotRun}}
	m.number, m.task, m.activity = len(c.subagents)+1, headline(task), "waiting"
	m.label = cmp.Or(label, fmt.Sprintf("agent %d (%s)", m.number, r.name))
	c.subagents = append(c.subagents, m)
	return m
}

// settingsFor never gives more than the parent has.
func (c *Coordinator) settingsFor(r role) (settings *setting.Settings, err error) {
	settings = c.app.Settings()
	perms, loosest := c.app.Perms(), setting.PermsAdaptive
	if setting.Auto.In(settings) {
		loosest = perms
	}
	loosest = cmp.Or(setting.SubagentPerms.In(settings), loosest)
	if permit.Looser(perms, loosest) {
		perms = loosest
	}
	for _, set := range [...]setting.Assignment{
		{Entry: setting.Mode.Entry, Value: r.mode}, {Entry: setting.Perms.Entry, Value: string(perms)},
		{Entry: setting.Gate.Entry, Value: strconv.Itoa(int(c.app.Gate()))}, {Entry: setting.Elevate.Entry, Value: string(setting.ElevateDeny)},
	} {
		settings, err = settings.With(set.Entry, set.Value)
		if err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// open makes the subagent's App, in a worktree of run's if that is not nil.
func (m *subagent) open(ctx context.Context, run *worktree.Run) (err error) {
	m.begin()
	parent := m.coordinator.app.App
	host, own := parent.Host, parent.ReadCell
	settings, err := m.coordinator.settingsFor(m.role)
	if err != nil {
		return err
	}
	if run != nil {
		m.doing("copying the workspace")
		m.tree, err = run.Add(ctx, m.place)
		if err != nil {
			return err
		}
		host.Root, err = m.tree.Open()
		if err != nil {
			return err
		}
		host.RepositoryTop = m.tree.Top()
		host.Workspace, own = m.tree.Dir(), capture.NewCell(parent.Supervisor, m.tree.Spec())
	}
	a, err := app.New(host, settings, parent)
	if err != nil {
		return err
	}
	a.ReadCell, a.EditCell, a.UI = own, own, m
	a.Client = parent.Client.For(m.model)
	a.Model = a.Client
	m.app = m.coordinator.equip(a, m.role.prompt, m.edited)
	m.watch(m.app)
	return a.Start(ctx)
}

func (m *subagent) edited(path string) {
	if m.tree != nil {
		m.tree.Edited(path)
	}
}

// turn gives an error unless the subagent finished.
func (m *subagent) turn(ctx context.Context, prompt string) error {
	limited, cancel := m.coordinator.limit(ctx)
	defer cancel()
	heard := len(m.app.OwnDenials())
	m.outcome = m.app.Turn(limited, prompt)
	var denied []string
	for _, denial := range m.app.OwnDenials()[heard:] {
		denied = append(denied, fmt.Sprintf("It was denied %s %.200q: %s.", denial.Tool, denial.Subject, denial.Reason))
	}
	m.notes = append(m.notes, firstOf(slices.Compact(denied))...)
	switch outcome := m.outcome; {
	case outcome.Stopped == agent.Done && !outcome.Partial:
		return nil
	case ctx.Err() != nil:
		return errInterrupted
	case limited.Err() != nil:
		return context.Cause(limited)
	case outcome.Err != nil:
		return outcome.Err
	case outcome.Stopped == agent.MaxSteps:
		return fmt.Errorf("it was unfinished after %d steps, the most that it may take", outcome.Steps)
	case outcome.Partial && m.role.merges && strings.TrimSpace(outcome.Text) == "" && outcome.Steps > 1:
		return nil // small models often end their work without a word
	case outcome.Partial:
		return errors.New("its last reply was cut short, empty or not what was asked for")
	}
	return fmt.Errorf("it stopped: %s", m.outcome.Stopped)
}

var errInterrupted = errors.New("it was interrupted")

// collect runs after an interrupt too, so that the work can be kept.
func (m *subagent) collect(ctx context.Context) (err error) {
	if m.tree != nil && m.role.merges {
		m.work, err = m.tree.Collect(context.WithoutCancel(ctx))
		m.noteSpared(m.work)
	}
	return err
}

func (m *subagent) changed() bool { return len(m.work.Paths)+len(m.work.Left) > 0 }

// close ends the subagent's cell and removes its worktree.
func (m *subagent) close(state string) {
	var err error
	if m.app.App != nil {
		err = m.app.Close()
	}
	if m.app.App != nil && m.tree != nil {
		m.app.EditCell.End(context.Background()) // the worktree may go to another subagent
		err = errors.Join(err, m.app.Root.Close())
	}
	if m.tree != nil {
		err = errors.Join(err, m.tree.Remove())
	}
	if err != nil {
		m.coordinator.app.Notice("%s: %v", m.label, err)
	}
	if m.err != nil {
		state = "failed: " + m.err.Error()
	}
	m.end(state, m.outcome.Text)
	m.app, m.tree = Conversation{}, nil
}

// limit bounds one turn of a subagent. It ends ahead of the whole run's deadline,
// which leaves time to use the others' work.
func (c *Coordinator) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	allowed, why := setting.SubagentTimeout.In(c.app.Settings()), setting.SubagentTimeout.Name
	if deadline, ok := ctx.Deadline(); ok {
		if left := time.Until(deadline) / 10 * 9; allowed == 0 || left < allowed {
			allowed, why = max(left, 1), "the time that the run has left"
		}
	}
	limited, cancel := context.WithCancelCause(ctx)
	if allowed > 0 {
		go func() {
			if c.patience.outlast(limited, allowed) {
				cancel(fmt.Errorf("it was still working after %s, which is %s", allowed.Round(time.Second), why))
			}
		}()
	}
	return limited, func() { cancel(nil) }
}
