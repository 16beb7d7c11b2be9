package adopt

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// entries gathers a tool's providers from its several files.
type entries []entry

func (all *entries) named(name string, in document) *entry {
	at := slices.IndexFunc(*all, func(e entry) bool { return e.name == name })
	if at < 0 {
		at, *all = len(*all), append(*all, entry{name: name, file: in.path})
	}
	return &(*all)[at]
}

// setKey keeps an earlier key when the new one is empty.
func (e *entry) setKey(k key) {
	if k.value != "" {
		e.key = k
	}
}

func (e *entry) setBase(base string, in document) {
	if base != "" {
		e.base, e.file = base, in.path
	}
}

// addVariables takes keys that are stored under the names of their usual variables.
func (all *entries) addVariables(d document) {
	for _, p := range providers.All() {
		for _, variable := range p.KeyVars {
			if d.text(variable) != "" && p.ID != providers.Compatible {
				all.named(p.ID, d).setKey(d.key(variable))
			}
		}
	}
}

// speaksFor reads a tool's name for a wire.
func speaksFor(kind string) string {
	switch {
	case strings.Contains(kind, "azure"):
		return "azure"
	case strings.Contains(kind, "anthropic"), kind == "claude":
		return "anthropic"
	case strings.Contains(kind, "responses"), kind == "@ai-sdk/openai":
		return "openai"
	}
	return ""
}

func claudeCode(s *scan) []entry {
	dir := s.dir("CLAUDE_CONFIG_DIR", ".claude")
	d := s.open(dir, "settings.json")
	for _, cloud := range []string{"bedrock", "vertex", "foundry"} {
		if on, _ := setting.ParseBool(d.text("env.CLAUDE_CODE_USE_" + strings.ToUpper(cloud))); on {
			s.login("Claude Code", "your "+cloud+" account", d.path)
			return nil
		}
	}
	s.noteLogin("Claude Code", "a subscription", filepath.Join(dir, ".credentials.json"))
	if d.text("apiKeyHelper") != "" {
		s.keyCommand("Claude Code", d.path)
	}
	// Its variables are as often exported as they are in the file.
	variable := func(name string) key {
		if stored := d.key("env." + name); stored.value != "" || d.text("env.ANTHROPIC_BASE_URL") == "" || s.settings.Var("ANTHROPIC_BASE_URL") != "" {
			return stored
		}
		return key{s.settings.Var(name), name, d.path}
	}
	e := entry{name: "anthropic", base: d.text("env.ANTHROPIC_BASE_URL"), key: d.key("env.ANTHROPIC_API_KEY"), file: d.path}
	e.setKey(variable("ANTHROPIC_API_KEY"))
	// With a gateway this is the gateway's key. Without one it is a login.
	if token := variable("ANTHROPIC_AUTH_TOKEN"); token.value != "" && e.base != "" {
		e.key, e.bearer = token, true
	}
	if lines := variable("ANTHROPIC_CUSTOM_HEADERS"); lines.value != "" {
		e.headers = []header{{key: lines}}
	}
	e.model = strings.TrimSuffix(cmp.Or(d.text("env.ANTHROPIC_MODEL"), d.text("model")), "[1m]")
	// Outside its plan mode, opusplan means sonnet.
	if family := strings.Replace(e.model, "opusplan", "sonnet", 1); !strings.ContainsAny(family, "-/.:") {
		e.model = cmp.Or(d.text("env.ANTHROPIC_DEFAULT_"+strings.ToUpper(cmp.Or(family, "sonnet"))+"_MODEL"), claudeAlias(family))
	}
	return []entry{e}
}

// claudeAlias drops the short names that stand for no one model. The agent knows the others.
func claudeAlias(name string) string {
	if name == "default" || name == "best" {
		return ""
	}
	return name
}

func codex(s *scan) []entry {
	dir := s.dir("CODEX_HOME", ".codex")
	config := s.open(dir, "config.toml")
	auth := s.open(dir, "auth.json")
	setting := func(name string) string {
		return cmp.Or(config.text("profiles."+gjson.Escape(config.text("profile"))+"."+name), config.text(name))
	}
	e := entry{name: cmp.Or(setting("model_provider"), "openai"), model: setting("model"), file: config.path}
	provider := document{config.Get("model_providers." + gjson.Escape(e.name)), config.path}
	e.base = provider.text("base_url")
	e.key = provider.key("experimental_bearer_token")
	if e.name == "openai" {
		e.base = cmp.Or(e.base, config.text("openai_base_url"))
	}
	isAzure, isChat := strings.Contains(strings.ToLower(e.name+provider.text("name")), "azure") || strings.Contains(e.base, ".azure.com"), provider.text("wire_api") == "chat"
	switch {
	case isAzure && isChat && e.base != "":
		e.speaks, e.base = "azure", strings.TrimRight(e.base, "/")+"/chat/completions"
	case isAzure:
		e.speaks = "azure"
	case !isChat:
		e.speaks = "openai"
	}
	e.bearer = isAzure && e.key.value != ""
	query := url.Values{}
	provider.each("query_params", func(name string, value document) { query.Set(name, value.String()) })
	if len(query) > 0 && e.base != "" {
		e.base += "?" + query.Encode()
	}
	provider.each("http_headers", func(name string, value document) { e.headers = append(e.headers, header{name, value.key("@this")}) })
	provider.each("env_http_headers", func(name string, variable document) {
		e.headers = append(e.headers, header{name, s.variable(variable.Str, config)})
	})
	if provider.text("auth.command") != "" {
		s.keyCommand("Codex", config.path)
	}
	if auth.Get("tokens").IsObject() {
		s.login("Codex", "a ChatGPT account", auth.path)
	}
	if variable := provider.text("env_key"); variable != "" {
		if e.key.value == "" {
			e.key.variable = variable // so that it is reported if it is not set
		}
		e.setKey(s.variable(variable, config))
		e.setKey(auth.key(gjson.Escape(variable)))
	} else if e.name == "openai" || provider.Get("requires_openai_auth").Bool() {
		e.setKey(auth.key("OPENAI_API_KEY"))
	}
	return []entry{e}
}

