package setting

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/profiles/providers"
)

func TestEndpointURLsAreCompleted(t *testing.T) {
	for _, c := range [][3]string{
		{providers.Compatible, "https://h", "https://h/v1"},
		{providers.Compatible, "https://h/api/v4/", "https://h/api/v4"},
		{providers.Compatible, "https://h/v1/chat/completions?version=1", "https://h/v1?version=1"},
		{providers.Compatible, "h:8080", ""},
		{providers.Compatible, "file:///etc/passwd", ""},
		{"anthropic", "https://h/anthropic", "https://h/anthropic/v1"},
		{"azure", "https://h/", "https://h/openai/v1"},
		{"azure", "https://h/openai", "https://h/openai/v1"},
		{"azure", "", ""},
		{"ollama", "box", "http://box:11434/v1"},
		{"ollama", ":9000", "http://127.0.0.1:9000/v1"},
		{"ollama", "https://box", "https://box/v1"},
	} {
		provider, _ := providers.Find(c[0])
		base, err := providers.Endpoint{Provider: provider, Base: c[1]}.URL()
		if (err != nil) != (c[2] == "") || err == nil && base.String() != c[2] {
			t.Errorf("%s at %q: got %v, %v; want %q", c[0], c[1], base, err, c[2])
		}
	}
}

func TestAGeneralKeyBelongsToOneProvider(t *testing.T) {
	for _, c := range []struct{ file, env, args, want string }{
		{"", "NULLRAY_API_KEY=k", "-p groq", "groq"},
		{"", "NULLRAY_API_KEY=k NULLRAY_BASE_URL=https://h", "", providers.Compatible},
		{"", "NULLRAY_API_KEY=k NULLRAY_PROVIDER=groq", "-p xai", "groq"},
		{"NULLRAY_PROVIDER=groq", "NULLRAY_API_KEY=k", "", "groq"},
		{"NULLRAY_PROVIDER=groq\nNULLRAY_API_KEY=k", "NULLRAY_PROVIDER=xai", "-p mistral", "groq"},
		{"NULLRAY_PROVIDER=groq\nNULLRAY_API_KEY=k", "NULLRAY_PROVIDER=openai-compat NULLRAY_BASE_URL=https://h", "", "groq"},
	} {
		config := t.TempDir()
		_ = os.Mkdir(filepath.Join(config, "nullray"), 0o700)
		_ = os.WriteFile(filepath.Join(config, "nullray/env"), []byte(c.file), 0o600)
		environ := append(strings.Fields(c.env), "XDG_CONFIG_HOME="+config)
		settings, err := Load(strings.Fields(c.args), environ)
		if err != nil {
			t.Fatal(err)
		}
		var holders []string
		for _, e := range settings.Endpoints(environ) {
			if e.Key == "k" {
				holders = append(holders, e.Provider.ID)
			}
		}
		if len(holders) != 1 || holders[0] != c.want {
			t.Errorf("%+v: the key goes to %q", c, holders)
		}
	}
}
