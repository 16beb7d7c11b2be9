package settings

import (
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// The names are spelt out, since users' scripts depend on them.
func TestProviderVariables(t *testing.T) {
	t.Parallel()
	const general, chat = "NULLRAY_BASE_URL", "/v1/chat/completions"
	for _, c := range []struct{ id, base, key, path, header string }{
		{"anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "/v1/messages", "X-Api-Key"},
		{"openai", "OPENAI_BASE_URL", "OPENAI_API_KEY", "/v1/responses", "Authorization"},
		{"azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1/responses", "Api-Key"},
		{"azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_AD_TOKEN", "/openai/v1/responses", "Authorization"},
		{"anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "/v1/messages", "Authorization"},
		{"bedrock", "AWS_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", "/openai/v1/responses", "Authorization"},
		{"vertex", "VERTEX_BASE_URL", "VERTEX_ACCESS_TOKEN", "/v1/projects/acme/locations/global/endpoints/openapi/chat/completions", "Authorization"},
		{"zai", "ZAI_BASE_URL", "ZAI_API_KEY", chat, "Authorization"},
		{"minimax", general, "MINIMAX_API_KEY", "/v1/messages", "X-Api-Key"},
		{"ollama", "OLLAMA_HOST", "OLLAMA_API_KEY", chat, "Authorization"},
		{"lmstudio", "LM_STUDIO_HOST", "LM_API_TOKEN", chat, "Authorization"},
		{"llamacpp", "LLAMA_CPP_HOST", "LLAMA_CPP_API_KEY", chat, "Authorization"},
		{"openai-compat", general, "NULLRAY_API_KEY", chat, "Authorization"},
		{"gemini", general, "GOOGLE_API_KEY", chat, "Authorization"},
	} {
		t.Run(c.key, func(t *testing.T) { reach(t, c.id, c.base, c.key, c.path, c.header) })
	}
	for id := range strings.FieldsSeq("gemini openrouter groq deepseek mistral xai together fireworks cerebras nvidia cohere dashscope opencode moonshot") {
		key := strings.ToUpper(id) + "_API_KEY"
		t.Run(key, func(t *testing.T) { reach(t, id, general, key, chat, "Authorization") })
	}
}

// reach asks a provider whose endpoint and key are in the two variables.
func reach(t *testing.T, id, base, key, path, header string) {
	t.Parallel()
	home, model := harness.NewHome(t), scripted.New(t, scripted.Say("reached"))
	origin := strings.TrimSuffix(model.URL, "/v1")
	home.Env = append(home.Env, "NULLRAY_PROVIDER="+id, "NULLRAY_MODEL=some", base+"="+origin, key+"="+scripted.Key, "GOOGLE_CLOUD_PROJECT=acme")
	// --doctor sends nothing, so a fault cannot take the request to the provider's own address.
	if out, _ := home.Command("--doctor").CombinedOutput(); !strings.Contains(string(out), " at "+origin+", key: "+key) {
		t.Fatalf("%s and %s are not in use:\n%s", base, key, out)
	}
	if out, err := home.Command("--print", "hello").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if got := model.Requests()[0]; got.Path != path || !strings.HasSuffix(got.Header.Get(header), scripted.Key) {
		t.Errorf("want %s with the key in %s, got %s with %v", path, header, got.Path, got.Header)
	}
}

func TestKeysStepThroughTheProviders(t *testing.T) {
	t.Parallel()
	const f5, f6 = "\x1b[15~", "\x1b[17~"
	home := harness.NewHome(t)
	model := scripted.NewFunc(t, func(r *scripted.Request) scripted.Reply { return scripted.Say("asked at " + r.Path) })
	origin := strings.TrimSuffix(model.URL, "/v1")
	home.Env = append(home.Env, "NULLRAY_PROVIDER=openai", "NULLRAY_MODEL=some", "OPENAI_BASE_URL="+origin+"/second", "OPENAI_API_KEY="+scripted.Key,
		"ANTHROPIC_BASE_URL="+origin+"/first", "ANTHROPIC_API_KEY="+scripted.Key,
		"AZURE_OPENAI_ENDPOINT="+origin+"/third", "AZURE_OPENAI_API_KEY="+scripted.Key,
		"OLLAMA_HOST="+origin, "LM_STUDIO_HOST="+origin, "LLAMA_CPP_HOST="+origin)
	// Azure has no default model, which must not keep the keys from getting past it.
	term := terminal.Start(t, home.Command())
	for _, step := range [][3]string{{f5, "anthropic/", "/first/"}, {f6, "openai/", "/second/"}, {f6, "anthropic/", "/first/"}} {
		term.Idle()
		term.Press(step[0], step[1])
		term.Idle()
		term.Press("hello"+terminal.Enter, "asked at "+step[2])
	}
	term.Expect("azure has no default model")
}
