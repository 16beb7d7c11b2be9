// Package forge is the supervisor's half of the networked vcs tools. The agent names a
// remote, a branch and a commit; the supervisor makes the command line, and runs it in a
// cell that lasts for that one call and that the agent cannot reach. Git works there in
// a new, empty repository that borrows the workspace's objects, so the workspace's
// configuration, hooks and files have no say.
package forge

import "nullray/jail/wire"

// The agent's requests.
const (
	// Names lists the remotes that the repository had when nullray started.
	Names = wire.Method[wire.None, []string]("vcs.remotes")
	// Push gives what git and the remote said.
	Push = wire.Method[PushRequest, string]("vcs.push")
	// Fetch gives each branch's commit. The reply's file, if there is one, streams the pack that holds them.
	Fetch = wire.Method[FetchRequest, map[string]string]("vcs.fetch")
	// OpenPull and Read give GitHub's JSON: one value for each page.
	OpenPull = wire.Method[PullRequest, []byte]("vcs.open-pull")
	Read     = wire.Method[ReadRequest, []byte]("vcs.read")
)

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

// All that can be read.
const (
	Repository     Resource = ""
	PullsOf        Resource = "/pulls?state=open&head={}"
	Pull           Resource = "/pulls/{}"
	Reviews        Resource = "/pulls/{}/reviews"
	ReviewComments Resource = "/pulls/{}/comments"
	Comments       Resource = "/issues/{}/comments"
	CheckRuns      Resource = "/commits/{}/check-runs"
	Statuses       Resource = "/commits/{}/status"
	Annotations    Resource = "/check-runs/{}/annotations"
)
