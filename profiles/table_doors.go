package profiles

// ElevateMode says who may approve a command outside the jail.
type ElevateMode string

// The values of NULLRAY_ELEVATE.
const (
	ElevateAsk    ElevateMode = "ask"
	ElevateDeny   ElevateMode = "deny"
	ElevateTicket ElevateMode = "ticket"
)

// The settings of elevation.
var (
	Elevate = Choice(Entry{
		Name: "NULLRAY_ELEVATE", Arg: "MODE", Default: string(ElevateAsk), Group: GroupSandbox,
		Help: "commands run as root: ask each time, deny, or run only what a ticket names",
	}, Named(ElevateAsk), Named(ElevateDeny), Named(ElevateTicket))
	NoElevate = Switch(Entry{
		Flag: "no-elevate", Group: GroupSandbox, Sets: []Assignment{{Elevate.Entry, string(ElevateDeny)}},
		Help: "never run a command as root, ticket or not",
	})
	Askpass = Text(Entry{
		Name: "NULLRAY_ASKPASS", Arg: "PATH", Group: GroupSandbox,
		Help: "program that prints your password for sudo or doas (default: $SUDO_ASKPASS, else a prompt)",
	})
)
