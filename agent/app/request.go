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
	var sections []string
	for _, section := range a.Prompt {
		if text := section(); text != "" {
			sections = append(sections, text)
		}
	}
	if mode := a.Mode(); setting.AgentTools.In(a.Settings()) || mode.Name != setting.ModeEdit && mode.Name != setting.ModeAsk {
		sections = append(sections, mode.Prompt)
	}
	request.System = strings.Join(sections, "\n\n")
	declared, _ := a.Catalog()
	lean := a.Lean()
	request.Tools = make([]model.ToolSpec, 0, len(declared))
	for _, tool := range declared {
		request.Tools = append(request.Tools, specOf(tool, lean))
	}
	return request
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
