package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/profiles/userfile/strictjson"
)

// Sweep clears the runs of processes that were killed, and gives a line for each
// piece of work that it kept. Without mayWrite it only names them.
func (w Workspace) Sweep(ctx context.Context, mayWrite bool) (notes []string) {
	entries, _ := os.ReadDir(filepath.Join(w.Dir, profiles.Worktrees))
	for _, entry := range entries {
		number, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		r := w.lockRun(number)
		if r == nil {
			continue
		}
		r.depot = w.Pool.depotLeftBy(number)
		if mayWrite {
			notes = append(notes, r.salvage(ctx)...)
		} else {
			r.stranded.Store(true)
			notes = append(notes, "a run that was killed left worktrees in "+runPath(number)+"; the next start in edit mode clears them, and keeps their work")
		}
		if err := r.Close(); err != nil {
			notes = append(notes, fmt.Sprintf("cannot clear %s: %v", runPath(number), err))
		}
	}
	return notes
}

func (r *Run) salvage(ctx context.Context) (notes []string) {
	for number := 1; number <= profiles.MaxWorktrees; number++ {
		t := &Tree{run: r, where: profiles.Worktree{Run: r.number, Number: number}}
		if _, err := r.folders.Lstat(t.name()); err != nil {
			continue
		}
		work, err := t.recollect(ctx)
		switch {
		case ctx.Err() != nil:
			r.stranded.Store(true)
			return notes
		case errors.Is(err, errUnused):
		case err != nil:
			notes = append(notes, fmt.Sprintf("a run that was killed left a worktree that cannot be read (%v); it is kept in %s", err, t.setAside()))
		default:
			notes = append(notes, t.salvage(ctx, work)...)
		}
		_ = t.Remove() // what stays goes with the run
	}
	return notes
}

func (t *Tree) salvage(ctx context.Context, work Work) (notes []string) {
	if where := t.KeepUnversioned(work); where != "" {
		notes = append(notes, "a run that was killed left files that git ignores; they are kept in "+where)
	}
	if len(work.Spared) > 0 {
		if where, err := t.run.KeepWithheld(ctx, work); err == nil {
			notes = append(notes, "a run that was killed left changes that would delete or revert uncommitted files; they are kept in "+where)
		}
	}
	if len(work.Paths)+len(work.Left) > 0 {
		notes = append(notes, "a run that was killed left unmerged work; it is kept in "+t.Keep(ctx, work))
	}
	return notes
}

var errUnused = errors.New("the worktree was never handed to a subagent, or was being removed")

// recollect fails on a record that it does not understand, and the worktree is then kept whole.
func (t *Tree) recollect(ctx context.Context) (Work, error) {
	file, err := t.records().Open(t.recordName())
	if errors.Is(err, fs.ErrNotExist) {
		return Work{}, errUnused
	} else if err != nil {
		return Work{}, err
	}
	defer file.Close()
	text, _ := userfile.DecodeText(file.Name(), file)
	saved, err := strictjson.Decode[record](file.Name(), text)
	if err != nil || saved.Version != recordVersion {
		return Work{}, fmt.Errorf("%s is damaged, or of a newer nullray", file.Name())
	}
	t.Span, t.run.workspace.Excluded = Span{saved.Base, saved.Base}, saved.Excluded
	t.user, err = t.run.workspace.readStatus(ctx)
	if err != nil {
		return Work{}, err
	}
	return t.Collect(ctx)
}
