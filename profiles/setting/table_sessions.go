package setting

import "slices"

// Unnamed is the value of a session flag that was given no name of its own.
const Unnamed = "."

// Sessions and checkpoints.
var (
	Session = Text(Entry{Name: "NULLRAY_SESSION", Flag: "session", Arg: "NAME", Group: GroupSessions,
		Help: "resume this session, or create it"})
	Continue = Switch(Entry{Flag: "continue", Short: "c", Group: GroupSessions,
		Help: "resume this workspace's newest session"})
	Resume = Text(Entry{Flag: "resume", Arg: "NAME", Bare: Unnamed, Group: GroupSessions,
		Help: "resume this session, or one that you pick from a list"})
	ListSessions = Switch(Entry{Flag: "list-sessions", Group: GroupSessions,
		Help: "list the saved sessions, newest first"})
	SearchSessions = Text(Entry{Flag: "search-sessions", Arg: "TEXT", Group: GroupSessions,
		Help: "list the sessions that hold this text"})
	InspectSession = Text(Entry{Flag: "inspect-session", Arg: "NAME", Bare: Unnamed, Group: GroupSessions,
		Help: "print a session; the newest by default"})
	RenameSession = Text(Entry{Flag: "rename-session", Arg: "NAME", Group: GroupSessions,
		Help: "rename a session; needs --as"})
	SessionAs = Text(Entry{Flag: "as", Arg: "NAME", Group: GroupSessions,
		Help: "the new name, with --rename-session or --import-session"})
	DeleteSession = Text(Entry{Flag: "delete-session", Arg: "NAME", Bare: Unnamed, Group: GroupSessions,
		Help: "delete a session"})
	ExportSession = Text(Entry{Flag: "export-session", Arg: "NAME", Group: GroupSessions,
		Help: "write a session into the folder that --out names"})
	ImportSession = Text(Entry{Flag: "import-session", Arg: "PATH", Group: GroupSessions,
		Help: "add a .msgpack or .jsonl transcript, or an exported folder, to the sessions"})
	CheckpointQuota = Size(Entry{Name: "NULLRAY_CHECKPOINT_QUOTA", Default: "4G", Group: GroupSessions,
		Help: "disk space for the checkpoints of all projects; one workspace may fill half; 0 takes none"})
	PatchOut = Text(Entry{Name: "NULLRAY_PATCH_OUT", Flag: "patch-out", Arg: "PATH", Group: GroupPrint,
		Help: "write this run's changes there, as a patch for git apply"})
)

// SessionTasks lists the flags given that manage sessions in place of running the agent.
func SessionTasks(s *Settings) []*Entry {
	tasks := []*Entry{SearchSessions.Entry, InspectSession.Entry, RenameSession.Entry, DeleteSession.Entry, ExportSession.Entry, ImportSession.Entry}
	tasks = slices.DeleteFunc(tasks, func(e *Entry) bool { return !s.Has(e) })
	if ListSessions.In(s) {
		tasks = append(tasks, ListSessions.Entry)
	}
	return tasks
}

// ManagesSessions says whether this run only manages sessions.
func ManagesSessions(s *Settings) bool { return len(SessionTasks(s)) > 0 || s.Has(SessionAs.Entry) }
