// Package controls holds the slash commands that show and set the agent's dials.
package controls

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/agent/model/catalog"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

type controls struct {
	*app.App
	givenAway GivenAway
}

// GivenAway has a line for each grant that gives a promise away now.
type GivenAway func(context.Context) ([]string, error)

// Commands show the conversation's state, and turn its dials.
func Commands(a *app.App, givenAway GivenAway) []app.Command {
	c := controls{a, givenAway}
	return []app.Command{
		{Name: "status", Help: "show the model, the dials and the jail", Run: c.status},
		{Name: "usage", Aliases: []string{"cost"}, Help: "show tokens and cost; /cost does too", Run: c.usage},
		{Name: "settings", Aliases: []string{"config"}, Usage: "[NAME [VALUE]]", Help: "list the settings that are set; explain or change one", Complete: settingNames, Run: c.settings},
		{Name: "smartshift", Usage: "[on|off]", Help: "let the model pick the mode for each request", Complete: app.Choices("on", "off"), Run: c.smartShift},
		{Name: "init", Usage: "[WISHES]", Help: "have the model write an AGENTS.md for this project", Run: c.writeInstructions},
		{Name: "tools", Help: "list the tools and their gates", Run: c.tools},
		{Name: "mode", Usage: "[MODE]", Help: "show or set the mode", Complete: app.Choices(setting.Mode.Choices...), Run: c.mode},
		{Name: "ask", Usage: "[QUESTION]", Help: "switch to ask mode", Run: c.ask},
		{Name: "gate", Usage: "[0-3|default]", Help: "show or set the most that a tool may do", Complete: app.Choices(setting.Gate.Choices...), Run: c.gate},
		{Name: "perms", Aliases: []string{"permissions"}, Usage: "[POLICY|forget RULE]", Help: "show the rules, or set what runs without a prompt",
			Complete: app.Choices(append(slices.Clip(setting.Perms.Choices), "forget")...), Run: c.perms},
		{Name: "allow", Usage: "[RULE]", Help: "answer yes at a prompt, or save an allow rule for this project", Run: c.allow},
		{Name: "deny", Usage: "[RULE]", Help: "answer no at a prompt, or save a deny rule for this project", Run: c.deny},
		{Name: "trust", Usage: "[revoke]", Help: "review and trust the project's own settings", Complete: app.Choices("revoke"), Run: c.trust},
		{Name: "retry", Help: "send the last prompt again", Run: c.retry},
		{Name: "continue", Help: "carry on after an interrupt, an error or the step limit", Run: c.resume},
	}
}

// table prints rows whose columns are separated by tabs.
func (c controls) table(rows ...string) { c.UI.Print(phrase.Table(rows...)) }

func (c controls) status(ctx context.Context, _ string) error {
	given, err := c.givenAway(ctx)
	if err != nil {
		return err
	}
	jail := fmt.Sprintf("%s, by %s", c.Sandbox.Jail(), c.Sandbox.Method)
	if len(c.Sandbox.Gaps) > 0 {
		jail += "; not kept: " + sandbox.Describe(c.Sandbox.Gaps)
	}
	jail = strings.Join(append([]string{jail}, given...), "; ")
	size := fmt.Sprintf("%d messages", model.Count(c.History.Messages()))
	if tokens := c.Usage().Last.Total(); tokens > 0 {
		size += fmt.Sprintf(", %d tokens", tokens)
	}
	c.table("model\t"+c.Client.Name(), "workspace\t"+c.Workspace, "mode\t"+c.Mode().Name, "perms\t"+string(c.Perms()),
		"gate\t"+c.describeGate(), "jail\t"+jail, "context\t"+size)
	return nil
}

func (c controls) usage(context.Context, string) error {
	usage := c.Usage()
	if setting.HideSensitive.In(c.Settings()) {
		usage.Total.CostKnown, usage.Last.CostKnown = false, false
	}
	rows := []string{fmt.Sprintf("requests\t%d", usage.Requests), "total\t" + app.DescribeUsage(usage.Total), "last\t" + app.DescribeUsage(usage.Last)}
	if usage.Total.CostKnown && usage.Total.CostEstimated {
		rows = append(rows, "~\tan estimate from list prices; the catalogue is of "+catalog.Date())
	}
	c.table(rows...)
	return nil
}