func openCode(s *scan) []entry {
	var all entries
	auth := s.open(s.dataDir(), "opencode/auth.json")
	auth.each("@this", func(name string, login document) {
		if login.text("type") == "api" {
			all.named(name, auth).setKey(login.key("key"))
		} else {
			s.login("OpenCode", "an account", auth.path)
		}
	})
	var disabled []string
	for _, file := range []string{"opencode/opencode.json", "opencode/opencode.jsonc"} {
		config := s.open(s.configDir(), file)
		// Version 2 has renamed each of these.
		for _, form := range [][3]string{{"provider", "npm", "options"}, {"providers", "package", "settings"}} {
			config.each(form[0], func(name string, provider document) {
				e := all.named(name, config)
				e.speaks = cmp.Or(speaksFor(strings.TrimPrefix(provider.text(form[1]), "aisdk:")), e.speaks)
				e.setBase(cmp.Or(s.expandBase(provider, form[2]+".baseURL"), s.expandBase(provider, "api")), config)
				if variable := provider.text("env.0"); variable != "" {
					e.setKey(s.variable(variable, config))
				}
				e.setKey(s.expandKey(provider, form[2]+".apiKey"))
			})
		}
		config.each("disabled_providers", func(_ string, name document) { disabled = append(disabled, name.Str) })
		chosen, _, _ := strings.Cut(config.Get("model").Str, "#") // a variant may follow
		if name, model, found := strings.Cut(chosen, "/"); found {
			all.named(name, config).model = model
		}
	}
	return slices.DeleteFunc(all, func(e entry) bool { return slices.Contains(disabled, e.name) })
}

func geminiCLI(s *scan) []entry {
	dir := filepath.Join(s.dir("GEMINI_CLI_HOME", ""), ".gemini")
	env := s.open(dir, ".env")
	settings := s.open(dir, "settings.json")
	s.noteLogin("Gemini CLI", "a Google account", filepath.Join(dir, "oauth_creds.json"))
	// Keys for Vertex, or for a proxy that speaks Google's own API, do not work on our wire.
	vertex, _ := setting.ParseBool(env.text("GOOGLE_GENAI_USE_VERTEXAI"))
	login := settings.text("security.auth.selectedType")
	if vertex || login == "vertex-ai" || login == "gateway" || cmp.Or(env.text("GOOGLE_GEMINI_BASE_URL"), s.settings.Var("GOOGLE_GEMINI_BASE_URL")) != "" {
		return nil
	}
	e := entry{name: "gemini", key: env.key("GOOGLE_API_KEY"), file: cmp.Or(settings.path, env.path)}
	e.setKey(env.key("GEMINI_API_KEY"))
	if model := cmp.Or(env.text("GEMINI_MODEL"), modelName(settings)); strings.HasPrefix(model, "gemini-") {
		e.model = model
	}
	return []entry{e}
}

// modelName reads both the present form of Gemini CLI's and Qwen Code's settings, and the old.
func modelName(settings document) string {
	return cmp.Or(settings.text("model.name"), settings.Get("model").Str)
}

func qwenCode(s *scan) []entry {
	dir := filepath.Join(s.settings.Dirs.Home, ".qwen")
	env := s.open(dir, ".env")
	settings := s.open(dir, "settings.json")
	s.noteLogin("Qwen Code", "an account", filepath.Join(dir, "oauth_creds.json"))
	stored := func(name string) key {
		e := entry{key: settings.key("env." + gjson.Escape(name))}
		e.setKey(env.key(gjson.Escape(name)))
		return e.key
	}
	model := cmp.Or(stored("OPENAI_MODEL").value, modelName(settings))
	var all entries
	settings.each("modelProviders", func(kind string, models document) {
		models.each("@this", func(_ string, m document) {
			variable := cmp.Or(m.text("envKey"), strings.ToUpper(kind)+"_API_KEY")
			e := entry{name: kind, speaks: speaksFor(kind), base: m.text("baseUrl"), model: m.text("id"), key: s.variable(variable, settings), file: settings.path}
			e.setKey(stored(variable))
			if model == "" || model == e.model {
				all = append(all, e)
			}
		})
	})
	if len(all) > 0 || settings.text("security.auth.selectedType") == "qwen-oauth" {
		return all
	}
	plain := entry{name: "openai", model: model, key: s.expandKey(settings, "security.auth.apiKey")}
	plain.setKey(stored("OPENAI_API_KEY"))
	plain.setBase(settings.text("security.auth.baseUrl"), settings)
	if base := stored("OPENAI_BASE_URL"); base.value != "" {
		plain.base, plain.file = base.value, base.file
	}
	if plain.base == "" && plain.key.value == "" {
		plain = entry{name: "dashscope", model: model, key: stored("DASHSCOPE_API_KEY"), file: settings.path}
	}
	return []entry{plain}
}

