// Package keys turns a terminal's bytes into key presses, and key presses into actions.
package keys

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"nullray/sandbox/safetext"
)

// Key is a key's name as keys.ini writes it: "ctrl-l", "alt-enter", "f2".
type Key string

// Keys that stand for something other than one named key.
const (
	Typed     Key = "typed"  // Press.Text is one printable character
	Pasted    Key = "pasted" // Press.Text is the whole block
	Oversized Key = "oversized"
	WheelUp   Key = "wheel-up"
	WheelDown Key = "wheel-down"
	FocusIn   Key = "focus-in"
	FocusOut  Key = "focus-out"
)

// Press is one thing that the user did.
type Press struct {
	Key  Key
	Text string
}

// MaxPaste bounds a pasted block. A larger one is reported as Oversized.
const MaxPaste = 8 << 20

const (
	escape      = 0x1b
	pasteStart  = "\x1b[200~"
	pasteEnd    = "\x1b[201~"
	maxSequence = 64
)

// Decoder splits a terminal's input into presses, wherever the reads cut it.
type Decoder struct {
	held      []byte
	pasting   bool
	paste     []byte
	oversized bool
	unmarked  bool // the paste has no brackets, so a pause ends it
}

// FeedRead is Feed for all that one read gave. Several lines of text at once are a
// paste from a terminal that does not bracket them: nobody types so fast.
func (d *Decoder) FeedRead(input []byte) []Press {
	isKey := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\r\n\t", r) }
	if !d.pasting && (len(d.held) == 0 || d.held[0] != escape) &&
		bytes.ContainsAny(bytes.TrimRight(input, "\r\n"), "\r\n") && !bytes.ContainsFunc(input, isKey) {
		d.pasting, d.unmarked = true, true
	}
	return d.Feed(input)
}

// Feed returns the presses that input completes.
func (d *Decoder) Feed(input []byte) (presses []Press) {
	d.held = append(d.held, input...)
	for len(d.held) > 0 {
		press, size := d.next()
		if size == 0 {
			break
		}
		d.held = d.held[size:]
		if press.Key != "" {
			presses = append(presses, press)
		}
	}
	return presses
}

// Undecided reports whether the input so far may be either the Esc key or the
// start of a sequence, or a paste that may go on. After a pause, Flush decides.
func (d *Decoder) Undecided() bool {
	return d.unmarked || !d.pasting && len(d.held) > 0 && d.held[0] == escape
}

// Flush ends a paste without brackets, or gives up on a sequence that did not go on.
func (d *Decoder) Flush() []Press {
	if d.unmarked {
		return d.Feed([]byte(pasteEnd))
	}
	if !d.Undecided() || len(d.held) > 2 {
		return nil // a sequence that has come this far is only late
	}
	rest := d.held[1:]
	d.held = nil
	return append([]Press{{Key: "esc"}}, d.Feed(rest)...)
}

// next decodes the head of the input. A size of 0 asks for more.
func (d *Decoder) next() (press Press, size int) {
	switch {
	case d.pasting:
		return d.nextPasted()
	case bytes.HasPrefix(d.held, []byte(pasteStart)):
		d.pasting = true
		return Press{}, len(pasteStart)
	case d.held[0] != escape:
		return plain(d.held)
	case len(d.held) == 1:
		return Press{}, 0
	case d.held[1] == '[' || d.held[1] == 'O':
		return sequence(d.held)
	case d.held[1] == escape:
		return Press{Key: "esc"}, 1
	}
	press, size = plain(d.held[1:])
	if size == 0 {
		return press, 0
	}
	if press.Key == Typed {
		return Press{Key: "alt-" + Key(press.Text)}, size + 1
	}
	return Press{Key: "alt-" + press.Key}, size + 1
}

func (d *Decoder) nextPasted() (Press, int) {
	body, _, ended := bytes.Cut(d.held, []byte(pasteEnd))
	if !ended {
		body = body[:max(0, len(body)-len(pasteEnd))]
	}
	d.oversized = d.oversized || len(d.paste)+len(body) > MaxPaste
	if !d.oversized {
		d.paste = append(d.paste, body...)
	}
	if !ended {
		return Press{}, len(body)
	}
	press := Press{Key: Oversized}
	if !d.oversized {
		press = Press{Pasted, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(d.paste))}
	}
	d.pasting, d.paste, d.oversized, d.unmarked = false, nil, false, false
	return press, len(body) + len(pasteEnd)
}

func plain(input []byte) (Press, int) {
	if !utf8.FullRune(input) {
		return Press{}, 0
	}
	r, size := utf8.DecodeRune(input)
	return character(r), size
}

func character(r rune) Press {
	switch {
	case r == '\r':
		return Press{Key: "enter"}
	case r == '\t':
		return Press{Key: "tab"}
	case r == escape:
		return Press{Key: "esc"}
	case r == 0x7f || r == '\b':
		return Press{Key: "backspace"}
	case r == 0:
		return Press{Key: "ctrl-space"}
	case r < ' ':
		return Press{Key: "ctrl-" + Key(unicode.ToLower(r+'@'))}
	case r == utf8.RuneError || safetext.Line(string(r)) != string(r):
		return Press{}
	}
	return Press{Typed, string(r)}
}

// sequence decodes CSI and SS3. One that is not known is dropped whole.
func sequence(input []byte) (Press, int) {
	for end := 2; end < len(input); end++ {
		switch final := input[end]; {
		case final < ' ' || final > '~' || end > maxSequence:
			return Press{}, end
		case final >= '@':
			return Press{Key: sequenceKey(strings.Split(string(input[2:end]), ";"), final)}, end + 1
		}
	}
	return Press{}, 0
}

func sequenceKey(params []string, final byte) (key Key) {
	switch {
	case params[0] == "<64":
		return WheelUp
	case params[0] == "<65":
		return WheelDown
	case final == 'u': // kitty's form, which is how Shift+Enter can arrive
		key = codeKey(params[0])
	case final == '~' && params[0] == "27" && len(params) == 3: // xterm's form of the same
		key = codeKey(params[2])
	case final == '~':
		key = numberedKey(params[0])
	default:
		key = letteredKey(final)
	}
	if key == "" || len(params) < 2 {
		return key
	}
	modifiers, _ := strconv.Atoi(params[1])
	for _, modifier := range [...]struct {
		bit  int
		name Key
	}{{1, "shift-"}, {4, "ctrl-"}, {2, "alt-"}} {
		if max(0, modifiers-1)&modifier.bit != 0 {
			key = modifier.name + key
		}
	}
	return key
}

func codeKey(code string) Key {
	n, err := strconv.ParseUint(code, 10, 7)
	if err != nil {
		return ""
	}
	press := character(rune(n))
	if press.Key == Typed {
		return Key(press.Text)
	}
	return press.Key
}

func letteredKey(final byte) Key {
	names := [...]Key{"up", "down", "right", "left", "end", "home", "f1", "f2", "f3", "f4", "shift-tab", FocusIn, FocusOut}
	if at := strings.IndexByte("ABCDFHPQRSZIO", final); at >= 0 {
		return names[at]
	}
	return ""
}

func numberedKey(number string) Key {
	names := [...]Key{1: "home", "insert", "delete", "end", "pageup", "pagedown", "home", "end",
		11: "f1", "f2", "f3", "f4", "f5", 17: "f6", "f7", "f8", "f9", "f10", 23: "f11", "f12"}
	if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(names) {
		return names[n]
	}
	return ""
}
