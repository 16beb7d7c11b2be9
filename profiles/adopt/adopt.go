// Package adopt reads the provider, model, endpoint and key that the user has
// already given to other agents. It reads user-level files only, and writes none.
// It runs in an inspector: see profiles.Adopt.
package adopt

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Scan reads the files of every tool.
func Scan(settings *setting.Settings) providers.Found {
	s := &scan{settings: settings, found: providers.Found{Diverted: map[string]string{}}}
	for _, tool := range []struct {
		name string
		read func(*scan) []entry
	}{
		{"Claude Code", claudeCode}, {"Codex", codex}, {"OpenCode", openCode}, {"Gemini CLI", geminiCLI}, {"Qwen Code", qwenCode},
		{"Crush", crush}, {"pi", pi}, {"aider", aider}, {"goose", goose}, {"aichat", aichat}, {"llm", llm},
	} {
		skipped := len(s.found.Skipped)
		entries := tool.read(s)
		// The broken file may be the one that says where a key belongs.
		if len(s.found.Skipped) > skipped {
			continue
		}
		slices.SortStableFunc(entries, func(a, b entry) int { return min(len(b.model), 1) - min(len(a.model), 1) })
		for _, e := range entries {
			s.settle(tool.name, e)
		}
	}
	return s.found
}

type scan struct {
	settings *setting.Settings
	found    providers.Found
}

// entry is a provider in another tool's terms.
type entry struct {
	name string
	// speaks is the provider whose wire a custom base speaks; by default chat completions.
	speaks      string
	base, model string
	key         key
	bearer      bool // the key goes as a bearer token, whatever the wire
	file        string
	headers     []header
}

// header is one header, or with no name, lines of them.
type header struct {
	name string
	key
}

func (h header) line() string { return strings.TrimPrefix(h.name+": "+h.value, ": ") }

// key is a value, with the variable that it was taken from, if any.
type key struct{ value, variable, file string }

func (s *scan) settle(tool string, e entry) {
	isCommand := strings.HasPrefix(e.key.value, "!") || strings.Contains(e.key.value, "$(")
	isOAuth := strings.HasPrefix(e.key.value, "sk-ant-oat")
	switch {
	case isCommand:
		s.keyCommand(tool, cmp.Or(e.key.file, e.file))
		e.key = key{}
	case isOAuth:
		s.login(tool, "a subscription", cmp.Or(e.key.file, e.file))
		e.key = key{}
	}
	provider, isCustom := identify(e)
	lacksVariable := isCustom && e.key.variable != "" && e.key.value == ""
	if provider.ID == "" || e.key.value == "" && e.model == "" && len(e.headers) == 0 && !lacksVariable {
		return
	}
	c := providers.Foreign{Tool: tool, File: s.short(cmp.Or(e.key.file, e.file))}
	c.Endpoint = providers.Endpoint{Provider: provider.Located(s.settings.Var), Key: e.key.value, Model: e.model}
	if c.Key != "" {
		c.KeyFrom = c.File
	}
	if isCustom {
		c.Base, c.BaseFrom = e.base, "the endpoint in "+s.short(e.file)
	}
	if e.bearer {
		c.Provider.KeyHeader = ""
	}
	variables := []string{e.key.variable}
	for _, h := range e.headers {
		variables = append(variables, h.variable)
		if h.value != "" {
			c.Headers, c.HeadersFrom = strings.TrimSpace(c.Headers+"\n"+h.line()), "the headers in "+s.short(e.file)
		}
	}
	misplaced := slices.IndexFunc(variables, func(variable string) bool { return s.isOthersKey(variable, c.Endpoint) })
	_, badURL := c.URL()
	switch {
	case lacksVariable:
		// It goes unnamed, as people paste the key itself there.
		s.skip(e.file, "the variable that it names for its key is not set")
	case isCustom && !c.HasCredentials():
		s.skip(e.file, "an endpoint is adopted only with its own key")
	case misplaced >= 0:
		s.skip(e.file, "it would send "+variables[misplaced]+" to another endpoint")
		s.found.Diverted[variables[misplaced]] = s.short(e.file)
	case isCustom && badURL != nil:
		s.skip(e.file, "its endpoint is not a URL")
	default:
		s.found.Configs = append(s.found.Configs, c)
	}
}

