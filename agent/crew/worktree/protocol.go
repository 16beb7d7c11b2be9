// Package worktree gives subagents copies of the workspace, and brings their work back.
//
// All that reads or writes the user's files runs in the main edit cell, under its
// guards. The agent only makes, locks and removes folders. A worktree has a git
// folder of its own, which borrows the user's objects.
package worktree

import (
	"nullray/agent/checkpoint"
	"nullray/jail/cell"
	"nullray/jail/wire"
)

// Kind is the cell of one worktree.
const Kind cell.Kind = "worktree"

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
}

// Refusal is a change that the guards or the file system kept out.
type Refusal struct{ Path, Why string }

// place says where a request works. Paths are relative to the workspace.
type place struct {
	Run      string // holds the snapshots
	Tree     string
	Excluded []string
}

// origin is the workspace as a run found it.
type origin struct {
	Base         checkpoint.Snapshot
	Lent, Copied []string // dependency folders
}

// repository is what a worktree takes from the user's.
type repository struct {
	GitDir, CommonDir string
	Head, Refs        string
}

type (
	beginRequest struct {
		At     place
		GitDir string
	}
	populateRequest struct {
		At         place
		Origin     origin
		Repository repository
	}
	// spanRequest's To is the tree's last snapshot, for the calls that take a new one.
	spanRequest struct {
		At   place
		Span Span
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
	}
)

const (
	beginMethod    = wire.Method[beginRequest, origin]("worktree.begin")
	populateMethod = wire.Method[populateRequest, checkpoint.Snapshot]("worktree.populate")
	collectMethod  = wire.Method[spanRequest, Work]("worktree.collect")
	patchMethod    = wire.Method[spanRequest, wire.None]("worktree.patch")
	rebaseMethod   = wire.Method[rebaseRequest, rebaseReply]("worktree.rebase")
	openMethod     = wire.Method[openRequest, []string]("worktree.open")
	landMethod     = wire.Method[landRequest, Landing]("worktree.land")
)
