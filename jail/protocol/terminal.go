package protocol

import (
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// What the REPL cannot do from inside its jail. The agent only chooses among fixed things, but for the text to edit.
const (
	// SetModes says which modes to undo if the agent dies or the supervisor prompts.
	SetModes = wire.Method[Modes, wire.None]("terminal.modes")
	// Suspend stops the job, and returns when the shell has continued it.
	Suspend = wire.Method[wire.None, wire.None]("terminal.suspend")
	// EditText lends the terminal to the user's editor, and gives the text as they saved it.
	EditText = wire.Method[string, string]("terminal.edit")
	// Notify shows a desktop notification.
	Notify = wire.Method[News, wire.None]("terminal.notify")
	// Notices waits for lines that the supervisor would otherwise print over the live rows.
	// It says how many were shown since the last call; the rest are printed if the agent goes.
	Notices = wire.Method[int, []string]("terminal.notices")
	// Doctor gives what --doctor reports.
	Doctor = wire.Method[wire.None, Diagnosis]("terminal.doctor")
)

// Diagnosis is how things stand on this host, under the settings in force.
type Diagnosis struct {
	Kernel, Workspace string
	Plan              sandbox.Plan
	Limits            sandbox.Limits
	Root              bool
	Cgroup            int    // its version; 0 if a watchdog holds the limits
	NoCell, ReadOnly  string // why, if so
	LatestCrash       string
	Model             []string
	Settings          map[string]setting.Value // the text of a secret one is left out
}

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

// Modes are the switches that are thrown on the terminal, beyond termios.
type Modes struct {
	Reports bool // paste and focus; with them, the cursor may be hidden
	Mouse   bool
	Alt     bool
}

// The sequences that undo the modes.
const (
	// From the top left corner, tmux would take a plain ED for "clear" and keep the rows.
	EraseBelow = "\r\x1b[C\x1b[J\r\x1b[K"
	ShowCursor = "\x1b[?25h"
	MouseOff   = "\x1b[?1000l\x1b[?1006l"
	AltOff     = "\x1b[?1049l"
	reportsOff = "\x1b[?2004l\x1b[?1004l"
)

// Undo is the text that puts the terminal back.
func (m Modes) Undo() (text string) {
	if m.Mouse {
		text += MouseOff
	}
	if m.Alt {
		text += AltOff
	}
	if m.Reports {
		text += "\x1b[0m" + reportsOff + ShowCursor
	}
	return text
}
