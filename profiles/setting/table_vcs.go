package setting

// The vcs tools.
var (
	VCSNetwork = Switch(Entry{Name: "NULLRAY_VCS_NETWORK", Group: GroupSandbox,
		Help: "1 lets the tools push, pull, fetch and handle pull requests with your credentials; 0 never; unset, the REPL asks"})
	VCSForce = Switch(Entry{Name: "NULLRAY_VCS_FORCE", Group: GroupSandbox,
		Help: "let vcs_push force main and master"})
	VCSPoll = Duration(Entry{Name: "NULLRAY_VCS_POLL", Default: "15", Group: GroupAgent,
		Help: "seconds between looks at a pull request that is watched"})
	Provenance = Switch(Entry{Name: "NULLRAY_AI_PROVENANCE", Group: GroupAgent,
		Help: "stamp vcs_commit's commits with Harness, Model and Method trailers and a git note"})
	ProvenanceHarness = Text(Entry{Name: "NULLRAY_AI_HARNESS", Default: "nullray", Group: GroupAgent,
		Help: "the Harness trailer"})
	ProvenanceModel = Text(Entry{Name: "NULLRAY_AI_MODEL", Group: GroupAgent,
		Help: "the Model trailer; PROVIDER/MODEL by default"})
	ProvenanceMethod = Text(Entry{Name: "NULLRAY_AI_METHOD", Group: GroupAgent,
		Help: "the Method trailer; autonomous under --auto, and otherwise assisted"})
)

// AsksToPush reports whether it is left to a user at a terminal which remotes the tools reach.
func AsksToPush(s *Settings) bool {
	return !s.Has(VCSNetwork.Entry) && !Hunting(s) && s.Bounds.Permit(VCSNetwork.Entry, "1") == nil
}
