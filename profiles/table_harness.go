package profiles

// Artifacts.
var (
	Artifacts = Switch(Entry{Name: "NULLRAY_LID", Default: "1", Group: GroupHarness,
		Help: "store large tool output, and replace old results with stubs"})
	ArtifactChars = Int(Entry{Name: "NULLRAY_ARTIFACT_CHARS", Arg: "N", Default: "3000", Group: GroupHarness,
		Help: "output above this size is stored, and the model gets an excerpt"}, 200, 30_000)
	ArtifactReadLines = Int(Entry{Name: "NULLRAY_ARTIFACT_READ_LINES", Arg: "N", Default: "200", Group: GroupHarness,
		Help: "lines that read_artifact gives when the model names no limit"}, 1, 100_000)
	ArtifactQuota = Size(Entry{Name: "NULLRAY_ARTIFACT_QUOTA", Arg: "SIZE", Default: "128M", Group: GroupHarness,
		Help: "disk space for artifacts; the oldest go first, and one takes a quarter at most"})
)

// The sizes of prompt.
const (
	PromptAuto = "auto"
	PromptLean = "lean"
	PromptFull = "full"
)

// What a request holds, and what runs while its reply arrives.
var (
	PromptSize = Choice(Entry{Name: "NULLRAY_PROMPT", Arg: "SIZE", Default: PromptAuto, Group: GroupHarness,
		Help: "how much the model is told up front; auto is lean for a local server or a context up to 32768"},
		Named(PromptAuto), Named(PromptLean), Named(PromptFull))
	AgentTools = Switch(Entry{Name: "NULLRAY_AGENT_TOOLS", Default: "1", Group: GroupHarness,
		Help: "give the model tools; 0 makes it a plain chat"})
	Speculate = Switch(Entry{Name: "NULLRAY_SPECULATE", Default: "1", Group: GroupHarness,
		Help: "start reads and searches while the reply still streams"})
	SpeculateParallel = Int(Entry{Name: "NULLRAY_SPECULATE_PARALLEL", Arg: "N", Default: "2", Group: GroupHarness,
		Help: "how many of those run at once"}, 1, 16)
)
