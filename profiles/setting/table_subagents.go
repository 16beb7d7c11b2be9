package setting

import (
	"errors"
)

// The modes in which subagents do the work.
const (
	ModeOrchestrate = "orchestrate"
	ModePeak        = "peak"
)

// The bounds of peak mode.
const (
	DefaultCandidates = 4
	MaxCandidates     = 8
)

// Subagents, and the ways of working that use them.
var (
	Subagents = Int(Entry{Name: "NULLRAY_SUBAGENTS", Default: "3", Group: GroupAgent,
		Help: "tasks that run at once; 0 for no subagents"}, 0, MaxCandidates)
	_               = Switch(Entry{Flag: "no-subagents", Group: GroupAgent, Help: "start no subagents", Sets: []Assignment{{Subagents.Entry, "0"}}})
	SubagentTimeout = Duration(Entry{Name: "NULLRAY_SUBAGENT_TIMEOUT", Default: "30m", Group: GroupAgent,
		Help: "how long one subagent may work, not counting your time at prompts; 0 for no limit"})
	SubagentPerms = Define(Entry{Name: "NULLRAY_SUBAGENT_PERMS", Arg: "PERMS", Group: GroupAgent,
		Help: "the loosest perms that subagents get (default: adaptive, or under --auto the run's own)"}, Perms.Parse)
	WorktreeQuota = Size(Entry{Name: "NULLRAY_WORKTREE_QUOTA", Default: "8G", Group: GroupAgent,
		Help: "disk space for the worktrees of all projects that are kept for the next subagents; 0 keeps none"})
	Samples = Int(Entry{Name: "NULLRAY_SAMPLES", Flag: "samples", Arg: "N", Group: GroupPrint,
		Help: "make this many attempts at once and take the best; peak mode makes 4"}, 1, MaxCandidates)
	Architect = Switch(Entry{Name: "NULLRAY_ARCHITECT", Flag: "architect", Group: GroupPrint,
		Help: "one model writes a plan and another builds it; models.json names them"})
	SmartShift = Switch(Entry{Name: "NULLRAY_SMARTSHIFT", Group: GroupAgent,
		Help: "let the model pick the mode for each request; it never raises the gate or the perms"})
)

// ErrNoSubagents is for a way of working that needs them.
var ErrNoSubagents = errors.New("orchestrate, peak, --samples and --architect need subagents; leave out --no-subagents, or raise NULLRAY_SUBAGENTS")
