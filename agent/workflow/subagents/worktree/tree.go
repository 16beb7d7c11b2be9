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
	first    checkpoint.Snapshot // of the copies, before a subagent had them
	stranded bool
	user     status // as of Span.From
	edited   pathSet
}

// Add makes the run's worktree of that number, from 1.
func (r *Run) Add(ctx context.Context, number int) (*Tree, error) {
	t := &Tree{Span: Span{From: r.origin.Base}, run: r, user: r.user,
		where: profiles.Worktree{Run: r.number, Number: number, Lent: r.origin.Lent}}
	reused, err := t.populate(ctx, r.depot != nil)
	if err != nil && ctx.Err() == nil && reused {
		_ = r.remove(t.name())
		_, err = t.populate(ctx, false)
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

func (t *Tree) populate(ctx context.Context, mayReuse bool) (reused bool, err error) {
	r := t.run
	if err := cmp.Or(r.folders.Mkdir(t.name(), 0o700), r.folders.MkdirAll(filepath.Join(t.name(), r.workspace.prefix()), 0o777)); err != nil {
		return false, err
	}
	request := populateRequest{At: t.at(), Origin: r.origin, Repository: r.repository}
	if mayReuse {
		request.Earlier = r.depot.moveOut(r.origin.Base, r.workspace.Dir, t.folder())
	}
	t.first, err = call(ctx, r, populateMethod, request)
	t.Span.To = t.first
	return request.Earlier != "", err
}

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
	reply, err := call(ctx, t.run, collectMethod, spanRequest{t.at(), t.Span})
	if err != nil {
		return Work{}, fmt.Errorf("read the worktree: %w", err)
	}
	work := reply.Work
	files, err := t.atStake(ctx, reply.Touched)
	if len(files) > 0 {
		work, err = call(ctx, t.run, spareMethod, spareRequest{t.at(), work.Span, files})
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
	reply, err := call(ctx, t.run, rebaseMethod, rebaseRequest{t.at(), t.Span, other})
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
	return call(ctx, t.run, openMethod, openRequest{t.at(), conflicts})
}

// Remove ends the worktree, unless Keep has left work in it. Its snapshots stay, and
// for the next subagent so do its copies of the user's files. Its cell must have ended.
func (t *Tree) Remove() error {
	if t.stranded {
		return nil
	}
	// Without its record, a sweep takes a worktree that is half reset for no work.
	err := t.records().Remove(t.recordName())
	if err == nil && t.run.depot != nil && t.first != "" {
		t.makeIdle()
	}
	return errors.Join(err, t.run.remove(t.name()))
}

// makeIdle takes the subagent's work out of the worktree, and moves the rest to the depot. It goes by the
// first snapshot, so a file that the subagent has only linked, or given an attribute, is copied anew too.
func (t *Tree) makeIdle() {
	copied, err := call(context.Background(), t.run, resetMethod, spanRequest{t.at(), Span{t.Span.From, t.first}})
	if err == nil {
		t.run.depot.moveIn(t.Span.From, copied, t.run.workspace.Dir, t.folder())
	}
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
