// Package access is the agent's side of reaching beyond the jail: run_elevated, the hosts
// that a command was denied, and the slash commands that show or widen the policy.
// It decides nothing. The supervisor does, and asks the user itself.
package access

import (
	"nullray/jail/egress"
	"nullray/jail/wire"
)

// The requests that the supervisor answers.
const (
	Elevate = wire.Method[Elevation, Elevated]("doors.elevate")
	// EndCommand gives the hosts that were denied since the last call.
	EndCommand = wire.Method[wire.None, []egress.Denial]("doors.end")
	// Bell's reply carries the egress.Bell that says when EndCommand is due.
	Bell = wire.Method[wire.None, wire.None]("doors.bell")

	Sandbox Slash = "doors.sandbox"
	Grant   Slash = "doors.grant"
	Ops     Slash = "doors.ops"
	Secrets Slash = "doors.secrets"
	Tickets Slash = "doors.tickets"
)

// Elevation asks for one command outside the jail.
type Elevation struct {
	Argv      []string
	Dir       string
	Reason    string
	FromShell bool
}

// Elevated is how that went.
type Elevated struct {
	Refusal string // why it did not run, if it did not
	Dir     string
	Output  string
	Status  int
	Stopped string
}

// Slash carries what the user typed after a slash command.
type Slash = wire.Method[string, Shown]

// Shown is a slash command's output.
type Shown struct {
	Text string
	// Setting has a new Value, if it is not empty.
	Setting, Value string
	// Retired says that the cells were ended, for new ones to take the new policy.
	Retired bool
}
