package protocol

import "nullray/jail/wire"

// The agent can ask for trust, but not give it.
const (
	// ReadProjectFile gives one of the files that need trust.
	ReadProjectFile = wire.Method[string, ProjectFile]("trust.read")
	// ReviewTrust asks the user about the files that are not trusted, and gives where all then stand.
	ReviewTrust = wire.Method[wire.None, []ProjectFile]("trust.review")
	// RevokeTrust forgets all trust in the workspace.
	RevokeTrust = wire.Method[wire.None, wire.None]("trust.revoke")
)

// What the user is told.
const (
	NothingToTrust = "this project has no file that needs trust"
	TrustRevoked   = "this project's files are no longer trusted"
)

// The project files that need trust.
const (
	ProjectSettings = ".nullray/settings.json"
	ProjectHooks    = ".nullray/hooks.json"
	ProjectLint     = ".nullray/lint.json"
	ProjectMCP      = ".nullray/mcp.json"
	ProjectSearch   = ".nullray/search_providers.json"
)

// Trust is where a project file stands.
type Trust int

// The states.
const (
	Absent Trust = iota
	Untrusted
	Changed // since it was trusted
	Trusted
)

func (t Trust) String() string {
	return [...]string{"absent", "not trusted", "changed since you trusted it", "trusted"}[t]
}

// ProjectFile is a project file as it was when it was judged. Use its Text: the file on
// disk may be another by now.
type ProjectFile struct {
	Name  string
	Text  string
	State Trust
}

// Inert tells the user that a file is not in use for want of trust. Otherwise it is empty.
func (f ProjectFile) Inert() string {
	if f.State == Absent || f.State == Trusted {
		return ""
	}
	return f.Name + " is " + f.State.String() + ", so it is not used; to use it, run /trust or nullray trust"
}
