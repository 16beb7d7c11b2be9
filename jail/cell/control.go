package cell

import (
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/cgroup"
	"nullray/sandbox/restrict"
)

// The calls that a cell answers for the supervisor.
const (
	// Greet comes first, with the cgroup's descriptors, so that even a cell that is never
	// set up can remove its cgroup. It fails if the cell's namespaces are of no use.
	Greet = wire.Method[Greeting, wire.None]("greet")
	// Setup locks the cell down. It carries the agent's socket and the record of hidden
	// files, and the reply carries the listener for the proxy.
	Setup = wire.Method[restrict.Setup, sandbox.Needs]("setup")
	// ReachPort opens a port of the host's loopback to commands. If the cell has a
	// loopback of its own, the reply carries a listener to forward from.
	ReachPort = wire.Method[uint16, wire.None]("reach")
	// DivertPort has the commands' connections to that port come to the listener in the reply.
	DivertPort = wire.Method[uint16, wire.None]("divert")
	// DialPort connects to a command's server. The reply carries the socket.
	DialPort = wire.Method[uint16, wire.None]("dial")
	// End has the server end its processes, sweep and exit.
	End = wire.Method[wire.None, wire.None]("end")
	// Hold stops, or with false restarts, the clocks of the commands' timeouts.
	Hold = wire.Method[bool, wire.None]("hold")
	// ListHeld asks what the user should be shown of git's files. Accept lets one change leave the jail.
	ListHeld = wire.Method[wire.None, Held]("held")
	Accept   = wire.Method[sandbox.Offer, wire.None]("accept")
)

// Held is what a cell's commands have done to git otherwise than they would outside.
type Held struct {
	Offers   []sandbox.Offer
	Unsigned bool // a commit was made that the user's git would have signed, and nullray has not
}

// UnsignedNote is for the user.
const UnsignedNote = "commit.gpgsign is set, but some commits made here are unsigned, since the jail holds no signing key; " +
	"sign the last with git commit --amend --no-edit -S, or several with git rebase -S --force-rebase BASE"

// Greeting is what a server is told before its policy is known.
type Greeting struct {
	Limits     sandbox.Limits
	Cgroup     cgroup.Layout
	Namespaces bool
}

// LastWords tells the supervisor what the sweep undid when the cell ended.
const LastWords = wire.Method[[]string, wire.None]("cell.lastwords")

// ControlFD is where a jailed role finds its socket to the supervisor.
const ControlFD = 3
