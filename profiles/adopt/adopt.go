// Package adopt reads the provider, model, endpoint and key that the user has
// already given to other agents. It reads user-level files only, and writes none.
package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// Config is one provider as another tool has it. It may have a model and no key.
type Config struct {
	providers.Endpoint
	Tool string
	File string
}

// Found is what the other tools' files hold.
type Found struct {
	// Configs go by tool, and a tool's own choice comes first.
	Configs []Config
	// Skipped says which files or entries were left, and why. It quotes no value.
	Skipped []string
	// Variables are the ones that those files name as holding a key.
	Variables []string
}

// Scan reads the files of every tool, unless adoption is off.
func Scan(settings *setting.Settings) Found {
	if !setting.Adopt.In(settings) || settings.Dirs.Home == "" {
		return Found{}
	}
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
	found    Found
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
	if isCommand, isOAuth := strings.HasPrefix(e.key.value, "!") || strings.Contains(e.key.value, "$("), strings.HasPrefix(e.key.value, "sk-ant-oat"); isCommand || isOAuth {
		e.key = key{}
	}
	provider, isCustom := identify(e)
	if provider.ID == "" || e.key.value == "" && e.model == "" {
		return
	}
	c := Config{providers.Endpoint{Provider: provider, Key: e.key.value, Model: e.model}, tool, s.short(cmp.Or(e.key.file, e.file))}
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
		if isSameBase(providers.Endpoint{Provider: p}, providers.Endpoint{Provider: p, Base: e.base}) {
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

func isSameBase(a, b providers.Endpoint) bool {
	text := func(e providers.Endpoint) string {
		base, err := e.URL()
		if err != nil {
			return ""
		}
		return strings.Replace(base.String(), "//localhost:", "//127.0.0.1:", 1)
	}
	return text(a) != "" && text(a) == text(b)
}

// providerID translates the other tools' names.
func providerID(name string) string {
	switch name = strings.ToLower(name); name {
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

// Fill completes what the user has set for a provider, and says what it took from
// where. A key and its endpoint come together or not at all, so the user's key never
// goes to a foreign URL, nor a foreign key to the user's.
func (f Found) Fill(own providers.Endpoint) (filled providers.Endpoint, taken []string) {
	configs := slices.DeleteFunc(slices.Clone(f.Configs), func(c Config) bool { return c.Provider.ID != own.Provider.ID })
	for _, c := range configs {
		if own.Key != "" || c.Key == "" || own.Base != "" && !isSameBase(own, c.Endpoint) {
			continue
		}
		what := "key"
		if own.Base == "" && c.Base != "" {
			own.Base, own.BaseFrom, what = c.Base, c.BaseFrom, "endpoint and key"
		}
		if own.Model == "" && c.Model != "" {
			own.Model, what = c.Model, "model, "+what
		}
		own.Provider, own.Key, own.KeyFrom = c.Provider, c.Key, c.KeyFrom
		taken = append(taken, c.credit(strings.Replace(what, "model, key", "model and key", 1)))
	}
	for _, c := range configs {
		if own.Model == "" && c.Model != "" && isSameBase(own, c.Endpoint) {
			own.Model, taken = c.Model, append(taken, c.credit("model"))
		}
	}
	return own, taken
}

func (c Config) credit(what string) string {
	return fmt.Sprintf("%s from %s (%s)", what, c.Tool, c.File)
}
