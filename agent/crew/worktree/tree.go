package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"nullray/agent/checkpoint"
	"nullray/agent/statedir"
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
}

// Add makes the run's worktree of that number, from 1.
func (r *Run) Add(ctx context.Context, number int) (*Tree, error) {
	t := &Tree{Span: Span{From: r.origin.Base}, run: r,
		where: profiles.Worktree{Run: r.number, Number: number, Lent: r.origin.Lent}}
	err := r.folders.Mkdir(t.name(), 0o700)
	if err == nil {
		t.Span.To, err = populateMethod.Call(ctx, r.workspace.Cell, populateRequest{t.at(), r.origin, r.repository})
	}
	if err == nil {
		err = t.saveRecord()
	}
	if err != nil {
		_ = t.Remove() // while the run still has its lock, by which a sweep would find it
		return nil, fmt.Errorf("make a worktree: %w", err)
	}
	return t, nil
}

func (t *Tree) name() string { return strings.TrimPrefix(t.where.Path(), profiles.Worktrees+"/") }
func (t *Tree) at() place    { return t.run.at(t.where.Path()) }

// Dir is the worktree's absolute path.
func (t *Tree) Dir() string { return filepath.Join(t.run.workspace.Dir, t.where.Path()) }

// Open opens it, through no symlink.
func (t *Tree) Open() (*os.Root, error) { return openRoot(t.run.workspace.Dir, t.where.Path()) }

// Spec names its cell.
func (t *Tree) Spec() cell.Spec { return cell.Spec{Kind: Kind, Name: t.where.Name()} }

// Collect takes a snapshot, and describes the work in it.
func (t *Tree) Collect(ctx context.Context) (Work, error) {
	work, err := collectMethod.Call(ctx, t.run.workspace.Cell, spanRequest{t.at(), t.Span})
	if err != nil {
		return Work{}, fmt.Errorf("read the worktree: %w", err)
	}
	t.Span = work.Span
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
	return conflicts, t.saveRecord()
}

// Unresolved lists the conflicts that still show in the files.
func (t *Tree) Unresolved(ctx context.Context, conflicts []Conflict) ([]string, error) {
	return openMethod.Call(ctx, t.run.workspace.Cell, openRequest{t.at(), conflicts})
}

// Keep saves work that has not reached the workspace, and says where it is: in a
// patch, or in the worktree itself if a patch cannot hold all of it. If it cannot be
// saved now, or was never collected, the worktree stays for the next start's Sweep.
func (t *Tree) Keep(ctx context.Context, work Work) (where string) {
	switch {
	case len(work.Left) > 0:
		return t.setAside()
	case work.To != "":
		if path, err := t.run.SavePatch(ctx, unmergedName(), work.Span); err == nil {
			return path + " (git apply takes it)"
		}
	}
	return t.strand()
}

func unmergedName() string {
	return "unmerged-" + time.Now().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

func (t *Tree) strand() (where string) {
	t.stranded = true
	t.run.stranded.Store(true)
	return t.where.Path()
}

// setAside moves the worktree out of its run, for good.
func (t *Tree) setAside() (where string) {
	name, saved := unmergedName(), statedir.Under(t.run.workspace.Dir, profiles.Worktrees)
	// A first file there hides the folder from git.
	if cmp.Or(saved.Replace(name, func(io.Writer) error { return nil }), saved.Remove(name)) != nil || t.run.folders.Rename(t.name(), name) != nil {
		return t.strand()
	}
	return saved.Path(name)
}

// Remove deletes the worktree, unless Keep has left work in it. Its snapshots stay.
func (t *Tree) Remove() error {
	if t.stranded {
		return nil
	}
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
