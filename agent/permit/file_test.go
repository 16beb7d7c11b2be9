package permit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/profiles/setting"
)

func TestSettingsAsPeopleWriteThem(t *testing.T) {
	rules, err := ParseSettings("s.json", `{ // mine
		"permissions": {"default_mode": "FullAccess", "allow": [" read ", "bash( npm test:* )",], "deny": ["Write(*.lock)"]}}`)
	if err != nil || rules.Default != setting.PermsYolo || len(rules.Allow) != 2 || len(rules.Deny) != 1 {
		t.Fatalf("%+v, %v", rules, err)
	}
	p := newPolicy(setting.PermsAsk)
	p.Allow = rules.Allow
	expect(t, p, Run, "npm test -v")
}

func TestNoDenyRuleIsDroppedInSilence(t *testing.T) {
	for body, want := range map[string]string{
		`"deny": ["Bash(rm:*)"`:                   "line 2",
		`"denny": ["Bash"]`:                       `line 2: unknown field "denny"`,
		`"deny": "Bash"`:                          "line 2",
		`"deny": ["Bash"], "Deny": []`:            `line 2: "Deny" is given twice`,
		`"deny": ["Read", "Bsh(rm:*)"]`:           `line 2: rule "Bsh(rm:*)"`,
		`"deny": ["Bash(rm:*"]`:                   "write it as",
		`"deny": ["Bash(curl | sh)"]`:             "name one command",
		`"deny": ["Bash(rm $HOME)"]`:              "name one command",
		`"deny": ["Read([a)"]`:                    "use a pattern",
		`"deny": ["Read(../x)"]`:                  "without ..",
		`"deny": ["run_shell(rm)"]`:               "a tool's name alone",
		`"deny": [""]`:                            "use Read",
		`"default_mode": "bypass", "deny": ["x"]`: "line 2: default_mode",
	} {
		_, err := ParseSettings("s.json", "{\"permissions\": {\n"+body+"}}")
		if err == nil || !strings.HasPrefix(err.Error(), "s.json: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", body, err, want)
		}
	}
}

func TestSavedRulesOfVersion1StillLoad(t *testing.T) {
	saved := SavedFor(setting.Dirs{State: t.TempDir()}, "/project")
	fixture, err := os.ReadFile("testdata/saved-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Dir(saved.file.Path()), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(saved.file.Path(), fixture, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := saved.Update(func(r *Rules) { r.Allow = append(r.Allow, mustRules(t, false, "Bash(make)", "Bash(go test:*)")...) }); err != nil {
		t.Fatal(err)
	}
	rules, err := saved.Load()
	if err != nil || !slices.Equal(Texts(rules.Allow), []string{"Bash(go test:*)", "Bash(make)"}) || !slices.Equal(Texts(rules.Deny), []string{"Read(notes/**)"}) {
		t.Errorf("%v, %v", rules, err)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add(`{"permissions": {"default_mode": "ask", "allow": ["Bash(a * b:*)", "Edit(~/x)"], "deny": ["Bash(rm -rf)", "Read(*.pem)"]}}`, "rm -r x")
	f.Fuzz(func(t *testing.T, text, line string) {
		rules, err := ParseSettings("s.json", text)
		if err != nil && !strings.HasPrefix(err.Error(), "s.json") {
			t.Errorf("the error names no file: %v", err)
		}
		p := newPolicy(setting.PermsAsk)
		p.Allow, p.Deny = rules.Allow, rules.Deny
		p.shell(line)
	})
}
