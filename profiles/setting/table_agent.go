package setting

// Permission is a position of the dial that says what runs without a prompt.
type Permission string

// The positions of the dial.
const (
	PermsAsk        Permission = "ask"
	PermsAllow      Permission = "allow"
	PermsYolo       Permission = "yolo"
	PermsAdaptive   Permission = "adaptive"
	PermsStandard   Permission = "standard"
	PermsSurvey     Permission = "survey"
	PermsSilentDeny Permission = "silentDeny"
)

// The modes that every build has.
const (
	ModeAsk  = "ask"
	ModeEdit = "edit"
)

// What the agent may do.
var (
	Mode = Choice(Entry{Name: "NULLRAY_MODE", Flag: "mode", Arg: "MODE", Group: GroupAgent,
		Help: "what the agent is for; edit by default, and ask under --print"},
		Named(ModeAsk), Named(ModePlan), Named(ModeReview), Named(ModeEdit, "agent"), Named(ModeOrchestrate, "parallel"), Named(ModePeak))
	Perms = Choice(Entry{Name: "NULLRAY_PERMS", Flag: "perms", Arg: "POLICY", Default: "ask", Group: GroupAgent,
		Help: "what runs without a prompt"},
		Named(PermsAsk, "autoAccept"), Named(PermsAllow), Named(PermsYolo, "fullAccess"),
		Named(PermsAdaptive), Named(PermsStandard), Named(PermsSurvey), Named(PermsSilentDeny))
	Gate = Choice(Entry{Name: "NULLRAY_GATE", Flag: "gate", Arg: "0-3", Group: GroupAgent,
		Help: "the most that a tool may do: 0 read, 1 write, 2 run commands, 3 destroy; 2 by default, and 3 under yolo"},
		Option[int]{0, []string{"0", "ask", "read"}}, Option[int]{1, []string{"1", "edit", "write"}},
		Option[int]{2, []string{"2", "allow", "shell"}}, Option[int]{3, []string{"3", "yolo", "full"}})
	AgentSteps = Int(Entry{Name: "NULLRAY_AGENT_STEPS", Default: "60", Group: GroupAgent,
		Help: "model requests in one turn"}, 1, 1_000_000)
	Ephemeral = Switch(Entry{Name: "NULLRAY_EPHEMERAL", Flag: "ephemeral", Short: "e", Group: GroupSessions,
		Help: "save no transcript"})
	Print = Switch(Entry{Flag: "print", Short: "P", Group: GroupPrint,
		Help: "answer one prompt on stdout and exit"})
)

// AdaptiveModel screens commands under --perms adaptive.
var AdaptiveModel = Text(Entry{Name: "NULLRAY_ADAPTIVE_MODEL", Group: GroupAgent,
	Help: "the side model of --perms adaptive, as MODEL or PROVIDER/MODEL; the main model by default"})

// Format is how print mode writes its result.
type Format string

// The formats.
const (
	FormatText       Format = "text"
	FormatJSON       Format = "json"
	FormatStreamJSON Format = "stream-json"
	FormatSARIF      Format = "sarif"
	FormatGitHub     Format = "github"
	FormatGitLab     Format = "gitlab"
)

// Print mode.
var (
	_ = Switch(Entry{Flag: "ask", Short: "q", Group: GroupPrint, Help: "a quick question: --print --mode ask --ephemeral",
		Sets: []Assignment{{Print.Entry, "1"}, {Mode.Entry, ModeAsk}, {Ephemeral.Entry, "1"}}})
	MessageFile = Text(Entry{Flag: "message-file", Arg: "PATH", Group: GroupPrint,
		Help: "read the prompt from a file"})
	Out = Text(Entry{Flag: "out", Arg: "PATH", Group: GroupPrint,
		Help: "also write the result to a file; with --export-session, the folder to write to"})
	OutputFormat = Choice(Entry{Flag: "output-format", Arg: "FORMAT", Default: "text", Group: GroupPrint,
		Help: "the form of the result; sarif, github and gitlab are for reviews and hunts"},
		Named(FormatText), Named(FormatJSON), Named(FormatStreamJSON), Named(FormatSARIF), Named(FormatGitHub), Named(FormatGitLab))
	OutputSchema = Text(Entry{Flag: "output-schema", Arg: "PATH", Group: GroupPrint,
		Help: "make the result a JSON value that fits the JSON Schema in this file"})
	MaxCost = Float(Entry{Name: "NULLRAY_MAX_COST", Flag: "max-cost", Arg: "USD", Group: GroupPrint,
		Help: "ask no model again once the run has cost this much, subagents included"}, 0.0001, 100_000)
	MaxTotalTokens = Int(Entry{Name: "NULLRAY_MAX_TOTAL_TOKENS", Flag: "max-total-tokens", Arg: "N", Group: GroupPrint,
		Help: "the same for tokens, read and written"}, 1, 1_000_000_000_000)
	PrintTimeout = Duration(Entry{Name: "NULLRAY_PRINT_TIMEOUT", Flag: "timeout", Arg: "SEC", Default: "600", Group: GroupPrint,
		Help: "stop after this long; 0 for never"})
	PrintStrict = Switch(Entry{Name: "NULLRAY_PRINT_STRICT", Flag: "print-strict", Group: GroupPrint,
		Help: "exit 1 when the run is incomplete or was denied anything"})
	PrintStream = Switch(Entry{Name: "NULLRAY_PRINT_STREAM", Flag: "stream", Group: GroupPrint,
		Help: "write text as it arrives"})
	Trace = Switch(Entry{Name: "NULLRAY_TRACE", Flag: "trace", Group: GroupPrint,
		Help: "a line on stderr for each tool call, and a record under .nullray/traces"})
	PrintUsage = Switch(Entry{Name: "NULLRAY_PRINT_USAGE", Flag: "usage", Group: GroupPrint,
		Help: "tokens and cost on stderr"})
	PrintStats = Switch(Entry{Name: "NULLRAY_PRINT_STATS", Default: "1", Group: GroupPrint,
		Help: "a last line on stderr with steps, tokens and time"})
)
