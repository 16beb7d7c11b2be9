package setting

import (
	"errors"
	"fmt"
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
	Samples = Int(Entry{Name: "NULLRAY_SAMPLES", Flag: "samples", Arg: "N", Group: GroupPrint,
		Help: "make this many attempts at once and take the best; peak mode makes 4"}, 1, MaxCandidates)
	Architect = Switch(Entry{Name: "NULLRAY_ARCHITECT", Flag: "architect", Group: GroupPrint,
		Help: "one model writes a plan and another builds it; models.json names them"})
	SmartShift = Switch(Entry{Name: "NULLRAY_SMARTSHIFT", Group: GroupAgent,
		Help: "let the model pick the mode for each request; it never raises the gate or the perms"})
)

// ApplyCrew fills in the mode that --samples and --architect stand for. Their
// variables never turn a read-only run into one that edits.
func ApplyCrew(s *Settings) error {
	sampling := Samples.In(s) > 1
	byFlag := func(e *Entry) bool { return s.Values[e.Key()].Source == Flag }
	sampleFlag, architectFlag := sampling && byFlag(Samples.Entry), Architect.In(s) && byFlag(Architect.Entry)
	mode := ModeIn(s)
	if (sampleFlag || architectFlag) && !s.Has(Mode.Entry) && mode == ModeAsk {
		mode = ModeEdit
	}
	if mode == ModeEdit && (sampleFlag || sampling && Print.In(s) && Subagents.In(s) > 0) {
		mode = ModePeak
	}
	switch {
	case sampleFlag && mode != ModePeak && (mode != ModeAsk || !Print.In(s)):
		return fmt.Errorf("--samples does not work in %s mode; leave the mode out", mode)
	case architectFlag && IsReadOnlyMode(mode):
		return fmt.Errorf("--architect builds its plan, which %s mode cannot; leave the mode out", mode)
	case mode == ModePeak && Samples.In(s) == 1:
		return fmt.Errorf("peak mode needs 2 to %d attempts; raise --samples, or use --mode edit", MaxCandidates)
	case Subagents.In(s) == 0 && (sampleFlag || architectFlag || mode == ModePeak || mode == ModeOrchestrate):
		return ErrNoSubagents
	case mode != ModeIn(s):
		s.Offer(Mode.Key(), mode, Flag)
	}
	return nil
}

// ErrNoSubagents is for a way of working that needs them.
var ErrNoSubagents = errors.New("orchestrate, peak, --samples and --architect need subagents; leave out --no-subagents, or raise NULLRAY_SUBAGENTS")

// SubagentsVerify reports whether orchestrate and peak check their work. They do unless the user has turned verify off.
func SubagentsVerify(s *Settings) bool { return !s.Has(Verify.Entry) || Verify.In(s).On }
