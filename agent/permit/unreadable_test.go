package permit

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/sandbox/denied"
)

func TestTheJailRefusesWhatThePermissionsDeny(t *testing.T) {
	tree := Tree{Workspace: "/no-home{1}/w[1]*", Home: "/no-home{1}"}
	joined := func(t *rapid.T, label, words string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(strings.Fields(words)), 1, 3).Draw(t, label), "/")
	}
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"", "./", "/", "//", "~/"}).Draw(t, "start")
		rule, err := ParseRule("Read("+start+joined(t, "pattern", `a b * ** *.x {a,b/a} \[c]`)+")", true)
		if err != nil {
			t.Fatal(err)
		}
		path := rapid.SampledFrom([]string{tree.Workspace, tree.Home, ""}).Draw(t, "place") + "/" + joined(t, "path", "a b a.x [c]")
		if got := denied.Rules(tree.Denied([]Rule{rule}, "")).Match(path) != ""; got != tree.matches(rule, path) {
			t.Fatalf("%s on %s: the jail says %v", rule, path, got)
		}
	})
}
