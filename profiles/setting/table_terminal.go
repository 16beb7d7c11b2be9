package setting

// ColorDepth is how many colours the terminal is sent.
type ColorDepth string

// The colour depths.
const (
	ColorNone ColorDepth = "none"
	Color16   ColorDepth = "16"
	Color256  ColorDepth = "256"
	ColorTrue ColorDepth = "true"
)

// KeyPreset is a set of key bindings.
type KeyPreset string

// The key presets.
const (
	KeysDefault KeyPreset = "default"
	KeysNeovim  KeyPreset = "neovim"
	KeysEmacs   KeyPreset = "emacs"
)

// Notifier is the way in which the user is called back to the terminal.
type Notifier string

// The ways to notify.
const (
	NotifyAuto    Notifier = "auto"
	NotifyDesktop Notifier = "desktop"
	NotifyOSC     Notifier = "osc"
	NotifyBell    Notifier = "bell"
	NotifyOff     Notifier = "off"
)

// The settings of the REPL.
var (
	Theme = Choice(Entry{Name: "NULLRAY_THEME", Flag: "theme", Arg: "NAME", Default: "ink", Group: GroupTerminal,
		Help: "colours of the REPL"},
		Named("ink"), Named("ember"), Named("moss"), Named("slate"), Named("rose"), Named("mono"), Named("dusk"))
	Keys = Choice(Entry{Name: "NULLRAY_KEYS", Flag: "keys", Arg: "PRESET", Group: GroupTerminal,
		Help: "key bindings; wins over the preset in keys.ini"},
		Named(KeysDefault), Named(KeysNeovim, "vim", "vi"), Named(KeysEmacs))
	Color = Choice(Entry{Name: "NULLRAY_COLOR", Arg: "DEPTH", Group: GroupTerminal,
		Help: "colour depth; unset, it follows NO_COLOR, COLORTERM and TERM"},
		Named(ColorNone, "off", "0"), Named(Color16), Named(Color256), Named(ColorTrue, "truecolor", "24bit"))
	Splash = Switch(Entry{Name: "NULLRAY_SPLASH", Flag: "splash", Default: "1", Group: GroupTerminal,
		Help: "show the banner when the REPL starts"})
	_ = Switch(Entry{Flag: "no-splash", Group: GroupTerminal, Sets: []Assignment{{Splash.Entry, "0"}},
		Help: "start without the banner"})
	AltScreen = Switch(Entry{Name: "NULLRAY_ALT_SCREEN", Group: GroupTerminal,
		Help: "run on the alternate screen, which leaves nothing in the scrollback"})
	Mouse = Switch(Entry{Name: "NULLRAY_MOUSE", Default: "1", Group: GroupTerminal,
		Help: "scroll /view with the mouse wheel"})
	ViewAuto = Switch(Entry{Name: "NULLRAY_VIEW_AUTO", Default: "1", Group: GroupTerminal,
		Help: "show the diff of each write"})
	Collapse = Switch(Entry{Name: "NULLRAY_COLLAPSE", Default: "1", Group: GroupTerminal,
		Help: "fold long tool output and reasoning; /expand shows it"})
	Notify = Choice(Entry{Name: "NULLRAY_NOTIFY", Arg: "HOW", Default: "auto", Group: GroupTerminal,
		Help: "how to tell you that a turn has ended or waits for you"},
		Named(NotifyAuto), Named(NotifyDesktop), Named(NotifyOSC), Named(NotifyBell), Named(NotifyOff, "0"))
	HideSensitive = Switch(Entry{Name: "NULLRAY_HIDE_SENSITIVE", Flag: "hide-sensitive", Group: GroupTerminal,
		Help: "hide costs and balances, as when sharing a screen"})
)
