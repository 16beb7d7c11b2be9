package setting

// The flags that do one thing and exit.
var (
	Help        = Switch(Entry{Flag: "help", Short: "h", Help: "show this help"})
	Version     = Switch(Entry{Flag: "version", Short: "V", Help: "show the version"})
	Doctor      = Switch(Entry{Flag: "doctor", Help: "show the settings in force and the promises that this host keeps"})
	SelfTest    = Switch(Entry{Flag: "self-test", Short: "t", Help: "try to break the promises from inside the jail"})
	Manual      = Switch(Entry{Flag: "man", Help: "print the manual page"})
	Completions = Choice(Entry{Flag: "completions", Arg: "SHELL", Help: "print a completion script"},
		Named("bash"), Named("zsh"), Named("fish"))
)

// Workspace and Debug hold for every way of running.
var (
	Workspace = Text(Entry{Name: "NULLRAY_WORKSPACE", Flag: "workspace", Short: "w", Arg: "DIR",
		Help: "the folder that tools work in; the current one if unset"})
	Debug = Switch(Entry{Name: "NULLRAY_DEBUG", Flag: "debug", Help: "trace the jails' start, policy and end on stderr"})
)
