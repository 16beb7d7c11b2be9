package keys

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/setting"
	"nullray/sandbox/safetext"
)

func decode(chunks ...string) (presses []Press) {
	var d Decoder
	for _, chunk := range chunks {
		presses = append(presses, d.Feed([]byte(chunk))...)
	}
	return append(presses, d.Flush()...)
}

var samples = map[string][]Press{
	"é":                               {{Typed, "é"}},
	"\r\n\t\x7f\x0c":                  {{Key: "enter"}, {Key: "ctrl-j"}, {Key: "tab"}, {Key: "backspace"}, {Key: "ctrl-l"}},
	"\x1b[Z\x1bOQ\x1b[15~":            {{Key: "shift-tab"}, {Key: "f2"}, {Key: "f5"}},
	"\x1b[1;5D\x1b[1;8A":              {{Key: "ctrl-left"}, {Key: "alt-ctrl-shift-up"}},
	"\x1b\r\x1bb":                     {{Key: "alt-enter"}, {Key: "alt-b"}},
	"\x1b[13;2u\x1b[27;2;13~":         {{Key: "shift-enter"}, {Key: "shift-enter"}},
	"\x1b[<65;3;4M\x1b[<0;3;4M\x1b[O": {{Key: WheelDown}, {Key: FocusOut}},
	"\x1b[?1;2c\xff\u202ea":           {{Typed, "a"}},
	"\x1b[200~y\r\x03\r\nz\x1b[201~":  {{Pasted, "y\n\x03\nz"}},
}

func TestDecodesWhereverReadsAreCut(t *testing.T) {
	for input, want := range samples {
		for cut := range len(input) {
			if got := decode(input[:cut], input[cut:]); !slices.Equal(got, want) {
				t.Errorf("%q cut at %d: %q, want %q", input, cut, got, want)
			}
		}
	}
	if got := decode("\x1b"); !slices.Equal(got, []Press{{Key: "esc"}}) {
		t.Errorf("a lone escape gave %q", got)
	}
}

func TestAPasteIsOnePress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching("[a-z\n\x1b\\[20~é\x03]*").Draw(t, "text")
		var chunks []string
		for chunk := range slices.Chunk([]byte(pasteStart+text+pasteEnd), rapid.IntRange(1, 9).Draw(t, "size")) {
			chunks = append(chunks, string(chunk))
		}
		if got := decode(chunks...); !slices.Equal(got, []Press{{Pasted, text}}) {
			t.Fatalf("got %q", got)
		}
	})
	got := decode(pasteStart, strings.Repeat("y\r", MaxPaste), pasteEnd+"a")
	if !slices.Equal(got, []Press{{Key: Oversized}, {Typed, "a"}}) {
		t.Errorf("an oversized paste gave %d presses", len(got))
	}
}

func FuzzTypedTextIsNeverAControl(f *testing.F) {
	for input := range samples {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, press := range decode(input) {
			if press.Key == Typed && safetext.Line(press.Text) != press.Text {
				t.Errorf("typed %q", press.Text)
			}
		}
	})
}

func TestKeysFileAsPeopleWriteIt(t *testing.T) {
	for _, text := range []string{
		"preset=emacs\nquit=ctrl-l,f9\nhelp=none",
		"; mine\n[Keys]\n  Preset = Emacs  # why not\n\nQUIT = \"Ctrl+L, F9\"\nhelp =\n",
		"help: none\nquit=C-l, f9\npreset=emacs",
	} {
		m, err := Parse("keys.ini", text, "")
		if err != nil {
			t.Fatal(err)
		}
		for key, want := range map[Key]Action{"ctrl-l": Quit, "f9": Quit, "ctrl-q": "", "f1": "", "ctrl-g": Stop} {
			if got := m.Action(key); got != want {
				t.Errorf("%q: %s does %q, want %q", text, key, got, want)
			}
		}
	}
	if m, _ := Parse("keys.ini", "preset=emacs", setting.KeysNeovim); m.Preset != setting.KeysNeovim {
		t.Errorf("the file's preset won over the setting")
	}
}

func TestKeysFileErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nqiut=f2":         `line 2: "qiut" is not an action; did you mean quit?`,
		"quit=hyper-x":      `line 1: "hyper-x" is not a key`,
		"quit=q":            "is needed for typing",
		"preset=nano":       "use one of default",
		"quit":              "line 1: write action=key",
		"quit=f2\nhelp=f2":  "line 2: f2 is already given to quit",
		"help=enter,ctrl-j": "no key is left to send a message",
	} {
		if _, err := Parse("keys.ini", text, ""); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "keys.ini: ") {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func FuzzKeysFileLeavesAWayToSend(f *testing.F) {
	f.Add("submit=ctrl-s\nnewline=enter")
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := Parse("keys.ini", text, ""); err == nil && m.Action(m.Key(Submit)) != Submit {
			t.Errorf("%q sends nothing", m.Key(Submit))
		}
	})
}
