// Package cell is the jail for everything that a model or a repository directs: a
// long-lived server under one policy, and the client that the agent drives it with.
package cell

import (
	"syscall"
	"time"

	"nullray/jail/wire"
)

// Kind chooses a cell's policy.
type Kind string

// The kinds. Their policies, and the runs that may have them, are in jail/supervisor/cells.go.
const (
	ReadOnly Kind = "read-only"
	Edit     Kind = "edit"
	Worktree Kind = "worktree" // of one subagent or candidate
	// Review reads the workspace and writes only to its own temporary folder. It has no
	// network, and nothing of what the user granted to their own commands.
	Review Kind = "review"
	// Fossil is Review, and also reads the repository file that its Spec names.
	Fossil      Kind = "fossil"
	MCP         Kind = "mcp"
	ReadOnlyMCP Kind = "read-only mcp" // of a server that the user starts in a read-only mode
	VCS         Kind = "vcs"           // holds the credentials for one push, fetch or call to GitHub
)

// Spec is what the agent may say about a cell. The supervisor makes the policy.
type Spec struct {
	Kind Kind
	// Name picks among cells of one kind, such as a worktree or an MCP server.
	Name string
}

// Command is a process to run in a cell.
type Command struct {
	Argv []string
	// Dir is absolute or relative to the workspace. It never widens the policy.
	Dir string
	// Env adds NAME=value pairs to the cell's environment.
	Env     []string
	Timeout time.Duration // zero is none
	// Terminal makes stdin the command's controlling terminal.
	Terminal bool
	// Background marks a command that nobody waits for. A new secret is hidden from it at once.
	Background bool
}

// Cap is a limit that ended a command.
type Cap string

// The caps.
const (
	MemoryCap Cap = "memory"
	PidsCap   Cap = "process"
	DiskCap   Cap = "disk"
	TimeCap   Cap = "time"
	OutputCap Cap = "output"
)

// Result is how a command ended.
type Result struct {
	// Status is as a shell gives it: 128+N for signal N, 127 when the program is
	// not found and 126 when it cannot be run.
	Status int
	Signal syscall.Signal
	Cap    Cap
	// Notes say, for the model and the user, what the jail refused, capped or
	// undid, and which setting changes that.
	Notes []string
}

// Handle names a cell to the supervisor.
type Handle struct{ ID int }

// The calls that a cell answers for the agent.
const (
	run          = wire.Method[runRequest, Result]("run")
	sendSignal   = wire.Method[signalRequest, wire.None]("signal")
	openTerminal = wire.Method[wire.None, wire.None]("terminal")
	explain      = wire.Method[string, []string]("explain")
	changes      = wire.Method[wire.None, []string]("changes")
)

type runRequest struct {
	ID      uint64
	Command Command
	Given   [3]bool // which of stdin, stdout and stderr come with the request
}

type signalRequest struct {
	ID     uint64
	Signal syscall.Signal
}
