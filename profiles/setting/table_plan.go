package setting

import (
	"errors"
	"fmt"
)

// ModePlan writes a contract and changes nothing.
const ModePlan = "plan"

// Verification is whether edits are verified, and with what.
type Verification struct {
	On      bool
	Command string // empty to find one
}

// Plans, verify and autonomous runs.
var (
	PlanIn = Text(Entry{Flag: "plan-in", Arg: "PATH", Group: GroupPrint,
		Help: "approve the plan in this file and build it; implies --print and edit mode"})
	PlanOut = Text(Entry{Flag: "plan-out", Arg: "PATH", Group: GroupPrint,
		Help: "save the plan here, not under .nullray/plans; implies plan mode"})
	Verify = Define(Entry{Name: "NULLRAY_VERIFY", Default: "0", Group: GroupAgent,
		Help: "1 checks edits with the project's tests; any other text is the command that checks them"}, parseVerification)
	VerifyMaxFails = Int(Entry{Name: "NULLRAY_VERIFY_MAX_FAILS", Default: "3", Group: GroupAgent,
		Help: "failed verifications that end a turn"}, 1, 100)
	VerifyTimeout = Duration(Entry{Name: "NULLRAY_VERIFY_TIMEOUT", Default: "10m", Group: GroupAgent,
		Help: "how long one verification may take; 0 for no limit"})
	Auto = Switch(Entry{Name: "NULLRAY_AUTO", Flag: "auto", Group: GroupAgent,
		Help: "work until done or blocked: edit mode, yolo, 80 steps and verify"})
)

func parseVerification(text string) (Verification, error) {
	if on, err := ParseBool(text); err == nil {
		return Verification{On: on}, nil
	}
	return Verification{On: true, Command: text}, nil
}

// AutoImplies lists what autonomous mode changes. It keeps a step limit and a verify
// command that the user chose, and a mode that builds in another way.
func AutoImplies(s *Settings) (implied []Assignment) {
	if !s.Has(Mode.Entry) || IsReadOnlyMode(Mode.In(s)) {
		implied = append(implied, Assignment{Mode.Entry, ModeEdit})
	}
	if !s.Has(AgentSteps.Entry) {
		implied = append(implied, Assignment{AgentSteps.Entry, "80"})
	}
	if !Verify.In(s).On {
		implied = append(implied, Assignment{Verify.Entry, "1"})
	}
	return append(implied, Assignment{Perms.Entry, string(PermsYolo)})
}

// IsReadOnlyMode reports whether the mode of that name changes nothing.
func IsReadOnlyMode(name string) bool {
	return StartsReadOnly(&Settings{Values: map[string]Value{Mode.Key(): {name, Flag}}})
}

// ApplyImplied fills in what --plan-in, --plan-out and --auto stand for. What the
// user set as strongly stays, so that --auto --perms adaptive is adaptive.
func ApplyImplied(s *Settings) error {
	imply := func(e *Entry, text string, source Source) {
		if e.Flag == "" {
			source = min(source, Environment) // the strongest way to set it
		}
		if s.Values[e.Key()].Source < source {
			s.Offer(e.Key(), text, source)
		}
	}
	switch in, out, reviews := s.Has(PlanIn.Entry), s.Has(PlanOut.Entry), Review.In(s) || Hunting(s); {
	case reviews && (in || out || s.Values[Auto.Key()].Source == Flag):
		return errors.New("a review or a hunt changes nothing, so it takes no --auto, --plan-in or --plan-out")
	case reviews:
		return nil
	case in && out:
		return errors.New("--plan-in builds a plan and --plan-out writes one; use them in separate runs")
	case in:
		imply(Print.Entry, "1", Flag)
		if IsReadOnlyMode(ModeIn(s)) {
			imply(Mode.Entry, ModeEdit, Flag)
		}
		if Mode.In(s) == ModePlan {
			s.Offer(Mode.Key(), ModeEdit, Flag)
		}
		if IsReadOnlyMode(Mode.In(s)) {
			return fmt.Errorf("--plan-in cannot build a plan in %s mode, which is read-only; leave the mode out", Mode.In(s))
		}
	case out:
		if imply(Mode.Entry, ModePlan, Flag); Print.In(s) && Mode.In(s) != ModePlan {
			return fmt.Errorf("--plan-out needs plan mode, not %s; leave the mode out", Mode.In(s))
		}
	}
	if Auto.In(s) {
		for _, implied := range AutoImplies(s) {
			imply(implied.Entry, implied.Value, s.Values[Auto.Key()].Source)
		}
	}
	return nil
}
