package adopt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
)

// scanHome makes a home of the archive's files. Its comment is the environment.
func scanHome(t *testing.T, archive *txtar.Archive, saved func(string) string) providers.Found {
	home := t.TempDir()
	for _, file := range archive.Files {
		path := filepath.Join(home, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(saved(string(file.Data))), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	settings, err := setting.Load(nil, append(strings.Fields(strings.ReplaceAll(string(archive.Comment), "$HOME", home)), "HOME="+home))
	if err != nil {
		t.Fatal(err)
	}
	return Scan(settings)
}

func describe(e providers.Endpoint) string {
	base, _ := e.URL()
	if e.Base != "" {
		e.Base = base.String()
	}
	return strings.TrimSuffix(strings.Join([]string{e.Provider.ID, e.Model, e.Base, e.Key, strings.ReplaceAll(e.Headers, "\n", ";")}, "|"), "|")
}

func fixtures(t testing.TB) map[string]*txtar.Archive {
	paths, _ := filepath.Glob("testdata/*.txtar")
	archives := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		archives[filepath.Base(path)] = archive
	}
	return archives
}

func TestEachToolsFiles(t *testing.T) {
	for name, archive := range fixtures(t) {
		for style, saved := range map[string]func(string) string{
			"plain":   func(text string) string { return text },
			"windows": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(name+"/"+style, func(t *testing.T) {
				found := scanHome(t, archive, saved)
				var lines []string
				for _, c := range found.Configs {
					lines = append(lines, describe(c.Endpoint))
				}
				got, want := strings.Join(slices.Concat(lines, found.Skipped, found.Logins), "\n")+"\n", string(archive.Files[len(archive.Files)-1].Data)
				if got != want {
					t.Errorf("got:\n%swant:\n%s", got, want)
				}
			})
		}
	}
}

func TestAKeyAndItsEndpointComeTogether(t *testing.T) {
	const theirs, mine = "https://theirs.example/v1", "https://mine.example/v1"
	provider, _ := providers.Find("openai")
	endpoint := func(model, base, key string) providers.Endpoint {
		return providers.Endpoint{Provider: provider, Model: model, Base: base, Key: key}
	}
	for i, c := range []struct{ own, foreign, want providers.Endpoint }{
		{endpoint("", "", ""), endpoint("m", theirs, "k"), endpoint("m", theirs, "k")},
		{endpoint("own", "", ""), endpoint("m", "", "k"), endpoint("own", "", "k")},
		{endpoint("", "", "own"), endpoint("m", "", "k"), endpoint("m", "", "own")},
		{endpoint("", "", "own"), endpoint("m", theirs, "k"), endpoint("", "", "own")},
		{endpoint("", mine, ""), endpoint("m", "", "k"), endpoint("", mine, "")},
		{endpoint("", mine, ""), endpoint("m", theirs, "k"), endpoint("", mine, "")},
		{endpoint("", theirs+"/", ""), endpoint("m", theirs, "k"), endpoint("m", theirs, "k")},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			if got, _ := (providers.Found{Configs: []providers.Foreign{{Endpoint: c.foreign}}}).Fill(c.own); describe(got) != describe(c.want) {
				t.Errorf("got %s, want %s", describe(got), describe(c.want))
			}
		})
	}
}

// Whatever a file holds, the user's key goes to no other provider or endpoint.
func FuzzForeignFile(f *testing.F) {
	for _, archive := range fixtures(f) {
		f.Add(filepath.Ext(archive.Files[0].Name), archive.Files[0].Data)
	}
	f.Fuzz(func(t *testing.T, extension string, data []byte) {
		archive := &txtar.Archive{Comment: []byte("OPENAI_API_KEY=exported-elsewhere")}
		for _, name := range []string{".claude/settings.json", ".codex/config.toml", ".config/opencode/opencode.json", ".qwen/.env", ".qwen/settings.json",
			".config/crush/crush.json", ".pi/agent/models.json", ".aider.conf.yml", ".config/goose/config.yaml", ".config/aichat/config.yaml"} {
			if filepath.Ext(name) == extension {
				archive.Files = append(archive.Files, txtar.File{Name: name, Data: data})
			}
		}
		for _, c := range scanHome(t, archive, func(text string) string { return text }).Configs {
			if strings.Contains(c.Base+c.Key+c.Headers, "exported-elsewhere") && (c.Base != "" || c.Provider.ID != "openai") {
				t.Errorf("the user's key is in %s", describe(c.Endpoint))
			}
		}
	})
}
