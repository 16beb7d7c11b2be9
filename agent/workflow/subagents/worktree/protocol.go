// Package worktree gives subagents copies of the workspace, and brings their work back.
//
// All that reads or writes the user's files runs in the main edit cell, under its
// guards. The agent only makes, locks and removes folders. A worktree has a git
// folder of its own, which borrows the user's objects.
package worktree

import (
	"nullray/agent/store/checkpoint"
	"nullray/jail/wire"
)

// Span is some work: what lies between two snapshots.
type Span struct{ From, To checkpoint.Snapshot }

// Work describes a Span.
type Work struct {
	Span
	Paths          []string // "create  a.go"; without folders
	Added, Removed int      // lines
	Diff           string   // its start, if Cut
	Cut            bool
	// Left names what changed but is in no snapshot, each with the reason.
	Left []string
	// Unversioned are the paths that git ignores, and the .git of new repositories. They
	// never land. Products are those that a build makes again.
	Unversioned, Products []string
	// Spared names the changes that were taken out of the work to save the user's
	// uncommitted files, each with the reason. Withheld is those changes.
	Spared   []string
	Withheld Span
	// Overwrites are the files in which the work replaces something uncommitted.
	Overwrites []string
	// Stashed is set if the subagent has left something in git's stash.
	Stashed bool
}

// touch is a file or link that some work changes.
type touch struct {
	Path    string
	Created bool
}

// uncommitted is a file of the user's that is not as in HEAD, and that some work changes.
type uncommitted struct {
	Path    string
	Earlier []string // its content in the index and in HEAD
	Reset   bool     // the subagent has had git put one of those in its place, or stash it
	Edited  bool     // the subagent has changed it with a file tool
}

// Conflict is a path that two sides changed in ways that do not go together.
type Conflict struct {
	Path string
	How  string // what the subagent finds there
}

// Landing is how an attempt to change the workspace went.
type Landing struct {
	// Conflicts are the paths that have changed in the workspace meanwhile. With any,
	// nothing was applied, and Now is the workspace as it is.
	Conflicts []string
	Now       checkpoint.Snapshot
	Refused   []Refusal
	// Saved are the overwritten files, of which the user's versions are now in the folder SavedIn.
	Saved   []string
	SavedIn string
	Applied []touch
}

// Presence counts the files of some work by what the workspace has of them.
type Presence struct{ Applied, Reverted, Changed int }

// Refusal is a change that the guards or the file system kept out.
type Refusal struct{ Path, Why string }

// place says where a request works. Paths are relative to the workspace.
type place struct {
	Run      string // holds the snapshots, unless their pack comes with the request
	Tree     string
	Excluded []string
}

// origin is the workspace as a run found it.
type origin struct {
	Base         checkpoint.Snapshot
	Lent, Copied []string // dependency folders
	Denied       []string // what is not copied, since a deny rule covers it
}

// repository is what a worktree takes from the user's.
type repository struct {
	GitDir, CommonDir string
	Head, Refs        string
}

type (
	beginRequest struct {
		At                place
		GitDir, CommonDir string
		Earlier           checkpoint.Snapshot // the base of the last run in that folder
		// Converted are the files that differ from their blobs by an attribute, if KnowsConverted.
		Converted      []string
		KnowsConverted bool
	}
	populateRequest struct {
		At         place
		Origin     origin
		Repository repository
		Earlier    checkpoint.Snapshot // of a worktree that is used again
	}
	// spanRequest's To is the tree's last snapshot, for the calls that take a new one.
	spanRequest struct {
		At   place
		Span Span
	}
	collectReply struct {
		Work    Work
		Touched []touch
	}
	spareRequest struct {
		At    place
		Span  Span
		Files []uncommitted
	}
	rebaseRequest struct {
		At   place
		Own  Span
		Onto checkpoint.Snapshot
	}
	rebaseReply struct {
		Result    checkpoint.Snapshot
		Conflicts []Conflict
	}
	openRequest struct {
		At        place
		Conflicts []Conflict
	}
	landRequest struct {
		At         place
		Undo, Span Span
		Overwrites []string
	}
)

const (
	beginMethod    = wire.Method[beginRequest, origin]("worktree.begin")
	populateMethod = wire.Method[populateRequest, checkpoint.Snapshot]("worktree.populate")
	resetMethod    = wire.Method[spanRequest, checkpoint.Copy]("worktree.reset")
	collectMethod  = wire.Method[spanRequest, collectReply]("worktree.collect")
	spareMethod    = wire.Method[spareRequest, Work]("worktree.spare")
	adaptMethod    = patcher("worktree.adapt")
	patchMethod    = patcher("worktree.patch")
	rebaseMethod   = wire.Method[rebaseRequest, rebaseReply]("worktree.rebase")
	openMethod     = wire.Method[openRequest, []string]("worktree.open")
	presenceMethod = wire.Method[spanRequest, Presence]("worktree.presence")
	landMethod     = wire.Method[landRequest, Landing]("worktree.land")
)
