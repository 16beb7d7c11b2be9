package providers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"nullray/agent/model"
	"nullray/jail/protocol"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// setup has the supervisor ask the user, and tries their answers until they work.
func (c *Switcher) setup(ctx context.Context, _ string) error {
	if c.Headless {
		return errors.New("/setup needs a terminal; set NULLRAY_PROVIDER and the provider's key instead")
	}
	ref, err := c.draft(ctx)
	lines, unstored := protocol.EndSetup.Call(context.WithoutCancel(ctx), c.Supervisor, err == nil)
	if err != nil || unstored != nil {
		return cmp.Or(err, unstored)
	}
	c.UI.Print(strings.Join(lines, "\n"))
	c.Client.Forget()
	return c.use(ctx, ref)
}

func (c *Switcher) draft(ctx context.Context) (ref setting.ModelRef, err error) {
	for {
		ref.Provider, err = protocol.AskEndpoint.Call(ctx, c.Supervisor, ref.Provider != "")
		if err != nil {
			return ref, err
		}
		provider, _ := providers.Find(ref.Provider)
		client := c.trialClient()
		names, problem := c.listDraft(ctx, client.For(ref.Provider))
		if problem == nil {
			ref.Model, err = protocol.AskModel.Call(ctx, c.Supervisor, cmp.Or(provider.Model, model.ChatModel(names)))
			// A local server that lists the model has it, and could take minutes to load it.
			if err != nil || provider.Local && slices.Contains(names, ref.Model) {
				return ref, err
			}
			// Some providers list their models for anyone, so only a request proves the key.
			problem = c.tryTools(ctx, client.For(ref.String()))
		}
		if problem == nil || ctx.Err() != nil {
			return ref, ctx.Err()
		}
		c.UI.Print(fmt.Sprintf("That did not work: %v. Try again.", problem))
	}
}

// trialClient knows nothing of earlier endpoints, and hides no failure behind a retry or a fallback.
func (c *Switcher) trialClient() *model.Client {
	settings, _ := c.Settings().With(setting.Fallbacks.Entry, "")
	settings, _ = settings.With(setting.HTTPRetries.Entry, "0")
	return model.NewClient(c.Supervisor, func() *setting.Settings { return settings })
}

// listDraft shows some of the models. A provider need not list any, nor let this key see the list.
func (c *Switcher) listDraft(ctx context.Context, client *model.Client) ([]string, error) {
	const mostShown = 12
	names, err := client.Models(ctx)
	if failed, ok := errors.AsType[*model.Error](err); ok && failed.Status/100 == 4 && failed.Status != http.StatusUnauthorized {
		return nil, nil
	}
	if len(names) > 0 {
		c.UI.Print(fmt.Sprintf("Its models (%d) include %s.", len(names), strings.Join(names[:min(len(names), mostShown)], ", ")))
	}
	return names, err
}

// tryTools makes a request as a turn would: many gateways and models take a greeting, and refuse tools.
func (c *Switcher) tryTools(ctx context.Context, client *model.Client) error {
	reply, err := client.Complete(ctx, model.Request{
		Tools:    []model.ToolSpec{{Name: "ping", Description: "Test the connection.", Schema: `{"type":"object","properties":{"text":{"type":"string"}}}`}},
		Messages: []model.Message{{Role: model.User, Content: "Call the tool ping."}},
	}, nil)
	if err != nil {
		return err
	}
	c.AddUsage(reply.Usage)
	if len(reply.Message.ToolCalls) == 0 {
		c.UI.Print("The model answered, but did not call the tool that it was asked to. It may be unable to read or edit files.")
	}
	return nil
}
