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
