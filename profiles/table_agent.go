package profiles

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
		Named(ModeAsk), Named(ModeEdit, "agent"))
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
