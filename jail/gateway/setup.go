package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"nullray/jail/wire"
	"nullray/profiles/providers"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

// Setup has the supervisor ask the user for a provider and its key, and store them.
// The agent learns the provider and the model, and is stopped while the key is typed.
const Setup wire.Method[wire.None, setting.ModelRef] = "gateway.setup"

// Console lends the terminal to a prompt, with every jailed process stopped.
type Console func(prompt func(terminal *os.File) error) error

var errSetupLeft = errors.New("set-up was left, and nothing was stored; /setup starts it again")

// SetUp answers Setup.
func (p *Providers) SetUp(ctx context.Context, console Console) (ref setting.ModelRef, err error) {
	err = console(func(terminal *os.File) error {
		fd := int(terminal.Fd())
		saved, err := term.MakeRaw(fd)
		if err != nil {
			return err
		}
		defer func() {
			// What is left of a pasted key must not reach the agent's prompt.
			_ = unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH)
			_ = term.Restore(fd, saved)
		}()
		d := dialogue{p, term.NewTerminal(terminal, "")}
		if width, height, _ := term.GetSize(fd); width > 0 {
			_ = d.screen.SetSize(width, height)
		}
		ref, err = d.run(ctx)
		return err
	})
	if errors.Is(err, io.EOF) {
		err = errSetupLeft
	}
	return ref, err
}

type dialogue struct {
	*Providers
	screen *term.Terminal
}

func (d dialogue) say(format string, args ...any) {
	fmt.Fprintln(d.screen, safetext.Escape(fmt.Sprintf(format, args...)))
}

func (d dialogue) read(question, usual string) (string, error) {
	if usual != "" {
		question += " [" + safetext.Line(usual) + "]"
	}
	d.screen.SetPrompt(question + ": ")
	answer, err := d.screen.ReadLine()
	return cmp.Or(strings.TrimSpace(answer), usual), unlessPasted(err)
}

func unlessPasted(err error) error {
	if errors.Is(err, term.ErrPasteIndicator) {
		return nil
	}
	return err
}

func (d dialogue) run(ctx context.Context) (setting.ModelRef, error) {
	d.say("Set up a provider. The agent is stopped meanwhile, and never sees the key. Ctrl-C leaves.")
	provider, err := d.askProvider()
	for err == nil {
		e := providers.Endpoint{Provider: provider, BaseFrom: "the endpoint", KeyFrom: "your answer"}
		if err = d.askEndpoint(&e); err != nil {
			break
		}
		var problem error
		if problem, err = d.askModel(ctx, &e); problem != nil {
			d.say("That did not work: %v. Try again.", problem)
		} else if err == nil {
			return setting.ModelRef{Provider: provider.ID, Model: e.Model}, d.store(e)
		}
	}
	return setting.ModelRef{}, err
}

func (d dialogue) askProvider() (providers.Provider, error) {
	all := providers.All()
	var menu strings.Builder
	for i, p := range all {
		fmt.Fprintf(&menu, "%3d %-14s", i+1, p.ID)
		if i%4 == 3 {
			menu.WriteByte('\n')
		}
	}
	d.say("%s", strings.TrimRight(menu.String(), " \n"))
	for {
		answer, err := d.read("Provider", "")
		if n, _ := strconv.Atoi(answer); n >= 1 && n <= len(all) {
			answer = all[n-1].ID
		}
		if provider, found := providers.Find(strings.ToLower(answer)); found || err != nil {
			return provider, err
		}
		d.say("Type a number or a name from the list.")
	}
}

func (d dialogue) askEndpoint(e *providers.Endpoint) (err error) {
	p := e.Provider
	if p.Base == "" || p.Local {
		err = d.askBase(e)
	} else if e.Base = d.settings.Var(p.BaseVar); e.Base != "" {
		d.say("The key will go to the endpoint in %s.", p.BaseVar)
	}
	if err != nil {
		return err
	}
	question := "API key (hidden): "
	if p.KeyOptional {
		question = "API key (hidden; Enter for none): "
	}
	e.Key, err = d.screen.ReadPassword(question)
	e.Key = strings.TrimSpace(e.Key)
	return unlessPasted(err)
}

// askBase insists on a URL, so that a slip does not cost typing the key again.
func (d dialogue) askBase(e *providers.Endpoint) (err error) {
	for {
		if e.Base, err = d.read("Endpoint", cmp.Or(d.settings.Var(e.Provider.BaseVar), e.Provider.Base)); err != nil {
			return err
		}
		if _, problem := e.URL(); problem == nil {
			return nil
		} else if e.Base != "" {
			d.say("That did not work: %v.", problem)
		}
	}
}

// askModel also checks the answers. A problem is the provider's, and err the terminal's.
func (d dialogue) askModel(ctx context.Context, e *providers.Endpoint) (problem, err error) {
	if problem = e.Check(); problem != nil {
		return problem, nil
	}
	const patience, mostShown = 20 * time.Second, 12
	listing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	names, problem := d.gateway.ListModels(listing, *e)
	if problem != nil && !errors.Is(problem, statusError(http.StatusNotFound)) {
		return problem, nil
	}
	if len(names) > 0 {
		d.say("Its models (%d) include %s.", len(names), strings.Join(names[:min(len(names), mostShown)], ", "))
	}
	for err == nil && e.Model == "" {
		e.Model, err = d.read("Model", cmp.Or(e.Provider.Model, ChatModel(names)))
	}
	// A local server that lists the model has it, and could take minutes to load it.
	if err != nil || e.Provider.Local && slices.Contains(names, e.Model) {
		return nil, err
	}
	// Some providers list their models for anyone, so only a request proves the key.
	trying, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, problem = d.gateway.ask(trying, *e, greeting(*e))
	return problem, nil
}

// greeting is the smallest request. Only the status of its answer is looked at.
func greeting(e providers.Endpoint) Request {
	path, list, limit := "/chat/completions", "messages", "max_tokens"
	switch e.Provider = e.Provider.For(e.Model); {
	case e.Provider.Protocol == providers.AnthropicMessages:
		path = "/messages"
	case e.Provider.Protocol == providers.OpenAIResponses:
		path, list, limit = "/responses", "input", "max_output_tokens"
	case e.Provider.Has(providers.CompletionTokens):
		limit = "max_completion_tokens"
	}
	model, _ := json.Marshal(e.Model)
	return Request{Method: http.MethodPost, Path: path,
		Body: fmt.Appendf(nil, `{"model":%s,%q:16,%q:[{"role":"user","content":"hi"}]}`, model, limit, list)}
}

func (d dialogue) store(e providers.Endpoint) error {
	if err := d.settings.SaveEndpoint(e); err != nil {
		return err
	}
	file := d.settings.Dirs.EnvFile()
	d.say("Stored in %s, which only you can read.", file)
	for _, name := range slices.Compact([]string{setting.ProviderID.Name, setting.Model.Name, setting.BaseURL.Name, setting.APIKey.Name, e.Provider.KeyVars[0]}) {
		if d.settings.Values[name].Source == setting.Environment {
			d.say("%s is exported, and wins over that file at the next start; unset it.", name)
		}
	}
	e.BaseFrom, e.KeyFrom = e.Provider.BaseVar, ""
	if e.Key != "" {
		e.KeyFrom = e.Provider.KeyVars[0]
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	*d.ownEndpoint(e.Provider.ID) = e
	d.setUp = setting.ModelRef{Provider: e.Provider.ID, Model: e.Model}
	return nil
}
