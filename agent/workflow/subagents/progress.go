package subagents

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/internal/shorten"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// progress is what the user sees of a subagent.
type progress struct {
	number      int
	label, task string

	mu           sync.Mutex
	activity     string // once it has ended, how
	report       string
	modelName    string
	log          string
	usage        func() app.Usage
	spent        model.Usage
	steps        int
	began, ended time.Time
}

func (p *progress) locked(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *progress) begin()                { p.locked(func() { p.began = time.Now() }) }
func (p *progress) doing(activity string) { p.locked(func() { p.activity = activity }) }

func (p *progress) watch(a Conversation) {
	p.locked(func() { p.modelName, p.usage, p.log = a.Client.Name(), a.Usage, a.Log })
}

func (p *progress) end(state, report string) {
	p.locked(func() {
		if p.usage != nil {
			p.spent = p.usage().Total
		}
		p.activity, p.report, p.ended, p.usage = state, report, time.Now(), nil
	})
}

// figures are the steps, tokens and time, between separators. The caller holds the lock.
func (p *progress) figures(separator string) string {
	took := p.ended.Sub(p.began)
	if p.usage != nil {
		p.spent = p.usage().Total
	}
	if p.began.IsZero() {
		took = 0
	} else if p.ended.IsZero() {
		took = time.Since(p.began)
	}
	return strings.Join([]string{phrase.Count(p.steps, "step"), phrase.Count(p.spent.Total(), "token"), took.Truncate(time.Second).String()}, separator)
}

func headline(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return shorten.Line(line, 60)
}

func (c *Coordinator) roster() []*subagent {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.subagents)
}

// LiveLines has a line for each subagent at work.
func (c *Coordinator) LiveLines() (lines []string) {
	for _, m := range c.roster() {
		m.locked(func() {
			if m.ended.IsZero() {
				lines = append(lines, fmt.Sprintf("%s  %s  %s", m.label, m.figures(", "), m.activity))
			}
		})
	}
	return lines
}

func (c *Coordinator) agentsCommand(_ context.Context, number string) error {
	subagents := c.roster()
	if len(subagents) == 0 {
		c.app.UI.Print("no subagent has run yet")
		return nil
	}
	if number != "" {
		n, _ := strconv.Atoi(number)
		if n < 1 || n > len(subagents) {
			return fmt.Errorf("there is no subagent %s; use 1 to %d", number, len(subagents))
		}
		m := subagents[n-1]
		var text string
		m.locked(func() {
			text = fmt.Sprintf("%s on %s: %s\n%s\n\n%s", m.label, m.modelName, m.task, m.activity, m.report)
			if m.log != "" {
				text = phrase.WithNote(text, "its log is "+m.log)
			}
		})
		c.app.UI.Print(text)
		return nil
	}
	var rows []string
	for _, m := range subagents {
		m.locked(func() {
			rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%s", m.number, m.label, m.modelName, m.figures("\t"), headline(m.activity), m.task))
		})
	}
	c.app.UI.Print(phrase.Table(rows...))
	return nil
}

// Show implements app.UI.
func (m *subagent) Show(event agent.Event) {
	switch e := event.(type) {
	case agent.TurnStarted:
		if m.coordinator.app.Headless {
			m.Print("working on: " + headline(e.Prompt))
		}
	case agent.Requesting:
		m.locked(func() { m.steps, m.activity = m.steps+1, "thinking" })
	case agent.Retrying:
		m.doing("retrying: " + headline(e.Why))
	case agent.CallStarted:
		activity := headline(e.Call.Tool.Name + " " + e.Call.Subject())
		m.doing(activity)
		if m.coordinator.app.Headless && setting.Trace.In(m.coordinator.app.Settings()) {
			m.Print(activity)
		}
	case agent.Notice:
		m.Print(e.Text)
	}
}

// Print implements app.UI.
func (m *subagent) Print(text string) { m.coordinator.app.Notice("%s: %s", m.label, text) }

// Ask implements app.UI. The App has waited its turn already.
func (m *subagent) Ask(ctx context.Context, question app.Question) (app.Answer, error) {
	m.coordinator.patience.asking.Add(1)
	defer m.coordinator.patience.asking.Add(-1)
	question.Title = "[" + m.label + "] " + question.Title
	return m.coordinator.app.UI.Ask(ctx, question)
}

// patience is a clock that stands while the user is asked, since others may be queued behind that prompt.
type patience struct{ asking atomic.Int32 }

// outlast waits until allowed has passed, and is false if ctx ends first.
func (p *patience) outlast(ctx context.Context, allowed time.Duration) bool {
	for last := time.Now(); allowed > 0; last = time.Now() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(allowed, time.Second)):
		}
		if p.asking.Load() == 0 {
			allowed -= time.Since(last)
		}
	}
	return true
}
