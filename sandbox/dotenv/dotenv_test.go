package dotenv

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/sandbox"
)

func TestStandIn(t *testing.T) {
	text := "\ufeff# the old key was hunter2\r\nexport TOKEN = 'hunter2' # mine\r\nPORT=3000 # usual\r\nEMPTY=\r\nlog.level=debug\n" +
		"KEY=\"-----BEGIN\nHUNTER2=x\n\"\nBARE=-----BEGIN KEY-----\nHUNTER2=\n-----END KEY-----\nhunter2AB==\nhunter2AB=\nJOINED=a\\\nHUNTER2=b\n" +
		"VITE_URL=\"http://a/${TOKEN}\"\nVITE_COPY=x-hunter2\nVITE_OPEN=\"a\nLAST=hunter2\n"
	want := sandbox.StandIn
	for line := range strings.FieldsSeq(`TOKEN PORT=3000 EMPTY log.level KEY BARE JOINED VITE_URL="http://a/${TOKEN}" VITE_COPY VITE_OPEN`) {
		if !strings.Contains(line, "=") {
			line += "=" + sandbox.Placeholder(line)
		}
		want += line + "\n"
	}
	if got := standIn([]byte(text), []string{"PORT", "VITE_*", "TOKEN"}, []string{"TOKEN"}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheStandInDependsOnTheNamesAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.StringMatching(`[a-zA-Z0-9+/][a-zA-Z0-9+/=#"']*`), rapid.StringMatching(`"([A-Z=\n #']|\\")*"`), rapid.StringMatching(`'[A-Z=\n #"\\]*'`))
		var text, want string
		for _, name := range rapid.SliceOf(rapid.StringMatching(`[A-Z][A-Z0-9_]{0,8}`)).Draw(t, "names") {
			ending := rapid.SampledFrom([]string{"\n", "\r\n", " # A=b\n", "\n\n#B=c\n"}).Draw(t, "ending")
			text += name + "=" + value.Draw(t, "value") + ending
			want += name + "=" + sandbox.Placeholder(name) + "\n"
		}
		if got := standIn([]byte(text), nil, nil); got != sandbox.StandIn+want {
			t.Fatalf("%q reads as %q", text, got)
		}
	})
}

func TestValue(t *testing.T) {
	for text, want := range map[string]string{`A=b#c #d`: "b#c", `A="b\"c" #d`: `b"c`, `A='b\n'`: `b\n`, "A = `b c`\r\n": "b c"} {
		var got []string
		for entry := range Entries([]byte(text)) {
			got = append(got, entry.Value())
		}
		if len(got) != 1 || got[0] != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func FuzzStandIn(f *testing.F) {
	f.Add("export A=\"b\nC=d\"\n-----BEGIN\nE=f\\")
	f.Fuzz(func(t *testing.T, text string) {
		for line := range strings.Lines(strings.TrimPrefix(standIn([]byte(text), nil, nil), sandbox.StandIn)) {
			if name, value, _ := strings.Cut(line, "="); value != sandbox.Placeholder(name)+"\n" {
				t.Fatalf("%q shows %q", text, line)
			}
		}
	})
}
