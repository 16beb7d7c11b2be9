package dotenv

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"nullray/sandbox"
	"nullray/sandbox/harmless"
)

func TestStandIn(t *testing.T) {
	text := "\ufeff# the old key was hunter2\r\nexport TOKEN = 'hunter2' # mine\r\nPORT=3000 # usual\r\nEMPTY=\r\nlog.level=debug\n" +
		"KEY=\"-----BEGIN\nHUNTER2=x\n\"\nBARE=-----BEGIN KEY-----\nHUNTER2=\n-----END KEY-----\nhunter2AB==\nhunter2AB=\nJOINED=a\\\nHUNTER2=b\n" +
		"VITE_URL=\"http://a/${TOKEN}\"\nVITE_TWO=1 KEY=k\nVITE_COPY=x-hunter2\nVITE_OPEN=\"a\nLAST=hunter2\n"
	var lines []string
	for line := range strings.FieldsSeq(`TOKEN PORT=3000 EMPTY log.level KEY BARE JOINED VITE_URL="http://a/${TOKEN}" VITE_TWO VITE_COPY VITE_OPEN`) {
		if !strings.Contains(line, "=") {
			line += "=" + sandbox.Placeholder(line)
		}
		lines = append(lines, line)
	}
	want := sandbox.StandIn + strings.Join(lines, "\n") + "\n"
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

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	const clean = "A=é😀\nmy-key=hunter2\n"
	want := sandbox.StandIn + "A=é😀\nmy-key=" + sandbox.Placeholder("my-key") + "\n"
	texts := [][]byte{[]byte(clean), []byte(strings.ReplaceAll(clean, "\n", "\r"))}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		wide, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+clean)))
		texts = append(texts, wide)
	}
	for _, text := range texts {
		if got := standIn(InUTF8(text), []string{"A"}, nil); got != want {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

func TestNpmrcStandIn(t *testing.T) {
	const hidden = harmless.Hidden
	for line, want := range map[string]string{
		"\ufeffregistry = \"https://a.example:8443/npm/v4/\" ; hunter2": "registry=https://a.example:8443/npm/v4/",
		"@corp:registry=https://me:hunter2@a.example/?hunter2":          "@corp:registry=https://a.example/",
		"registry=https://a.example/Zx81Kq0pLm4Nv7Bc/me/":               "registry=https://a.example/" + hidden + "/me/",
		"registry=https://me:12/hunter2@a.example/":                     "registry=https://" + hidden + ".invalid/",
		"registry=https://me:hunter#2@a.example/":                       "registry=https://" + hidden + ".invalid/",
		"//a.example/npm/:_authToken=${TOKEN}":                          "//a.example/npm/:_authToken=${TOKEN}",
		"legacy-peer-deps=true":                                         "legacy-peer-deps=true",
		"//a.example/:_authToken=${UNBOUND}":                            "",
		"//a.example/:_authToken=hunter2":                               "",
		"save-prefix=~ # hunter2":                                       "save-prefix=~",
		`message="release #%s" ; hunter2`:                               `message="release #%s"`,
		"electron_mirror=https://me:hunter2@a.example/":                 "electron_mirror=https://a.example/",
		"node-options=--token hunter2":                                  LeftOut + "node-options",
		"fontawesome=hunter2":                                           LeftOut + "fontawesome",
		"search-api-key=hunter2":                                        LeftOut + "search-api-key",
		"_auth=hunter2":                                                 "",
		"#registry=https://old.example/":                                "",
	} {
		if got := npmrcStandIn([]byte(line+"\r\n"), []string{"TOKEN"}); strings.TrimSpace(got) != strings.TrimSpace(sandbox.StandIn+want) {
			t.Errorf("%q reads as %q", line, got)
		}
	}
}

func FuzzNpmrcStandIn(f *testing.F) {
	f.Add("registry=https://a.example/")
	f.Fuzz(func(t *testing.T, before string) {
		const token = "Zx81Kq0pLm4Nv7Bc"
		if got := npmrcStandIn([]byte(before+"\n//a.example/:_authToken="+token), nil); strings.Contains(got, token) && !strings.Contains(before, token) {
			t.Fatalf("%q shows the token after it", before)
		}
	})
}
