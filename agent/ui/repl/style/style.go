// Package style holds the themes, and fits their colours to the terminal.
package style

import (
	"fmt"
	"strings"

	"nullray/profiles/setting"
)

// Style is the parameters of an SGR sequence. The empty one changes nothing.
type Style string

// Paint wraps text, which must already be safe to show.
func (s Style) Paint(text string) string {
	if s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// With is both styles at once.
func (s Style) With(other Style) Style {
	if s == "" || other == "" {
		return s + other
	}
	return s + ";" + other
}

// Theme gives each kind of text its style. The zero Theme is plain text.
type Theme struct {
	Accent, Code, Good, Bad, Warn         Style
	Dim, Bold, Italic, Underline, Reverse Style
}

// Plain reports whether the theme has no way to set text apart.
func (t Theme) Plain() bool { return t == Theme{} }

type color struct {
	rgb   uint32
	basic int // the nearest in meaning among the terminal's own sixteen
}

// The colours are mid-tones, so that they read on light and dark backgrounds.
var palettes = [...]struct {
	name                          string
	accent, code, good, bad, warn color
}{
	{"ink", color{0x4f8fe6, 34}, color{0x2aa5b0, 36}, color{0x3fa95c, 32}, color{0xe0565b, 31}, color{0xc9952b, 33}},
	{"ember", color{0xe8742c, 91}, color{0xcf9a3a, 33}, color{0x8aa63a, 32}, color{0xe04545, 31}, color{0xd9a520, 93}},
	{"moss", color{0x5fa052, 32}, color{0x9a9f3f, 33}, color{0x3fae7a, 92}, color{0xcc6650, 31}, color{0xbf9b30, 93}},
	{"slate", color{0x7590ad, 36}, color{0x5f9ea8, 94}, color{0x62a085, 32}, color{0xc46a72, 31}, color{0xb39a5c, 33}},
	{"rose", color{0xde6597, 95}, color{0xc47fb5, 35}, color{0x52a88a, 32}, color{0xe64d62, 31}, color{0xd4925a, 33}},
	{"dusk", color{0x9678e0, 35}, color{0x708de0, 94}, color{0x4fa894, 32}, color{0xd95f86, 31}, color{0xd19250, 33}},
}

// New gives the named theme at a depth. mono has weights but no colours.
func New(name string, depth setting.ColorDepth) Theme {
	if depth == setting.ColorNone {
		return Theme{}
	}
	theme := Theme{Accent: "1", Code: "4", Good: "1", Warn: "1", Dim: "2", Bold: "1", Italic: "3", Underline: "4", Reverse: "7"}
	for _, p := range palettes {
		if p.name == name {
			theme.Accent, theme.Code = p.accent.at(depth), p.code.at(depth)
			theme.Good, theme.Bad, theme.Warn = p.good.at(depth), p.bad.at(depth), p.warn.at(depth)
		}
	}
	return theme
}

func (c color) at(depth setting.ColorDepth) Style {
	r, g, b := c.rgb>>16, c.rgb>>8&0xff, c.rgb&0xff
	switch depth {
	case setting.ColorTrue:
		return Style(fmt.Sprintf("38;2;%d;%d;%d", r, g, b))
	case setting.Color256:
		// The cube's levels are 0, 95, 135, 175, 215 and 255.
		level := func(v uint32) uint32 { return (max(v, 35) - 35) / 40 }
		return Style(fmt.Sprintf("38;5;%d", 16+36*level(r)+6*level(g)+level(b)))
	}
	return Style(fmt.Sprint(c.basic))
}

// Depth is the depth that the user chose, else the one that the environment implies.
func Depth(chosen setting.ColorDepth, getenv func(string) string) setting.ColorDepth {
	switch {
	case chosen != "":
		return chosen
	case getenv("NO_COLOR") != "":
		return setting.ColorNone
	case getenv("COLORTERM") == "truecolor" || getenv("COLORTERM") == "24bit":
		return setting.ColorTrue
	case strings.Contains(getenv("TERM"), "256color"):
		return setting.Color256
	}
	return setting.Color16
}

// Block is the style of a block of code: its colour, but never mono's underline.
func (t Theme) Block() Style {
	if t.Code == t.Underline {
		return ""
	}
	return t.Code
}