func crush(s *scan) []entry {
	var all entries
	// What Crush's own dialogs save goes to the second file.
	for _, dir := range []string{s.toolDir("CRUSH_GLOBAL_CONFIG", s.configDir(), "crush"), s.toolDir("CRUSH_GLOBAL_DATA", s.dataDir(), "crush")} {
		config := s.open(dir, "crush.json")
		config.each("providers", func(name string, provider document) {
			if provider.Get("oauth").Exists() {
				s.login("Crush", "an account", config.path)
			}
			if provider.Get("disable").Bool() || provider.Get("oauth").Exists() {
				return
			}
			e := all.named(name, config)
			e.speaks = cmp.Or(speaksFor(provider.text("type")), e.speaks)
			e.setBase(s.expandBase(provider, "base_url"), config)
			e.setKey(s.expandKey(provider, "api_key"))
		})
		if name := config.text("models.large.provider"); name != "" {
			all.named(name, config).model = config.text("models.large.model")
		}
	}
	return all
}

func pi(s *scan) []entry {
	dir := s.dir("PI_CODING_AGENT_DIR", ".pi/agent")
	auth := s.open(dir, "auth.json")
	settings := s.open(dir, "settings.json")
	models := s.open(dir, "models.json")
	// pi also takes a variable's bare name.
	resolve := func(d document, path string) key {
		if name := d.text(path); strings.Contains(name, "_") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == "" {
			return s.variable(name, d)
		}
		return s.expandKey(d, path)
	}
	var all entries
	if name := settings.text("defaultProvider"); name != "" {
		all.named(name, settings).model = settings.text("defaultModel")
	}
	models.each("providers", func(name string, provider document) {
		e := all.named(name, models)
		e.speaks = speaksFor(provider.text("api"))
		e.model = cmp.Or(e.model, provider.text("models.0.id"))
		e.setBase(provider.text("baseUrl"), models)
		e.setKey(resolve(provider, "apiKey"))
	})
	auth.each("@this", func(name string, login document) {
		if login.text("type") == "api_key" {
			all.named(name, auth).setKey(resolve(login, "key"))
		} else {
			s.login("pi", "an account", auth.path)
		}
	})
	return all
}

func goose(s *scan) []entry {
	config := s.open(s.configDir(), "goose/config.yaml")
	secrets := s.open(s.configDir(), "goose/secrets.yaml")
	var all entries
	if name := cmp.Or(config.text("active_provider"), config.text("GOOSE_PROVIDER")); name != "" {
		all.named(providerID(name), config).model = cmp.Or(config.text("providers."+gjson.Escape(name)+".model"), config.text("GOOSE_MODEL"))
	}
	all.addVariables(secrets)
	for i := range all {
		host := config.text(strings.ToUpper(all[i].name) + "_HOST")
		if path := config.text("OPENAI_BASE_PATH"); all[i].name == "openai" && host != "" && path != "" {
			host = strings.TrimRight(host, "/") + "/" + strings.TrimLeft(path, "/")
		}
		if all[i].name == "azure" {
			host = config.text("AZURE_OPENAI_ENDPOINT")
			all[i].model = cmp.Or(config.text("AZURE_OPENAI_DEPLOYMENT_NAME"), all[i].model)
		}
		all[i].setBase(host, config)
	}
	return all
}

func aichat(s *scan) []entry {
	config := s.open(s.configDir(), "aichat/config.yaml")
	chosen, model, _ := strings.Cut(config.text("model"), ":")
	var all entries
	config.each("clients", func(_ string, client document) {
		kind := client.text("type")
		name := cmp.Or(client.text("name"), kind)
		e := entry{name: kind, speaks: speaksFor(kind), base: client.text("api_base"), key: client.key("api_key"), file: config.path}
		if kind == "openai-compatible" {
			e.name = name
		}
		if name == chosen {
			e.model = cmp.Or(model, client.text("models.0.name"))
		}
		all = append(all, e)
	})
	return all
}

func llm(s *scan) []entry {
	dir := s.toolDir("LLM_USER_PATH", s.configDir(), "io.datasette.llm")
	keys := s.open(dir, "keys.json")
	chosen := s.open(dir, "default_model.txt")
	var all entries
	keys.each("@this", func(name string, stored document) { all.named(providerID(name), keys).setKey(stored.key("@this")) })
	name, model := splitModel(chosen.text("@this"))
	all.named(name, chosen).model = model
	return all
}
