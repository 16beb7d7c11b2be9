package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"nullray/agent/internal/forward"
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
		names, problem := c.listDraft(ctx)
		if problem == nil {
			ref.Model, err = protocol.AskModel.Call(ctx, c.Supervisor, cmp.Or(provider.Model, model.ChatModel(names)))
			// A local server that lists the model has it, and could take minutes to load it.
			if err != nil || provider.Local && slices.Contains(names, ref.Model) {
				return ref, err
			}
			// Some providers list their models for anyone, so only a request proves the key.
			_, problem = c.askDraft(ctx, greeting(provider.For(ref.Model), ref.Model))
		}
		if problem == nil || ctx.Err() != nil {
			return ref, ctx.Err()
		}
		c.UI.Print(fmt.Sprintf("That did not work: %v. Try again.", problem))
	}
}

// listDraft shows some of the models. A provider need not list any.
func (c *Switcher) listDraft(ctx context.Context) ([]string, error) {
	const mostShown = 12
	list, err := c.askDraft(ctx, protocol.HTTPRequest{Method: http.MethodGet, Path: "/models"})
	if err != nil && !errors.Is(err, statusError(http.StatusNotFound)) {
		return nil, err
	}
	names := model.Names(list)
	if len(names) > 0 {
		c.UI.Print(fmt.Sprintf("Its models (%d) include %s.", len(names), strings.Join(names[:min(len(names), mostShown)], ", ")))
	}
	return names, nil
}

type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

func (c *Switcher) askDraft(ctx context.Context, request protocol.HTTPRequest) (string, error) {
	const patience, mostBytes = 20 * time.Second, 16 << 20
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request.To = protocol.Draft
	response, err := forward.Do(ctx, c.Supervisor, protocol.ForwardToProvider, request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", statusError(response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
	return string(body), err
}

// greeting is the smallest request. Only the status of its answer is looked at.
func greeting(provider providers.Provider, name string) protocol.HTTPRequest {
	path, list, limit := "/chat/completions", "messages", "max_tokens"
	switch {
	case provider.Protocol == providers.AnthropicMessages:
		path = "/messages"
	case provider.Protocol == providers.OpenAIResponses:
		path, list, limit = "/responses", "input", "max_output_tokens"
	case provider.Has(providers.CompletionTokens):
		limit = "max_completion_tokens"
	}
	quoted, _ := json.Marshal(name)
	return protocol.HTTPRequest{Method: http.MethodPost, Path: path,
		Body: fmt.Appendf(nil, `{"model":%s,%q:16,%q:[{"role":"user","content":"hi"}]}`, quoted, limit, list)}
}