func (c controls) tools(context.Context, string) error {
	var rows []string
	for _, tool := range c.AllTools() {
		summary, _, _ := strings.Cut(strings.Join(strings.Fields(tool.Description), " "), ". ")
		if c.Mode().ReadOnly && tool.Gate > agent.GateRead && (!tool.FollowsMode || !c.RunsReadOnlyCommands()) {
			summary = "(not in " + c.Mode().Name + " mode)"
		} else if tool.Gate > c.Gate() {
			summary = "(over the gate)"
		}
		rows = append(rows, fmt.Sprintf("%s\tgate %d\t%s", tool.Name, tool.Gate, strings.TrimSuffix(summary, ".")))
	}
	c.table(rows...)
	return nil
}

// set is App.Set with an error in a slash command's terms.
func set[T any](c controls, setting setting.Setting[T], text string) error {
	if _, err := setting.Parse(text); err != nil {
		return fmt.Errorf("no %s is called %q; %w", setting.Flag, text, err)
	}
	return c.Set(setting.Entry, text)
}

func (c controls) mode(_ context.Context, name string) error {
	if name != "" {
		err := set(c, setting.Mode, name)
		if err == nil {
			c.UI.Print("mode " + c.Mode().Name + ": " + c.Mode().Help)
		}
		return err
	}
	var rows []string
	for _, mode := range c.Modes {
		marker := "  "
		if mode.Name == c.Mode().Name {
			marker = "* "
		}
		rows = append(rows, marker+mode.Name+"\t"+mode.Help)
	}
	c.table(rows...)
	return nil
}

func (c controls) ask(ctx context.Context, question string) error {
	err := c.mode(ctx, setting.ModeAsk)
	if err == nil && question != "" {
		c.Turn(ctx, question)
	}
	return err
}

func (c controls) gate(_ context.Context, level string) (err error) {
	if strings.EqualFold(level, "default") {
		err = c.Set(setting.Gate.Entry, "")
	} else if level != "" {
		err = set(c, setting.Gate, level)
	}
	if err == nil {
		c.UI.Print("gate " + c.describeGate())
	}
	return err
}

func (c controls) describeGate() string { return fmt.Sprintf("%d: up to %s", c.Gate(), c.Gate()) }

// retry drops the last reply and asks again. Once tools have run, their calls stay
// in the history, since what they did stays too.
func (c controls) retry(ctx context.Context, _ string) error {
	messages := c.History.Messages()
	for at, message := range slices.Backward(messages) {
		if message.Role != model.User {
			continue
		}
		if slices.ContainsFunc(messages[at:], func(m model.Message) bool { return m.Role == model.Tool }) {
			c.Turn(ctx, message.Content)
			return nil
		}
		if at+1 < len(messages) {
			c.History.Replace(messages[:at+1])
		}
		c.Turn(ctx, "")
		return nil
	}
	return errors.New("there is no prompt to retry yet")
}

func (c controls) resume(ctx context.Context, prompt string) error {
	messages := c.History.Messages()
	if len(messages) == 0 {
		return errors.New("there is nothing to continue yet")
	}
	if prompt == "" && model.Last(messages).Role == model.Assistant {
		prompt = "Continue."
	}
	c.Turn(ctx, prompt)
	return nil
}

const initPrompt = `Write AGENTS.md at the top of the workspace: the notes that a coding agent reads at the start of each session here. ` +
	`First read the README, the build and CI files, some of the code, and any AGENTS.md, CLAUDE.md, .cursorrules or .github/copilot-instructions.md. ` +
	`If there is an AGENTS.md, improve it and keep what still holds; an AGENTS.md hides a CLAUDE.md, so import one with a line "@CLAUDE.md". ` +
	`Give the commands that build, lint and test, one test too; the layout, where the names do not show it; and the conventions that a newcomer would break. ` +
	`Say only what you found, in under 60 lines, with no general advice.`

func (c controls) writeInstructions(ctx context.Context, wishes string) error {
	if c.ReadOnly() {
		return errors.New("/init writes a file, which this mode or gate cannot; use /mode edit and /gate default")
	}
	c.Turn(ctx, strings.TrimSpace(initPrompt+"\n\n"+wishes))
	return nil
}
