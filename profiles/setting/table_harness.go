package setting

import (
	"errors"
	"strconv"
)

// Artifacts.
var (
	Artifacts = Switch(Entry{Name: "NULLRAY_LID", Default: "1", Group: GroupHarness,
		Help: "store large tool output, and replace old results with stubs"})
	ArtifactChars = Int(Entry{Name: "NULLRAY_ARTIFACT_CHARS", Arg: "N", Default: "3000", Group: GroupHarness,
		Help: "output above this size is stored. If you set it, the model gets an excerpt of this size; else up to 30 KB, as its context allows"}, 200, 30_000)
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

// The ways to compare the meaning of two steps.
const (
	SemanticOff      = "off"
	SemanticHash     = "hash"
	SemanticEmbedder = "on"
)

// Loop detection.
var (
	LoopWindow = Int(Entry{Name: "NULLRAY_LOOP_WINDOW", Arg: "N", Default: "8", Group: GroupHarness,
		Help: "how many earlier calls a call is compared with; 0 turns loop detection off"}, 0, 256)
	LoopFuzzy = Define(Entry{Name: "NULLRAY_LOOP_FUZZY", Arg: "N", Default: "0.8", Group: GroupHarness,
		Help: "how alike two calls' arguments must be to count as a repeat, 0 to 1, or off"}, parseLikeness)
	LoopStagnation = Int(Entry{Name: "NULLRAY_LOOP_STAGNATION", Arg: "N", Default: "3", Group: GroupHarness,
		Help: "how many equal results in a row are a loop; 0 for never"}, 0, 1000)
	LoopSemantic = Choice(Entry{Name: "NULLRAY_LOOP_SEM", Arg: "HOW", Default: SemanticHash, Group: GroupHarness,
		Help: "find reworded repeats by their words, or with the embedder"},
		Named(SemanticOff, "0", "false", "no"), Named(SemanticHash), Named(SemanticEmbedder, "1", "true", "yes"))
	LoopSemanticThreshold = Float(Entry{Name: "NULLRAY_LOOP_SEM_THRESHOLD", Arg: "N", Default: "0.8", Group: GroupHarness,
		Help: "the cosine from which two calls mean the same"}, 0, 1)
	EscalateModel = Text(Entry{Name: "NULLRAY_ESCALATE_MODEL", Arg: "MODEL", Group: GroupHarness,
		Help: "PROVIDER/MODEL that takes over while the model is stuck in a loop; it is sent the conversation"})
	EscalateMax = Int(Entry{Name: "NULLRAY_ESCALATE_MAX", Arg: "N", Default: "3", Group: GroupHarness,
		Help: "requests to that model in one turn"}, 0, 1000)
)

// parseLikeness gives 0 for off.
func parseLikeness(text string) (float64, error) {
	if on, err := ParseBool(text); err == nil && !on {
		return 0, nil
	}
	share, err := strconv.ParseFloat(text, 64)
	if err != nil || !(share >= 0 && share <= 1) {
		return 0, errors.New("use a number from 0 to 1, or off")
	}
	return share, nil
}

// Memory and retrieval.
var (
	Recall = Switch(Entry{Name: "NULLRAY_RECALL", Default: "1", Group: GroupHarness,
		Help: "show a recall.* memory beside the tool results that it matches"})
	RAG = Switch(Entry{Name: "NULLRAY_RAG", Default: "1", Group: GroupHarness,
		Help: "offer rag_query, a ranked search of the workspace"})
)
