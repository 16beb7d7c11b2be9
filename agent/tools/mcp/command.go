package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"nullray/agent/app"
	"nullray/agent/context/skills"
	"nullray/agent/internal/shorten"
	"nullray/profiles/setting"
)

const usage = "[SERVER | restart|accept|login|logout SERVER | read SERVER URI | prompt SERVER NAME [ARG...]]"

// Command is /mcp.
func (h *Hub) Command() app.Command {
	return app.Command{
		Name: "mcp", Usage: usage, Help: "show the MCP servers, and use their prompts and resources", Run: h.run,
		Complete: func() []string { return append(h.names(), "restart", "accept", "login", "logout", "read", "prompt") },
	}
}

func (h *Hub) names() (names []string) {
	for _, s := range h.all() {
		names = append(names, s.Name)
	}
	return names
}

func (h *Hub) run(ctx context.Context, args string) (err error) {
	<-h.listed
	words := skills.SplitWords(args)
	switch len(words) {
	case 0:
		h.app.UI.Print(h.overview(ctx))
		return nil
	case 1:
		words = []string{"show", words[0]}
	}
	servers := h.all()
	at := slices.IndexFunc(servers, func(s *server) bool { return strings.EqualFold(s.Name, words[1]) })
	if at < 0 {
		return fmt.Errorf("there is no MCP server %q%s", words[1], setting.DidYouMean(words[1], h.names()))
	}
	var text string
	switch s, verb, rest := servers[at], words[0], words[2:]; {
	case verb == "show" && len(rest) == 0:
		text, err = s.use(ctx, s.show)
	case verb == "restart" && len(rest) == 0:
		text = s.restart(ctx)
	case verb == "login" && len(rest) == 0:
		text, err = s.login(ctx)
	case verb == "logout" && len(rest) == 0:
		text, err = s.logout(ctx)
	case verb == "accept" && len(rest) == 0:
		text, err = s.review(ctx)
	case verb == "read" && len(rest) == 1:
		text, err = s.resources(ctx, rest[0])
	case verb == "prompt" && len(rest) > 0:
		text, err = s.prompt(ctx, rest[0], rest[1:])
		if err == nil {
			h.app.Turn(ctx, text)
		}
		return err
	default:
		return errors.New("usage: /mcp " + usage)
	}
	if err == nil {
		h.app.UI.Print(shorten.Output(text))
	}
	return err
}

func (s *server) restart(ctx context.Context) string {
	s.stop()
	s.begin(false)
	_, _ = s.await(ctx)
	return s.Name + ": " + s.state()
}

