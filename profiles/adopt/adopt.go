// Package adopt reads the provider, model, endpoint and key that the user has
// already given to other agents. It reads user-level files only, and writes none.
// It runs in an inspector: see profiles.Adopt.
package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Scan reads the files of every tool.
func Scan(settings *setting.Settings) providers.Found {
	s := &scan{settings: settings}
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
}

// key is a value, with the variable that it was taken from, if any.
type key struct{ value, variable, file string }

func (s *scan) settle(tool string, e entry) {
	isCommand := strings.HasPrefix(e.key.value, "!") || strings.Contains(e.key.value, "$(")
	isOAuth := strings.HasPrefix(e.key.value, "sk-ant-oat")
	if isCommand || isOAuth {
		e.key = key{}
	}
	provider, isCustom := identify(e)
	if provider.ID == "" || e.key.value == "" && e.model == "" {
		return
	}
	c := providers.Foreign{Tool: tool, File: s.short(cmp.Or(e.key.file, e.file))}
	c.Endpoint = providers.Endpoint{Provider: provider, Key: e.key.value, Model: e.model}
	if c.Key != "" {
		c.KeyFrom = c.File
	}
	if isCustom {
		c.Base, c.BaseFrom = e.base, "the endpoint in "+s.short(e.file)
	}
	if e.bearer {
		c.Provider.KeyHeader = ""
	}
	_, badURL := c.URL()
	switch {
	case isCustom && c.Key == "":
		s.skip(e.file, "an endpoint is adopted only with its own key")
	case isOthersKey(e.key.variable, provider, isCustom):
		s.skip(e.file, "it would send "+e.key.variable+" to another endpoint")
	case isCustom && badURL != nil:
		s.skip(e.file, "its endpoint is not a URL")
	default:
		s.found.Configs = append(s.found.Configs, c)
	}
}

func (s *scan) skip(file, reason string) {
	s.found.Skipped = append(s.found.Skipped, fmt.Sprintf("%s: %s", s.short(file), reason))
}

// isOthersKey reports whether a variable is one that the user has set for somewhere else.
func isOthersKey(variable string, provider providers.Provider, isCustom bool) bool {
	return slices.ContainsFunc(providers.All(), func(p providers.Provider) bool {
		return slices.Contains(p.KeyVars, variable) && (isCustom || p.ID != provider.ID)
	})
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
	if e.speaks == "" && named.ID != "" && named.Protocol != providers.OpenAIResponses {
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
