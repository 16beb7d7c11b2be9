// Package hooks runs the user's own commands at points of a conversation, and linters
// after edits. They run in the cell of the mode in force, as the model's commands do.
package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/jail/trust"
	"nullray/profiles"
)

// maxRestarts is how often in one turn a Stop hook may send the model back to work.
const maxRestarts = 3

type hooks struct {
	app   *app.App
	table *table[hook]
	// denied has, by call id, who refused a call that has not ended yet.
	denied     sync.Map
	background sync.WaitGroup
	started    bool
	context    string // what the SessionStart hooks printed
}

// Install adds the hooks and /hooks. Its wrappers must go around those that look at a call's arguments.
func Install(a *app.App) (err error) {
	h := &hooks{app: a}
	app.Provide(a, &consent{})
	a.Commands = append(a.Commands, app.Command{Name: "hooks", Help: "list the hooks and lint rules", Run: h.list})
	if !profiles.Hooks.In(a.Settings()) {
		return nil
	}
	if h.table, err = openTable(a, trust.Hooks, parseHooks); err != nil {
		return err
	}
	a.AroundTurn = append(a.AroundTurn, h.aroundTurn)
	a.AroundCall = append(a.AroundCall, h.aroundCall)
	a.Observers = append(a.Observers, h.observe)
	a.OnPermission = append(a.OnPermission, h.permission)
	if a.Parent == nil {
		a.Prompt = append(a.Prompt, func() string { return h.context })
		a.OnStart = append(a.OnStart, h.start)
		a.OnSteer = append(a.OnSteer, func(ctx context.Context, text string) (string, error) { return h.submit(ctx, userPromptSubmit, text) })
	}
	a.OnClose = append(a.OnClose, h.end)
	return nil
}

func (h *hooks) of(e event) (commands []string) {
	for _, hook := range slices.Concat(h.table.rows()) {
		if hook.event == e {
			commands = append(commands, hook.command)
		}
	}
	return commands
}

// fire runs an event's hooks in order, until one blocks. Each sees what those before it rewrote.
func fire[Payload any](ctx context.Context, h *hooks, e event, tool string, payload Payload) (all answer) {
	commands := h.of(e)
	if len(commands) == 0 {
		return all
	}
	in := input{Event: e, Tool: tool}
	in.Payload, _ = json.Marshal(payload)
	for _, command := range commands {
		said := h.run(ctx, command, in)
		if said.blocked {
			return answer{blocked: true, reason: fmt.Sprintf("the %s hook `%s` objects: %s", e, command, said.reason)}
		}
		if said.rewrite != nil && e == preToolUse {
			in.Payload, all.rewrite = said.rewrite, said.rewrite
		}
		all.allowed = all.allowed || said.allowed
		all.text = strings.TrimSpace(all.text + "\n" + said.text)
	}
	return all
}

// announce fires an event that nothing can block.
func announce[Payload any](ctx context.Context, h *hooks, e event, tool string, payload Payload) string {
	said := fire(ctx, h, e, tool, payload)
	if said.blocked && ctx.Err() == nil {
		h.app.Notice("%s", said.reason)
	}
	return said.text
}

type sessionPayload struct {
	Workspace string `json:"workspace"`
	Mode      string `json:"mode"`
}

func (h *hooks) session() sessionPayload { return sessionPayload{h.app.Workspace, h.app.Mode().Name} }

func (h *hooks) start(ctx context.Context) error {
	h.started = true
	h.context = announce(ctx, h, sessionStart, "", h.session())
	return nil
}

func (h *hooks) end() error {
	h.background.Wait()
	if h.started {
		announce(context.Background(), h, sessionEnd, "", h.session())
	}
	return nil
}

// notify does not keep the user waiting.
func (h *hooks) notify(message string) {
	type payload struct {
		Message string `json:"message"`
	}
	if len(h.of(notification)) > 0 {
		h.background.Go(func() { announce(context.Background(), h, notification, "", payload{message}) })
	}
}

func (h *hooks) observe(e agent.Event) {
	switch e := e.(type) {
	case agent.Decided:
		if !e.Allowed {
			h.denied.Store(e.Call.ID, e.By)
		}
	case agent.TurnEnded:
		if h.app.Parent == nil && e.Outcome.Stopped != agent.Interrupted {
			h.notify("the turn has ended")
		}
	}
}

type promptPayload struct {
	Prompt string `json:"prompt"`
}

type stopPayload struct {
	Text     string        `json:"text"`
	Stopped  agent.Stopped `json:"stopped"`
	Restarts int           `json:"restarts"`
}

func (h *hooks) aroundTurn(next app.TurnFunc) app.TurnFunc {
	first, last := userPromptSubmit, stop
	if h.app.Parent != nil {
		first, last = subagentStart, subagentStop
	}
	return func(ctx context.Context, prompt string) agent.Outcome {
		if len(h.of(preToolUse))+len(h.of(postToolUse)) > 0 {
			// A call that starts early may be thrown away, but what its hooks did cannot.
			_ = h.app.Set(profiles.Speculate.Entry, "0")
		}
		if prompt != "" {
			var err error
			if prompt, err = h.submit(ctx, first, prompt); err != nil {
				return agent.Outcome{}.Stop(ctx, err)
			}
		}
		return h.finish(ctx, last, next, next(ctx, prompt))
	}
}

// submit gives the prompt with what the hooks printed, or else why they block it.
func (h *hooks) submit(ctx context.Context, e event, prompt string) (string, error) {
	said := fire(ctx, h, e, "", promptPayload{prompt})
	if said.blocked {
		return "", errors.New(said.reason)
	} else if said.text != "" {
		prompt += "\n\n" + said.text
	}
	return prompt, nil
}

// finish lets the hooks send the model back to work that it calls done.
func (h *hooks) finish(ctx context.Context, e event, next app.TurnFunc, outcome agent.Outcome) agent.Outcome {
	for restarts := 0; ctx.Err() == nil; restarts++ {
		said := fire(ctx, h, e, "", stopPayload{outcome.Text, outcome.Stopped, restarts})
		if !said.blocked || outcome.Stopped != agent.Done || ctx.Err() != nil {
			break
		}
		if restarts == maxRestarts {
			h.app.Notice("stopping after %d more tries, though %s", maxRestarts, said.reason)
			h.app.Refused("hook", string(e), said.reason)
			break
		}
		h.app.Notice("%s", said.reason)
		outcome = h.app.FollowUp(ctx, next, outcome, "Do not stop yet: "+said.reason)
	}
	return outcome
}

func (h *hooks) list(context.Context, string) error {
	var lines []string
	if h.table == nil {
		lines = append(lines, "hooks are off ("+profiles.Hooks.Name+")")
	} else {
		for _, hook := range slices.Concat(h.table.rows()) {
			lines = append(lines, fmt.Sprintf("%-17s  %s  (%s)", hook.event, hook.command, hook.file))
		}
		lines = append(lines, h.table.inert())
	}
	if rules := app.Find[*table[rule]](h.app); rules != nil {
		for _, rule := range slices.Concat(rules.rows()) {
			lines = append(lines, fmt.Sprintf("%-17s  %s  (%s)", "lint "+rule.Glob, rule.Cmd, rule.file))
		}
		lines = append(lines, rules.inert())
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	h.app.UI.Print(cmp.Or(strings.Join(lines, "\n"), "no hooks; write them in hooks.json in "+h.app.Settings().Dirs.Config+" or .nullray"))
	return nil
}
