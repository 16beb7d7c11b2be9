// Package providers holds the slash commands that choose and tune the model, and
// attaches media to prompts.
package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"nullray/agent/app"
	"nullray/jail/protocol"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Switcher shows and changes the provider and the model.
type Switcher struct {
	*app.App
	// listed is what /models last showed, for completion.
	listed atomic.Pointer[[]string]
	// chosen is the model that each provider had when the user left it.
	chosen map[string]string
}

// NewSwitcher is for the conversation with the user.
func NewSwitcher(a *app.App) *Switcher {
	c := &Switcher{App: a, chosen: map[string]string{}}
	c.listed.Store(new([]string))
	return c
}

// Commands are /provider, /model and their kin.
func (c *Switcher) Commands() []app.Command {
	return []app.Command{
		{Name: "provider", Usage: "[ID[/MODEL]|next|prev]", Help: "show or switch the provider", Run: c.provider,
			Complete: func() []string { return setting.ProviderID.Choices }},
		{Name: "model", Usage: "[NAME|default]", Help: "show or switch the model", Run: c.model,
			Complete: func() []string { return *c.listed.Load() }},
		{Name: "models", Usage: "[FILTER]", Help: "list the provider's models", Run: c.models},
		{Name: "reasoning", Usage: "[EFFORT|default]", Help: "show or set the reasoning effort", Run: dial(c, "reasoning", setting.Reasoning),
			Complete: func() []string { return setting.Reasoning.Choices }},
		{Name: "temp", Usage: "[0-2|default]", Help: "show or set the temperature", Run: dial(c, "temperature", setting.Temperature)},
		{Name: "top_p", Usage: "[0-1|default]", Help: "show or set top_p", Run: dial(c, "top_p", setting.TopP)},
		{Name: "setup", Help: "choose a provider and store its key", Run: c.setup},
	}
}

// Welcome tells a user at the terminal what is missing before they have typed a prompt.
func (c *Switcher) Welcome(ctx context.Context) error {
	if c.Headless {
		return nil
	}
	id := c.Client.Ref().Provider
	_, err := protocol.DescribeProvider.Call(ctx, c.Supervisor, id)
	switch {
	case err == nil:
	case id != "":
		c.Notice("%v, or use /setup", err)
	default:
		cause, _, _ := strings.Cut(err.Error(), "; use /setup")
		c.Notice("%s", cause)
		if err := c.setup(ctx, ""); err != nil {
			c.Notice("%v", err)
		}
	}
	return nil
}

// use switches only to a model that can be used.
func (c *Switcher) use(ctx context.Context, ref setting.ModelRef) error {
	ref.Model = cmp.Or(ref.Model, c.chosen[ref.Provider])
	next := c.Client.For(ref.String())
	if err := next.Check(ctx); err != nil {
		return err
	}
	current := c.Client.Ref()
	c.chosen[current.Provider] = current.Model
	if err := errors.Join(c.Set(setting.ProviderID.Entry, ref.Provider), c.Set(setting.Model.Entry, next.Ref().Model)); err != nil {
		return err
	}
	c.Client.Unpark()
	return c.show(ctx)
}

func (c *Switcher) show(ctx context.Context) error {
	info, err := protocol.DescribeProvider.Call(ctx, c.Supervisor, c.Client.Ref().Provider)
	if err == nil {
		c.UI.Print(fmt.Sprintf("model: %s at %s, key: %s", c.Client.Name(), info.Where, cmp.Or(info.KeyFrom, "none")))
	}
	return err
}

func (c *Switcher) provider(ctx context.Context, args string) error {
	switch strings.ToLower(args) {
	case "":
		if err := c.show(ctx); err != nil {
			return err
		}
		c.UI.Print("ready: " + strings.Join(c.usable(ctx), ", "))
		return nil
	case "next":
		return c.cycle(ctx, false)
	case "prev":
		return c.cycle(ctx, true)
	}
	ref := setting.ParseModelRef(args)
	if ref.Provider == "" {
		hint := setting.DidYouMean(args, setting.ProviderID.Choices)
		return fmt.Errorf("no provider is called %q%s", args, cmp.Or(hint, "; use one of "+strings.Join(setting.ProviderID.Choices, ", ")))
	}
	return c.use(ctx, ref)
}

// cycle goes to the first provider after the current one that has a model to use.
func (c *Switcher) cycle(ctx context.Context, backwards bool) error {
	usable := c.usable(ctx)
	if backwards {
		slices.Reverse(usable)
	}
	at := slices.Index(usable, c.Client.Ref().Provider)
	for _, id := range slices.Concat(usable[at+1:], usable[:max(at, 0)]) {
		err := c.use(ctx, setting.ModelRef{Provider: id})
		if err == nil || ctx.Err() != nil {
			return err
		}
		c.Notice("passed over: %v", err)
	}
	return errors.New("no other provider is ready; add one with /setup")
}

// usable lists the providers that have a key, and the local servers that answer.
func (c *Switcher) usable(ctx context.Context) (ids []string) {
	for _, p := range providers.All() {
		_, err := protocol.DescribeProvider.Call(ctx, c.Supervisor, p.ID)
		if _, used := c.chosen[p.ID]; err == nil && p.Local && !used && p.ID != c.Client.Ref().Provider {
			if !setting.LocalProbe.In(c.Settings()) {
				continue
			}
			_, err = c.Client.For(p.ID).Models(ctx)
		}
		if err == nil {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

func (c *Switcher) model(ctx context.Context, name string) error {
	if name == "" {
		return c.show(ctx)
	}
	if strings.EqualFold(name, "default") {
		name = ""
	}
	if err := c.Set(setting.Model.Entry, name); err != nil {
		return err
	}
	return cmp.Or(c.Client.Check(ctx), c.show(ctx))
}

func (c *Switcher) models(ctx context.Context, filter string) error {
	names, err := c.Client.Models(ctx)
	if err != nil {
		return err
	}
	c.listed.Store(&names)
	var rows []string
	for _, name := range names {
		mark := "  "
		if name == c.Client.Ref().Model {
			mark = "* "
		}
		if strings.Contains(strings.ToLower(name), strings.ToLower(filter)) {
			rows = append(rows, mark+name)
		}
	}
	c.UI.Print(cmp.Or(strings.Join(rows, "\n"), fmt.Sprintf("none of %s's %d models matches", c.Client.Ref().Provider, len(names))))
	return nil
}

// dial makes the command that shows or sets one sampling setting.
func dial[T any](c *Switcher, label string, setting setting.Setting[T]) func(context.Context, string) error {
	return func(_ context.Context, text string) (err error) {
		if strings.EqualFold(text, "default") {
			err = c.Set(setting.Entry, "")
		} else if text != "" {
			_, err = setting.Parse(text)
			if err == nil {
				err = c.Set(setting.Entry, text)
			}
		}
		if err != nil {
			return fmt.Errorf("%s %q: %w, or default", label, text, err)
		}
		c.UI.Print(label + ": " + cmp.Or(c.Settings().Var(setting.Key()), "the provider's default"))
		return nil
	}
}