func (s *scan) skip(file, reason string) {
	s.found.Skipped = append(s.found.Skipped, fmt.Sprintf("%s: %s", s.short(file), reason))
}

// login notes one that belongs to the tool, or that only the tool can renew.
func (s *scan) login(tool, kind, file string) {
	s.note(fmt.Sprintf("%s is signed in with %s (%s), which nullray cannot use", tool, kind, s.short(file)))
}

func (s *scan) keyCommand(tool, file string) {
	s.note(fmt.Sprintf("%s gets its key from a command (%s), which nullray runs only if you put it in %s", tool, s.short(file), setting.KeyCommand.Name))
}

func (s *scan) note(login string) {
	if !slices.Contains(s.found.Logins, login) {
		s.found.Logins = append(s.found.Logins, login)
	}
}

// isOthersKey reports whether a variable is one that the user has set for somewhere else.
func (s *scan) isOthersKey(variable string, to providers.Endpoint) bool {
	if variable == setting.Headers.Name || variable == setting.KeyCommand.Name {
		return true
	}
	owners := slices.DeleteFunc(providers.All(), func(p providers.Provider) bool {
		return variable == "" || !slices.Contains(p.KeyVars, variable) && variable != p.HeadersVar
	})
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(p providers.Provider) bool {
		// An Azure key or a gateway's token has no place until the user gives it one.
		isUnplaced := (p.Base == "" || variable == p.TokenVar || variable == p.HeadersVar) && s.settings.Var(p.BaseVar) == "" && p.ID != providers.Compatible
		isPlacedThere := providers.SameBase(providers.Endpoint{Provider: p, Base: s.settings.Var(p.BaseVar)}, to)
		return p.ID == to.Provider.ID && (to.Base == "" || isUnplaced || isPlacedThere) || to.Base != "" && !p.Local && sameOrigin(p.Base, to.Base)
	})
}

func sameOrigin(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	return firstErr == nil && secondErr == nil && first.Host != "" && first.Scheme == second.Scheme && first.Host == second.Host
}

// identify finds the entry's row, by its base if it has one. isCustom means that
// the base is not that row's own.
func identify(e entry) (provider providers.Provider, isCustom bool) {
	named, _ := providers.Find(providerID(e.name))
	if e.base == "" {
		return named, false
	}
	for _, p := range providers.All() {
		if providers.SameBase(providers.Endpoint{Provider: p}, providers.Endpoint{Provider: p, Base: e.base}) {
			return p, false
		}
	}
	if named.ID == "gemini" && strings.HasPrefix(e.base, "https://generativelanguage.googleapis.com/") {
		return named, false
	}
	if e.speaks == "" && named.ID != "" && (named.Protocol != providers.OpenAIResponses || named.ID == "azure") {
		return named, true
	}
	provider, _ = providers.Find(cmp.Or(e.speaks, providers.Compatible))
	return provider, true
}

// providerID translates the other tools' names.
func providerID(name string) string {
	name = strings.ToLower(name)
	switch name {
	case "claude":
		return "anthropic"
	case "google":
		return "gemini"
	case "azure-openai", "azure_openai", "azure-openai-responses":
		return "azure"
	case "togetherai", "together_ai":
		return "together"
	case "fireworks-ai", "fireworks_ai":
		return "fireworks"
	case "grok":
		return "xai"
	case "nvidia_nim":
		return "nvidia"
	case "alibaba-cn", "qianwen":
		return "dashscope"
	case "moonshotai":
		return "moonshot"
	case "zai-coding-plan":
		return "zai"
	case "opencode-zen":
		return "opencode"
	case "ollama_chat":
		return "ollama"
	case "lm_studio", "lm-studio":
		return "lmstudio"
	case "llama.cpp", "llama-cpp":
		return "llamacpp"
	}
	return name
}
