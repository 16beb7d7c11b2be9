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
	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// maxRestarts is how often in one turn a Stop hook may send the model back to work.
const maxRestarts = 3

// Hooks runs one conversation's hooks and linters.
type Hooks struct {
	app *app.App
	*configuration
	// denied has, by call id, who refused a call that has not ended yet.
	denied     sync.Map
	background sync.WaitGroup
	started    bool
	context    string // what the SessionStart hooks printed
}

// configuration is what a conversation shares with its subagents. A table is nil if it is turned off.
type configuration struct {
	table   *table[hook]
	rules   *table[rule]
	consent consent
}

// New reads the hooks and the lint rules.
func New(a *app.App) (*Hooks, error) {
	h := &Hooks{app: a, configuration: &configuration{}}
	if setting.Hooks.In(a.Settings()) {
		h.table = &table[hook]{project: protocol.ProjectHooks, parse: parseHooks}
	}
	if setting.Lint.In(a.Settings()) {
		h.rules = &table[rule]{project: protocol.ProjectLint, parse: parseRules}
	}
	return h, h.Load(context.Background())
}

// For gives the same hooks to a subagent.
func (h *Hooks) For(subagent *app.App) *Hooks {
	return &Hooks{app: subagent, configuration: h.configuration}
}

// Load reads the project's files, as far as they are trusted.
func (h *Hooks) Load(ctx context.Context) error {
	return errors.Join(h.table.load(ctx, h.app), h.rules.load(ctx, h.app))
}

// Command is /hooks.
func (h *Hooks) Command() app.Command {
	return app.Command{Name: "hooks", Help: "list the hooks and lint rules", Run: h.list}
}

// Prompt is what the SessionStart hooks printed.
func (h *Hooks) Prompt() string { return h.context }

func (h *Hooks) of(e event) (commands []string) {
	for _, hook := range slices.Concat(h.table.rows()) {
		if hook.event == e {
			commands = append(commands, hook.command)
		}
	}
	return commands
}

// fire runs an event's hooks in order, until one blocks. Each sees what those before it rewrote.
func fire[Payload any](ctx context.Context, h *Hooks, e event, tool string, payload Payload) (all answer) {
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
func announce[Payload any](ctx context.Context, h *Hooks, e event, tool string, payload Payload) string {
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

func (h *Hooks) session() sessionPayload { return sessionPayload{h.app.Workspace, h.app.Mode().Name} }

// Start names the files that wait for trust, and runs the SessionStart hooks.
func (h *Hooks) Start(ctx context.Context) error {
	for _, line := range []string{h.table.inert(), h.rules.inert()} {
		if line != "" {
			h.app.Notice("%s", line)
		}
	}
	h.started = true
	h.context = announce(ctx, h, sessionStart, "", h.session())
	return nil
}

// Close runs the SessionEnd hooks.
func (h *Hooks) Close() error {
	h.background.Wait()
	if h.started {
		announce(context.Background(), h, sessionEnd, "", h.session())
	}
	return nil
}

// notify does not keep the user waiting.
func (h *Hooks) notify(message string) {
	type payload struct {
		Message string `json:"message"`
	}
	if len(h.of(notification)) > 0 {
		h.background.Go(func() { announce(context.Background(), h, notification, "", payload{message}) })
	}
}

// Observe notes denials, and tells of the end of a turn.
func (h *Hooks) Observe(e agent.Event) {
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

// AroundTurn may block the prompt or add to it, and send the model back when it stops.
func (h *Hooks) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	first, last := userPromptSubmit, stop
	if h.app.Parent != nil {
		first, last = subagentStart, subagentStop
	}
	if len(h.of(preToolUse))+len(h.of(postToolUse)) > 0 {
		// A call that starts early may be thrown away, but what its hooks did cannot.
		_ = h.app.Set(setting.Speculate.Entry, "0")
	}
	if prompt != "" {
		var err error
		prompt, err = h.submit(ctx, first, prompt)
		if err != nil {
			return agent.Outcome{}.Stop(ctx, err)
		}
	}
	return h.finish(ctx, last, next, next(ctx, prompt))
}

// ActsAtStop reports whether a hook runs when the user's turn ends.
func (h *Hooks) ActsAtStop() bool { return len(h.of(stop)) > 0 }

// Admit may add to a message that was typed during a turn, or refuse it.
func (h *Hooks) Admit(ctx context.Context, text string) (string, error) {
	return h.submit(ctx, userPromptSubmit, text)
}

// submit gives the prompt with what the hooks printed, or else why they block it.
func (h *Hooks) submit(ctx context.Context, e event, prompt string) (string, error) {
	said := fire(ctx, h, e, "", promptPayload{prompt})
	if said.blocked {
		return "", errors.New(said.reason)
	} else if said.text != "" {
		prompt += "\n\n" + said.text
	}
	return prompt, nil
}

// finish lets the hooks send the model back to work that it calls done.
func (h *Hooks) finish(ctx context.Context, e event, next app.TurnFunc, outcome agent.Outcome) agent.Outcome {
	for restarts := 0; ctx.Err() == nil && len(h.of(e)) > 0; restarts++ {
		// Such a hook often runs the code that the model has just written.
		if err := h.app.BeforeOwnChange(ctx); err != nil {
			return outcome.Stop(ctx, err)
		}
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

func (h *Hooks) list(context.Context, string) error {
	var lines []string
	if h.table == nil {
		lines = append(lines, "hooks are off ("+setting.Hooks.Name+")")
	}
	for _, hook := range slices.Concat(h.table.rows()) {
		lines = append(lines, fmt.Sprintf("%-17s  %s  (%s)", hook.event, hook.command, hook.file))
	}
	lines = append(lines, h.table.inert())
	for _, rule := range slices.Concat(h.rules.rows()) {
		lines = append(lines, fmt.Sprintf("%-17s  %s  (%s)", "lint "+rule.Glob, rule.Cmd, rule.file))
	}
	lines = append(lines, h.rules.inert())
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	h.app.UI.Print(cmp.Or(strings.Join(lines, "\n"), "no hooks; write them in hooks.json in "+h.app.Settings().Dirs.Config+" or .nullray"))
	return nil
}
