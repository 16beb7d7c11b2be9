package protocol

import "nullray/jail/wire"

// The networked vcs tools. The agent names a remote, never a URL.
const (
	// ListRemotes gives those that can be named.
	ListRemotes = wire.Method[wire.None, []string]("vcs.remotes")
	// Push gives what git and the remote said.
	Push = wire.Method[PushRequest, string]("vcs.push")
	// Fetch gives each branch's commit. It carries a pipe, for the pack of those that the workspace lacks.
	Fetch = wire.Method[FetchRequest, map[string]string]("vcs.fetch")
	// OpenPull and ReadForge give GitHub's JSON: one value for each page.
	OpenPull  = wire.Method[PullRequest, []byte]("vcs.open-pull")
	ReadForge = wire.Method[ReadRequest, []byte]("vcs.read")
)

// Sign gives the user's signature for the text of a commit.
const Sign = wire.Method[[]byte, []byte]("vcs.sign")

// InCell is the call by which the supervisor passes one of those on, to a cell that it has started for it.
func InCell[Request, Reply any](m wire.Method[Request, Reply]) wire.Method[VCSJob[Request], Reply] {
	return wire.Method[VCSJob[Request], Reply](m)
}

// VCSJob is the agent's request, and what the supervisor adds to it.
type VCSJob[Request any] struct {
	Request Request
	Remote  Remote
}

// Remote is where a remote is, and the user's credentials for it.
type Remote struct {
	Confined bool // the cell has a proxy, and a temporary folder that goes with it

	// For git.
	URL, Scheme, HostPort string
	Objects               string   // the workspace's folder of them
	Headers               []string // for HTTP
	HelperAnswer          []byte   // for HTTP: what git credential fill has printed
	SSHConfig, SSHAgent   string
	SSHProxied            bool // the user's own ssh would go through another host or a program
	MayForceMain          bool

	// For gh.
	Forge, Token string
	Repository   string // OWNER/NAME
	HeadOwner    string // of the request's HeadRemote
}

// PushRequest moves a remote's branch to a commit.
type PushRequest struct {
	Remote, Branch, Commit string
	// Force overwrites the branch, but only if it is still at Expected; if that is empty, only if it is new.
	Force    bool
	Expected string
	Shallow  []string // the commits at which a shallow clone ends
}

// FetchRequest asks for one branch, or for all if Branch is empty.
type FetchRequest struct {
	Remote, Branch string
	Have, Shallow  []string
}

// PullRequest proposes the Head branch of HeadRemote for the Base branch of Remote.
type PullRequest struct {
	Remote, Base, HeadRemote, Head string
	Title, Body                    string
	Draft                          bool
}

// ReadRequest names one of the things that may be read of a remote's repository.
type ReadRequest struct {
	Remote   string
	Resource Resource
	// ID is a number or a commit; for PullsOf a branch, of HeadRemote.
	ID, HeadRemote string
}

// Resource is a path of GitHub's API below the repository, with {} for the ID.
type Resource string
