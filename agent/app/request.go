package app

import (
	"strings"

	"nullray/agent"
	"nullray/agent/model"
	"nullray/agent/permit"
	"nullray/profiles/setting"
)

// Frame is the next request without its messages.
func (a *App) Frame() (request model.Request) {
	request.System = strings.Join(written(a.Prompt), "\n\n")
	declared, _ := a.Catalog()
	lean := a.Lean()
	request.Tools = make([]model.ToolSpec, 0, len(declared))
	for _, tool := range declared {
		request.Tools = append(request.Tools, specOf(tool, lean))
	}
	return request
}

func written(sections []func() string) (texts []string) {
	for _, section := range sections {
		if text := section(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// DescribeSituation is the part of the system prompt that may change.
func (a *App) DescribeSituation() string {
	sections := written(a.Situation)
	if mode := a.Mode(); setting.AgentTools.In(a.Settings()) || mode.Name != setting.ModeEdit && mode.Name != setting.ModeAsk {
		sections = append(sections, mode.Prompt)
	}
	return strings.Join(sections, "\n\n")
}

// Brief completes a request's messages with the situation, if that has changed, and the reminders.
func (a *App) Brief(request *model.Request) {
	now := model.Message{Role: model.System, Content: a.DescribeSituation(), Name: a.recordOf(request.Tools)}
	if last := a.History.System(); last.Content != now.Content || last.Name != now.Name {
		a.History.Append(now)
	}
	request.Messages = a.History.Deliver()
}

// MayRunEarly holds for a read of files that needs nobody's yes.
func (a *App) MayRunEarly(call agent.Call) bool {
	action, err := call.Action()
	reads := action.Family == agent.Read || action.Family == agent.Grep || action.Family == agent.Glob
	return err == nil && reads && call.Tool.Parallel && a.Policy().Judge(call.Tool, action).Effect == permit.Run
}

// Steer queues a message that the model gets before its next step. Any goroutine may call it.
func (a *App) Steer(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.steering = append(a.steering, text)
}

// TakeSteering empties the queue. After a turn it gives what came too late.
func (a *App) TakeSteering() (queued []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	queued, a.steering = a.steering, nil
	return queued
}
