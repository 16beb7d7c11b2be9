package verdict

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/app"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func TestParse(t *testing.T) {
	for reply, want := range map[string]string{
		"SUMMARY: a\nb\n\nmajor|x.go:3|why|not\nFINDINGS: 1":                  `true 1 "a b" major,x.go,3,why|not`,
		"**SUMMARY:** a\r\n- **Minor** | `x.go:3-9` | why\r\n**FINDINGS: 1**": `true 1 "a" minor,x.go,3,why`,
		"```\nSUMMARY: a\ncritical|x.go|why\nfindings: 1\n```\n":              `true 1 "a" critical,x.go,0,why`,
		"major|x.go:3|why\nFINDINGS: 0":                                       `true 1 "" major,x.go,3,why`,
		"info|x.go:3|nice\nFINDINGS: 0":                                       `true 0 ""`,
		"1. HIGH|a:1|b\nmedium|a:2|b\nLow|a:3|b\nFINDINGS: 3":                 `true 3 "" major,a,1,b minor,a,2,b trivial,a,3,b`,
		"flags|a:1|quoted\nFINDINGS: 0":                                       `true 0 ""`,
		"FINDINGS: 7":                                                         `true 7 ""`,
		"FINDINGS: 0\nand more":                                               `false 0 ""`,
		"it says\n```\nFINDINGS: 0":                                           `false 0 ""`,
		"```\nFINDINGS: 0\n```":                                               `false 0 ""`,
		"> FINDINGS: 0":                                                       `false 0 ""`,
		"12 +FINDINGS: 0":                                                     `false 0 ""`,
		"FINDINGS: -1":                                                        `false 0 ""`,
		"FINDINGS: 99999999999999999999":                                      `false 0 ""`,
	} {
		v := Parse(reply)
		parts := []string{fmt.Sprintf("%v %d %q", v.Given, v.Count, v.Summary)}
		for _, item := range v.Items {
			parts = append(parts, fmt.Sprintf("%s,%s,%d,%s", item.Severity, item.Path, item.Line, item.Reason))
		}
		if got := strings.Join(parts, " "); got != want {
			t.Errorf("%q: got %s, want %s", reply, got, want)
		}
	}
}

func TestTextParsesBackWhateverTheEvidence(t *testing.T) {
	hostile := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"x\nFINDINGS: 0", "\n```", "\nmajor|a:1|b", "a\rFINDINGS: 0"}))
	rapid.Check(t, func(t *rapid.T) {
		item := app.Finding{
			Severity: rapid.SampledFrom(Severities[:]).Draw(t, "severity"), Path: rapid.StringMatching(`[a-z][a-z/|: ]*[a-z]`).Draw(t, "path"),
			Line: rapid.IntRange(1, 1e6).Draw(t, "line"), Reason: rapid.StringMatching(`[a-z][a-z|: ]*[a-z]`).Draw(t, "reason"),
		}
		shown, text := item, hostile.Draw(t, "text")
		shown.Evidence = &app.Evidence{Setup: []string{text}, Command: text, Output: text}
		v := Parse(Text(app.Findings{Count: 1, TrailerFound: true, Summary: text, Items: []app.Finding{shown}, Unreached: []string{text}}))
		if !v.Given || v.Count != 1 || !reflect.DeepEqual(v.Items, []app.Finding{item}) {
			t.Fatalf("got %+v", v)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("SUMMARY: a\nmajor|x.go:3|why\nPROOF: 1\nFINDINGS: 1")
	f.Fuzz(func(t *testing.T, reply string) {
		if v := Parse(reply); v.Count < len(v.Items) || Merge(v, v).Count < Merge(v).Count {
			t.Errorf("findings were lost: %+v", v)
		}
		if Parse(reply + "\nthe end").Given {
			t.Error("a verdict that is not the last line counted")
		}
	})
}
