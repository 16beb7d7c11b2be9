package inspector

import (
	"os"
	"strings"
	"testing"

	"nullray/profiles/extensions"
)

func TestAServersUnknownKeys(t *testing.T) {
	for entry, want := range map[string]string{
		`"sandbx": {}`:                 `"sandbx" is no key of a server; did you mean sandbox?`,
		`"disable": true`:              `did you mean disabled?`,
		`"rw": ["."]`:                  `"rw" belongs under "sandbox"`,
		`"Sandbox": {"network": true}`: `"network" is no key of "sandbox"; use ro, rw or hosts`,
		`"SANDBOX": {"RO": []}, "autoApprove": [], "disabledTools": [], "auth": {}`: "",
		`"disabled": true, "sandbx": {}`:                                            "",
	} {
		for _, shape := range []string{`{"mcpServers": {"a": {"command": "x",@}}}`, `{"servers": [{"id": "a", "command": "x",@}]}`} {
			_, err := parseMCP(extensions.Source{Name: "file", Text: strings.Replace(shape, "@", "\n"+entry, 1)})
			if (err == nil) != (want == "") || err != nil && (!strings.HasPrefix(err.Error(), "file: line 2: ") || !strings.HasSuffix(err.Error(), want)) {
				t.Errorf("%s: %v, want %s", entry, err, want)
			}
		}
	}
}

func FuzzExtensionFiles(f *testing.F) {
	builtins, _ := os.ReadFile("../extensions/search_providers.json")
	f.Add(string(builtins))
	f.Add(`{"mcpServers": {"a": {"command": "x y", "env": {"A": "${B:-c}"}}}, "servers": [{"id": "b", "url": "${"}, {"id": "c", "command": []}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		source := extensions.Source{Name: "file", Text: text}
		_, backendsErr := parseBackends(source)
		servers, err := parseMCP(source)
		for _, err := range []error{err, backendsErr} {
			if err != nil && !strings.HasPrefix(err.Error(), "file: line ") {
				t.Errorf("no name and line in %q", err)
			}
		}
		for _, server := range servers {
			if !server.Disabled && server.URL == "" && len(server.Words) == 0 {
				t.Error("no command for", server.Name)
			}
		}
	})
}
