package worktree

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"nullray/agent/store/checkpoint"
	"nullray/agent/store/statedir"
	"nullray/jail/cell"
	"nullray/profiles"
)

// Tree is one worktree. It is not safe for concurrent use.
type Tree struct {
	// Span is all that the tree holds beyond the workspace, as last collected or rebased.
	Span Span

	run      *Run
	where    profiles.Worktree
	stranded bool
	user     status // as of Span.From
	edited   pathSet
}

// Add makes the run's worktree of that number, from 1.
func (r *Run) Add(ctx context.Context, number int) (*Tree, error) {
	t := &Tree{Span: Span{From: r.origin.Base}, run: r, user: r.user,
		where: profiles.Worktree{Run: r.number, Number: number, Lent: r.origin.Lent}}
	idle := r.takeIdle()
	err := t.populate(ctx, idle)
	if err != nil && ctx.Err() == nil && idle != (idleTree{}) {
		_ = r.remove(t.name())
		err = t.populate(ctx, idleTree{})
	}
	if err == nil && t.Top() != "" {
		err = t.skip(ctx, ":/", ":(exclude).") // the links to the rest of the repository
	}
	if err == nil && len(r.origin.Denied) > 0 {
		err = t.skip(ctx, literally(r.origin.Denied)...)
	}
	if err == nil {
		err = t.saveRecord()
	}
	if err != nil {
		_ = t.discard() // while the run still has its lock, by which a sweep would find it
		return nil, fmt.Errorf("make a worktree: %w", err)
	}
	return t, nil
}

// populate starts from an idle worktree, unless that is zero.
func (t *Tree) populate(ctx context.Context, idle idleTree) (err error) {
	r := t.run
	err = cmp.Or(r.folders.Mkdir(t.name(), 0o700), r.folders.MkdirAll(t.files(), 0o777))
	if err == nil && idle != (idleTree{}) {
		err = cmp.Or(r.folders.Remove(t.files()), r.folders.Rename(r.idlePath(idle), t.files()))
	}
	if err == nil {
		t.Span.To, err = populateMethod.Call(ctx, r.workspace.Cell, populateRequest{t.at(), r.origin, r.repository, idle.Snapshot})
	}
	return err
}

// files is the workspace's counterpart in the worktree, from the folder of all runs.
func (t *Tree) files() string { return filepath.Join(t.name(), t.run.workspace.prefix()) }

func (t *Tree) name() string { return strings.TrimPrefix(t.where.Path(), profiles.Worktrees+"/") }
func (t *Tree) at() place    { return t.run.at(t.folder()) }

// folder is the workspace's counterpart in the worktree, from the workspace.
func (t *Tree) folder() string { return filepath.Join(t.where.Path(), t.run.workspace.prefix()) }

func (t *Tree) root() string { return filepath.Join(t.run.workspace.Dir, t.where.Path()) }

// Top is the worktree's top if Dir is a subfolder of that, or "".
func (t *Tree) Top() string {
	if t.run.workspace.Top == "" {
		return ""
	}
	return t.root()
}

// Dir is the absolute path of the subagent's workspace.
func (t *Tree) Dir() string { return filepath.Join(t.run.workspace.Dir, t.folder()) }

// Open opens it, through no symlink.
func (t *Tree) Open() (*os.Root, error) { return openRoot(t.run.workspace.Dir, t.folder()) }

// Spec names its cell.
func (t *Tree) Spec() cell.Spec { return cell.Spec{Kind: cell.Worktree, Name: t.where.Name()} }

// Collect takes a snapshot, and describes the work in it. First it puts back the
// user's uncommitted files, where the work would delete or revert them.
func (t *Tree) Collect(ctx context.Context) (Work, error) {
	reply, err := collectMethod.Call(ctx, t.run.workspace.Cell, spanRequest{t.at(), t.Span})
	if err != nil {
		return Work{}, fmt.Errorf("read the worktree: %w", err)
	}
	work := reply.Work
	files, err := t.atStake(ctx, reply.Touched)
	if len(files) > 0 {
		work, err = spareMethod.Call(ctx, t.run.workspace.Cell, spareRequest{t.at(), work.Span, files})
	}
	if err != nil {
		return Work{}, fmt.Errorf("set the work apart from the user's uncommitted files: %w", err)
	}
	t.run.overwrites.add(work.Overwrites...)
	t.Span, work.Stashed = work.Span, t.hasStash()
	return work, nil
}

// Merge brings in other work that starts where this tree's does.
func (t *Tree) Merge(ctx context.Context, other checkpoint.Snapshot) ([]Conflict, error) {
	reply, err := rebaseMethod.Call(ctx, t.run.workspace.Cell, rebaseRequest{t.at(), t.Span, other})
	if err == nil {
		t.Span.To = reply.Result
	}
	return reply.Conflicts, err
}

// Rebase brings in what has changed in the workspace, and starts from there.
func (t *Tree) Rebase(ctx context.Context, now checkpoint.Snapshot) ([]Conflict, error) {
	conflicts, err := t.Merge(ctx, now)
	if err != nil {
		return nil, err
	}
	t.Span.From = now
	if err := t.refreshStatus(ctx); err != nil {
		return nil, err
	}
	return conflicts, t.saveRecord()
}

// Unresolved lists the conflicts that still show in the files.
func (t *Tree) Unresolved(ctx context.Context, conflicts []Conflict) ([]string, error) {
	return openMethod.Call(ctx, t.run.workspace.Cell, openRequest{t.at(), conflicts})
}

// Remove ends the worktree, unless Keep has left work in it. Its snapshots stay, and
// for the next subagent so do its copies of the user's files. Its cell must have ended.
func (t *Tree) Remove() error {
	if t.stranded {
		return nil
	}
	// Without its record, a sweep takes a worktree that is half reset for no work.
	if err := t.records().Remove(t.recordName()); err == nil && t.run.pool.accepts(t.Dir()) {
		t.makeIdle()
	}
	return t.discard()
}

func (t *Tree) discard() error {
	return errors.Join(t.records().Remove(t.recordName()), t.run.remove(t.name()))
}

const recordVersion = 1

// record is what the next start needs to find the work in a worktree.
type record struct {
	Version  int                 `json:"version"`
	Base     checkpoint.Snapshot `json:"base"`
	Excluded []string            `json:"excluded"`
}

func (t *Tree) records() statedir.Dir {
	return statedir.Under(t.run.workspace.Dir, runPath(t.run.number))
}

func (t *Tree) recordName() string { return strconv.Itoa(t.where.Number) + ".json" }

func (t *Tree) saveRecord() error {
	data, _ := json.Marshal(record{recordVersion, t.Span.From, t.at().Excluded})
	return t.run.folders.WriteFile(t.name()+".json", data, 0o600)
}
