package inspector

import (
	"slices"
	"strings"
	"testing"
)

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
