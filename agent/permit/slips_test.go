package permit

import (
	"reflect"
	"testing"
)

func TestADenyRuleWithASlipIsMendedOrRefused(t *testing.T) {
	want, _ := ParseRule("Bash(git push:*)", true)
	for _, text := range []string{"Bash(git\u00a0push:*)", "Bash( git push : * )", "bash(git push: *)"} {
		got, err := ParseRule(text, true)
		if got.text = want.text; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"Bash(git:push)", "Bash(rm:)", "Bash(curl, wget)", "Bash(“rm”:*)", "Bash(r\u200bm:*)",
		`Edit(src\**)`, `Edit("src/**")`, "Read(*.pem, *.key)", "Edit(src:*)"} {
		if _, err := ParseRule(text, true); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
	for _, text := range []string{"Bash(npm run db:drop)", "Bash(npm run db:*)", "Read(*.{pem,key})", "Read(my notes/)", `Read(app/\[id\]/**)`} {
		if _, err := ParseRule(text, true); err != nil {
			t.Error(err)
		}
	}
}
