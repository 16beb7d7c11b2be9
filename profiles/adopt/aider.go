package adopt

import (
	"cmp"
	"strings"
)

// aider applies its options as that tool does: each one sets a variable, and the later wins.
func aider(s *scan) []entry {
	config := s.open(s.settings.Dirs.Home, ".aider.conf.yml")
	var all entries
	set := func(variable, value string) {
		variable = strings.ToUpper(strings.TrimSpace(variable))
		value = strings.TrimSpace(value)
		if name, isKey := strings.CutSuffix(variable, "_API_KEY"); isKey && value != "" {
			all.named(providerID(name), config).setKey(key{value: value, file: config.path})
		}
		for _, suffix := range []string{"_API_BASE", "_BASE_URL"} {
			if name, isBase := strings.CutSuffix(variable, suffix); isBase {
				all.named(providerID(name), config).setBase(value, config)
			}
		}
	}
	for _, pair := range config.Get("set-env").Array() {
		variable, value, _ := strings.Cut(pair.Str, "=")
		set(variable, value)
	}
	for _, pair := range config.Get("api-key").Array() {
		name, value, _ := strings.Cut(pair.Str, "=")
		set(strings.TrimSpace(name)+"_API_KEY", value)
	}
	set("ANTHROPIC_API_KEY", config.text("anthropic-api-key"))
	set("OPENAI_API_KEY", config.text("openai-api-key"))
	set("OPENAI_API_BASE", config.text("openai-api-base"))
	name, model := splitModel(cmp.Or(aiderAlias(config.text("model")), config.text("model")))
	all.named(name, config).model = model
	// With an endpoint exported for aider, the file's key may be that endpoint's.
	for i, e := range all {
		if variable := strings.ToUpper(e.name) + "_API_BASE"; e.base == "" && e.key.value != "" {
			all[i].setBase(s.settings.Var(variable), config)
		}
	}
	return all
}

func aiderAlias(name string) string {
	return map[string]string{"4o": "gpt-4o", "flash": "gemini-flash-latest", "deepseek": "deepseek/deepseek-chat", "r1": "deepseek/deepseek-reasoner"}[name]
}

// splitModel reads PROVIDER/MODEL, or a bare name that shows its maker.
func splitModel(text string) (provider, model string) {
	if name, model, found := strings.Cut(text, "/"); found {
		return providerID(name), model
	}
	model = claudeAlias(text)
	switch {
	case strings.HasPrefix(model, "claude-"):
		return "anthropic", model
	case strings.HasPrefix(model, "gemini-"):
		return "gemini", model
	case strings.HasPrefix(model, "gpt-"), strings.HasPrefix(model, "o3"), strings.HasPrefix(model, "o4"):
		return "openai", model
	}
	return "", ""
}
