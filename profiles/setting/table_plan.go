package setting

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
	VerifyRequired = Switch(Entry{Name: "NULLRAY_REQUIRE_VERIFY", Flag: "require-verify", Group: GroupPrint,
		Help: "turn verify on, and exit 1 unless a check has passed"})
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
