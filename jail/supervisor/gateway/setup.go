package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

// Setup is the supervisor's part in /setup: it asks the user, and stores only what they have
// answered. The agent is stopped while they type, and never sees the key.
type Setup struct {
	*Providers
	// Prompt runs talk with every jailed process stopped.
	Prompt func(ctx context.Context, talk func(context.Context, User) error) error
}

// User is the person at the supervisor's terminal.
type User interface {
	Tell(line string)
	Ask(ctx context.Context, prompt string) ([]byte, error)
	Password(ctx context.Context, prompt string) ([]byte, error)
}

var errNoDraft = errors.New("no set-up is under way")

// AskEndpoint answers protocol.AskEndpoint.
func (s Setup) AskEndpoint(ctx context.Context, again bool) (string, error) {
	e, err := s.takeDraft()
	if again && err != nil {
		return "", err
	}
	e = providers.Endpoint{Provider: e.Provider, BaseFrom: "the endpoint", KeyFrom: "your answer"}
	err = s.converse(ctx, &e, func(ctx context.Context, user User) (err error) {
		if !again {
			user.Tell("Set up a provider. The agent is stopped meanwhile, and never sees the key. Ctrl-C leaves.")
			e.Provider, err = askProvider(ctx, user)
		}
		if err != nil {
			return err
		}
		return s.askEndpoint(ctx, user, &e)
	})
	return e.Provider.ID, err
}

// AskModel answers protocol.AskModel.
func (s Setup) AskModel(ctx context.Context, offered string) (string, error) {
	e, err := s.takeDraft()
	if err != nil {
		return "", err
	}
	err = s.converse(ctx, &e, func(ctx context.Context, user User) (err error) {
		e.Model = ""
		for err == nil && e.Model == "" {
			e.Model, err = askLine(ctx, user, "Model", offered)
		}
		return err
	})
	return e.Model, err
}

// End answers protocol.EndSetup.
func (s Setup) End(_ context.Context, store bool) (lines []string, err error) {
	e, err := s.takeDraft()
	if !store || err != nil || e.Model == "" {
		return nil, err
	}
	if err := s.settings.SaveEndpoint(e); err != nil {
		return nil, err
	}
	lines = []string{"Stored in " + s.settings.Dirs.EnvFile() + ", which only you can read."}
	for _, name := range slices.Compact([]string{setting.ProviderID.Name, setting.Model.Name, setting.BaseURL.Name, setting.APIKey.Name, e.Provider.KeyVars[0],
		e.Provider.TokenVar, setting.KeyCommand.Name}) {
		if s.settings.Values[name].Source == setting.Environment {
			lines = append(lines, name+" is exported, and wins over that file at the next start; unset it.")
		}
	}
	e.BaseFrom, e.KeyFrom = e.Provider.BaseVar, ""
	if e.Key != "" {
		e.KeyFrom = e.Provider.KeyVars[0]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	*s.ownEndpoint(e.Provider.ID) = e
	s.chosen = setting.ModelRef{Provider: e.Provider.ID, Model: e.Model}
	return lines, nil
}

func (s Setup) takeDraft() (providers.Endpoint, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	draft := s.draft
	s.draft = nil
	if draft == nil {
		return providers.Endpoint{}, errNoDraft
	}
	return *draft, nil
}

// converse makes e the draft, if the user answers all that ask fills it with.
func (s Setup) converse(ctx context.Context, e *providers.Endpoint, ask func(context.Context, User) error) error {
	return s.Prompt(ctx, func(ctx context.Context, user User) error {
		if err := ask(ctx, user); err != nil {
			return errors.New("set-up was left, and nothing was stored; /setup starts it again")
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.draft = e
		return nil
	})
}

// askLine takes an empty answer for the usual one.
func askLine(ctx context.Context, user User, question, usual string) (string, error) {
	if usual != "" {
		question += " [" + safetext.Line(usual) + "]"
	}
	answer, err := user.Ask(ctx, question+": ")
	return cmp.Or(strings.TrimSpace(string(answer)), usual), err
}

func askProvider(ctx context.Context, user User) (providers.Provider, error) {
	all := providers.All()
	var menu strings.Builder
	for i, p := range all {
		fmt.Fprintf(&menu, "%3d %-14s", i+1, p.ID)
		if i%4 == 3 {
			menu.WriteByte('\n')
		}
	}
	user.Tell(strings.TrimRight(menu.String(), " \n"))
	for {
		answer, err := askLine(ctx, user, "Provider", "")
		if n, _ := strconv.Atoi(answer); n >= 1 && n <= len(all) {
			answer = all[n-1].ID
		}
		if provider, found := providers.Find(strings.ToLower(answer)); found || err != nil {
			return provider, err
		}
		user.Tell("Type a number or a name from the list.")
	}
}

func (s Setup) askEndpoint(ctx context.Context, user User, e *providers.Endpoint) error {
	p := e.Provider.Located(s.settings.Var)
	e.Provider, e.Base = p, s.settings.Var(p.BaseVar)
	if _, incomplete := e.URL(); incomplete != nil || p.Base == "" || p.Local {
		if err := askBase(ctx, user, e); err != nil {
			return err
		}
	} else if e.Base != "" {
		user.Tell("The key will go to the endpoint in " + p.BaseVar + ".")
	}
	s.mu.Lock()
	if own := s.ownEndpoint(p.ID); providers.SameBase(*own, *e) {
		e.Headers, e.HeadersFrom = own.Headers, own.HeadersFrom
	}
	s.mu.Unlock()
	question := "API key (hidden): "
	if p.KeyOptional {
		question = "API key (hidden; Enter for none): "
	}
	key, err := user.Password(ctx, question)
	e.Key = strings.TrimSpace(string(key))
	return err
}

// askBase insists on a URL, so that a slip does not cost typing the key again.
func askBase(ctx context.Context, user User, e *providers.Endpoint) (err error) {
	usual := cmp.Or(e.Base, e.Provider.Base)
	if strings.Contains(e.Provider.BasePath, "{") {
		usual = cmp.Or(e.Base, e.Provider.Base+e.Provider.BasePath) // it shows where the project goes
	}
	for {
		e.Base, err = askLine(ctx, user, "Endpoint", usual)
		_, problem := e.URL()
		if err != nil || problem == nil {
			return err
		}
		if e.Base != "" {
			user.Tell(fmt.Sprintf("That did not work: %v.", problem))
		}
	}
}
