package profiles

import (
	"slices"
	"strings"
	"testing"
)

func TestAnEnvLineIsNotMisread(t *testing.T) {
	for line, want := range map[string]string{
		"OPENAI_API_KEY=$(pass show secret)":       "runs none",
		"export OPENAI_API_KEY=\"`cat secret`\"":   "runs none",
		"NULLRAY_MODEL=“big”":                      "curly quotes",
		"NULLRAY_MODEL=big;":                       "semicolon",
		"NULLRAY_MODEL=big NULLRAY_SANDBOX=strict": "a line of its own",
		"NULLRAY_SANDBOX=strcit":                   "use one of",
	} {
		_, err := loadWithFile(t, "# mine\n"+line+"\n", nil)
		if err == nil || !strings.Contains(err.Error(), "env:2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", line, err)
		}
	}
	s, err := loadWithFile(t, "NULLRAY_SANDBOX=off\nNULLRAY_SANDBOX=\nA='$(literal);'\nB=\n", nil, "B=exported")
	if err != nil || s.Has(Sandbox.Entry) || s.Var("A") != "$(literal);" || s.Var("B") != "exported" {
		t.Errorf("%v: %v", s, err)
	}
}

func TestAProfileLosesNoDenial(t *testing.T) {
	for text, want := range map[string]string{
		"deny = ['~/a']\n\nDeny = ['~/b']": `line 3: "Deny" is given twice`,
		"ro = []\n  denied = ['~/a']":      `line 2: unknown key "denied"`,
	} {
		if _, err := ParseProfile("mine", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if profile, err := ParseProfile("mine", "DENY = [' ~/a ']"); err != nil || !slices.Equal(profile.Deny, []string{"~/a"}) {
		t.Error(profile.Deny, err)
	}
}
