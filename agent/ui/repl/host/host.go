// Package host is what the REPL cannot do from inside its jail, and so asks of the
// supervisor. No request carries text: the agent only chooses among fixed things.
package host

import (
	"nullray/agent/ui/repl/screen"
	"nullray/jail/wire"
)

// The requests.
const (
	// SetModes says which modes to undo if the agent dies or the supervisor prompts.
	SetModes = wire.Method[screen.Modes, wire.None]("terminal.modes")
	// Suspend stops the job, and returns when the shell has continued it.
	Suspend = wire.Method[wire.None, wire.None]("terminal.suspend")
	// Notify shows a desktop notification.
	Notify = wire.Method[News, wire.None]("terminal.notify")
	// Notices waits for lines that the supervisor would otherwise print over the live rows.
	// It says how many were shown since the last call; the rest are printed if the agent goes.
	Notices = wire.Method[int, []string]("terminal.notices")
	// Doctor gives the report of --doctor.
	Doctor = wire.Method[wire.None, string]("terminal.doctor")
)

// News is a reason to call the user back.
type News int

// The reasons.
const (
	Finished News = iota
	Waiting
)

// Text is the notification's.
func (n News) Text() string {
	if n == Waiting {
		return "waiting for your answer"
	}
	return "the turn has ended"
}