// overview waits for the servers in print mode, where there is no later to ask in.
func (h *Hub) overview(ctx context.Context) string {
	h.wake()
	servers := h.all()
	if h.app.Headless && !h.app.Sandbox.NeedsConsent() {
		patience, cancel := context.WithTimeout(ctx, setting.MCPWait.In(h.app.Settings()))
		defer cancel()
		for _, s := range servers {
			s.begin(false)
		}
		for _, s := range servers {
			select {
			case <-s.current().ready:
			case <-patience.Done():
			}
		}
	}
	h.mu.Lock()
	lines := slices.Clone(h.notes)
	h.mu.Unlock()
	for _, s := range servers {
		_ = s.relist(ctx) // its state tells of a failure
		kind := "stdio"
		if s.HTTP {
			kind = "http"
		}
		if s.Project {
			kind += ", the project's"
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", s.Name, kind, s.state()))
	}
	return cmp.Or(strings.Join(lines, "\n"), "no MCP servers; list them in mcp.json in "+h.app.Settings().Dirs.Config)
}

func (s *server) state() string {
	switch l := s.current(); {
	case l == nil && s.app.Sandbox.NeedsConsent():
		return "not started, as this host cannot confine it; /mcp restart " + s.Name + " starts it all the same"
	case l == nil:
		return "not started; it is when a mode can call its tools"
	case !l.isReady() && l.ctx.Err() == nil:
		return "starting, for " + time.Since(l.began).Round(time.Second).String()
	case l.ctx.Err() != nil:
		return "failed: " + context.Cause(l.ctx).Error()
	}
	pinned, changed := s.lists() // only now: a server that is ready has a pin
	if changed != nil && !changed.equal(pinned) {
		return "its tools have changed; review that with /mcp accept " + s.Name
	} else if changed != nil {
		return fmt.Sprintf("ready, %d tools; its new instructions wait for /mcp accept %s", len(pinned.Tools), s.Name)
	}
	return fmt.Sprintf("ready, %d tools", len(pinned.Tools))
}

func (s *server) show(ctx context.Context, session *sdk.ClientSession) (string, error) {
	firstLine := func(text string) string {
		line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		return shorten.Start(line, 100)
	}
	lines := []string{s.Name + ": " + s.state()}
	for _, tool := range s.offered() {
		lines = append(lines, "tool      "+tool.Name+"  "+firstLine(tool.Description))
	}
	if capabilities(session).Prompts != nil {
		prompts, err := collect(session.Prompts(ctx, nil))
		if err != nil {
			return "", err
		}
		for _, p := range prompts {
			lines = append(lines, "prompt    "+strings.Join(append([]string{p.Name}, argumentNames(p)...), " ")+"  "+firstLine(p.Description))
		}
	}
	if capabilities(session).Resources != nil {
		resources, _ := collect(session.Resources(ctx, nil)) // as many as it gave
		for _, r := range resources {
			lines = append(lines, "resource  "+r.URI+"  "+firstLine(r.Name))
		}
	}
	return strings.Join(lines, "\n"), nil
}

// review shows a change and asks. In print mode, the command is the user's word.
func (s *server) review(ctx context.Context) (string, error) {
	if _, err := s.await(ctx); err != nil {
		return "", err
	} else if err := s.relist(ctx); err != nil {
		return "", err
	}
	switch pinned, changed := s.lists(); {
	case changed == nil:
		return "the tools of " + s.Name + " are the pinned ones", nil
	case s.app.Headless:
		return s.diff(pinned, changed) + "pinned", s.accept(changed)
	default:
		return "pinned", s.confirm(ctx, pinned, changed)
	}
}

func argumentNames(p *sdk.Prompt) (names []string) {
	for _, argument := range p.Arguments {
		if argument != nil {
			names = append(names, argument.Name)
		}
	}
	return names
}

// prompt takes arguments as NAME=VALUE, or in the order in which the server lists them.
func (s *server) prompt(ctx context.Context, name string, words []string) (string, error) {
	return s.use(ctx, func(ctx context.Context, session *sdk.ClientSession) (string, error) {
		prompts, err := collect(session.Prompts(ctx, nil))
		at := slices.IndexFunc(prompts, func(p *sdk.Prompt) bool { return p.Name == name })
		if at < 0 {
			return "", cmp.Or(err, fmt.Errorf("it has no prompt %q; see /mcp %s", name, s.Name))
		}
		names, arguments := argumentNames(prompts[at]), map[string]string{}
		for i, word := range words {
			if key, value, _ := strings.Cut(word, "="); key != word && slices.Contains(names, key) {
				arguments[key] = value
			} else if i < len(names) {
				arguments[names[i]] = word
			} else {
				return "", fmt.Errorf("the prompt %s takes %v; put a value with spaces in quotes", name, names)
			}
		}
		reply, err := session.GetPrompt(ctx, &sdk.GetPromptParams{Name: name, Arguments: arguments})
		if err != nil {
			return "", err
		}
		var content []sdk.Content
		for _, message := range reply.Messages {
			content = append(content, cmp.Or(message, &sdk.PromptMessage{}).Content)
		}
		if text := strings.TrimSpace(describe(content...)); text != "" {
			return shorten.Start(text, maxResult), nil
		}
		return "", fmt.Errorf("the prompt %s is empty", name)
	})
}
