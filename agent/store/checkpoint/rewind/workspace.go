// Package rewind ties checkpoints to turns: /rewind, /undo, /diff, --patch-out and nullray undo.
//
// A turn that can change files gets two snapshots: one before its first such tool call
// and one at its end. What changed between turns is then known to be the user's. What
// they save during a turn gets a snapshot of its own, before a tool can overwrite it.
package rewind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nullray/agent/internal/tree"
	"nullray/agent/store/checkpoint"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/guard"
	"nullray/sandbox/safetext"
)

// clockLag is how far a file's time can trail the clock.
const clockLag = 25 * time.Millisecond

// workspace is a tree with its checkpoints.
type workspace struct {
	root     *os.Root
	top      *os.File // the same folder
	store    *checkpoint.Store
	asideDir string
}

// openWorkspace writes nothing yet. An error says why there can be no checkpoints.
func openWorkspace(root *os.Root, repositoryTop string, current func() *setting.Settings, plan sandbox.Plan) (*workspace, error) {
	settings := current()
	quota := setting.CheckpointQuota.In(settings)
	switch {
	case quota == 0:
		return nil, errors.New("NULLRAY_CHECKPOINT_QUOTA is 0")
	case settings.Dirs.State == "":
		return nil, errors.New("neither HOME nor XDG_STATE_HOME is set")
	}
	top, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	state := filepath.Join(settings.Dirs.State, "agent")
	store := checkpoint.NewStore(filepath.Join(state, "checkpoints"), setting.ProjectID(root.Name()), quota)
	store.Whole, store.Within = true, tree.SubfolderOf(repositoryTop, root.Name())
	store.Excluded = slices.DeleteFunc(OwnState(root.Name(), settings.Dirs), isKeptState)
	store.Exposed = exposedSecrets(root.Name(), current, plan)
	return &workspace{root, top, store, filepath.Join(state, "set-aside")}, nil
}

func (w *workspace) close() error { return errors.Join(w.store.Close(), w.top.Close()) }

// guardsFiles reports whether the jail can keep commands from a file in the workspace.
func guardsFiles(plan sandbox.Plan) bool {
	return plan.Method != sandbox.Static && plan.Method != sandbox.Unconfined
}

// exposedSecrets tells the secret files that commands can change. The user may open more in the course of a run.
func exposedSecrets(dir string, current func() *setting.Settings, plan sandbox.Plan) func(path string) bool {
	isKnown := guard.KnownIn(profiles.Record(current(), dir))
	return func(path string) bool {
		path, settings := filepath.Join(dir, path), current()
		allowed := settings.Expand(setting.SecretsAllow.In(settings)...)
		return !guardsFiles(plan) || isKnown(path) ||
			slices.ContainsFunc(allowed, func(above string) bool { return sandbox.Within(path, sandbox.RealPath(above)) })
	}
}

// OwnState lists what nullray itself keeps in the workspace, which is no work of the
// model's. Its folders can lie there too, as when the workspace is ~/.config.
func OwnState(workspace string, dirs setting.Dirs) (paths []string) {
	for _, name := range []string{".gitignore", "artifacts", "logs", "memory", "plans", "rag", "set-aside", "tasks", "traces", "worktrees"} {
		paths = append(paths, ".nullray/"+name)
	}
	for _, path := range []string{dirs.Config, dirs.EnvFile(), dirs.State, dirs.Cache} {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if relative, err := filepath.Rel(workspace, path); err == nil && filepath.IsLocal(relative) {
			paths = append(paths, relative)
		}
	}
	return paths
}

const memoryFolder, plansFolder = ".nullray/memory", ".nullray/plans"

// isKeptState holds for what nullray keeps for the user. It is in checkpoints, and in no patch.
func isKeptState(path string) bool {
	return slices.ContainsFunc([]string{".nullray/.gitignore", memoryFolder, plansFolder, checkpoint.AsideInTree},
		func(kept string) bool { return sandbox.Within(path, kept) })
}

// isHousekeeping holds for a change to kept state that an undo leaves alone. The model's notes are
// its work like any other, and a plan that was there may be the user's.
func isHousekeeping(c checkpoint.Change) bool {
	switch {
	case c.Path == ".nullray":
		return !c.Old.Exists()
	case sandbox.Within(c.Path, memoryFolder):
		return false
	case sandbox.Within(c.Path, plansFolder):
		return !c.Old.Exists()
	}
	return isKeptState(c.Path) && c.New.Exists()
}

// changes gives the net effect of turns. After one that was killed, or left a background task
// running, nothing tells its changes from the user's until the next began. With no now, those are left out.
func (w *workspace) changes(turns []checkpoint.Turn, now checkpoint.Snapshot) ([]checkpoint.Change, error) {
	var steps [][]checkpoint.Change
	for i, turn := range turns {
		next := now
		if i+1 < len(turns) {
			next = turns[i+1].Before
		}
		own, err := w.store.ChangesBeside(turn.Before, cmp.Or(turn.After, next), turn.Saved)
		var later []checkpoint.Change
		if err == nil && turn.Lingers && now != "" {
			later, err = w.store.Changes(turn.After, next)
		}
		if err != nil {
			return nil, err
		}
		for j := range own {
			own[j].Mixed = own[j].Mixed || turn.After == ""
		}
		steps = append(steps, own, checkpoint.Doubt(later))
	}
	return slices.DeleteFunc(checkpoint.Compose(steps...), w.ownDoing()), nil
}

// ownDoing tells the changes that nullray has made: to its state, and to the files that
// its stdout and stderr are redirected to.
func (w *workspace) ownDoing() func(checkpoint.Change) bool {
	var outputs []os.FileInfo
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Mode().IsRegular() {
			outputs = append(outputs, info)
		}
	}
	return func(c checkpoint.Change) bool {
		if isHousekeeping(c) {
			return true
		}
		return slices.ContainsFunc(outputs, func(output os.FileInfo) bool {
			changed, _ := w.root.Lstat(c.Path)
			return os.SameFile(output, changed)
		})
	}
}

// undoing is the taking back of some turns, as worked out against the present tree.
type undoing struct {
	checkpoint.Undo
	turns []checkpoint.Turn
	now   checkpoint.Snapshot
	// lingers is set if a command runs on in the background, and may outlast the undo.
	lingers bool
}

func (w *workspace) planUndo(ctx context.Context, turns []checkpoint.Turn) (u undoing, err error) {
	last := turns[len(turns)-1]
	u.turns = turns
	u.now, err = w.store.Follow(ctx, w.top, cmp.Or(last.After, last.Before))
	if err != nil {
		return u, err
	}
	changes, err := w.changes(turns, u.now)
	if err == nil {
		u.Undo, err = w.store.PlanUndo(changes, turns[0].Before, u.now, turns[0].Aside...)
	}
	// A redo is whole. Only the user's own answer took that history away, and no later undo would lead back to it.
	if !slices.ContainsFunc(turns, func(turn checkpoint.Turn) bool { return len(turn.Undoes) == 0 }) {
		u.Undo = u.WithHistory()
	}
	return u, err
}

// replan fails if the user has saved a file while the question stood, so that the undo is no longer what they saw.
func (w *workspace) replan(ctx context.Context, shown undoing) (undoing, error) {
	u, err := w.planUndo(ctx, shown.turns)
	if err == nil && (!samePaths(shown.Clean, u.Clean) || !samePaths(shown.Conflicts, u.Conflicts) || !slices.Equal(shown.SharedPaths, u.SharedPaths)) {
		err = errors.New("files changed while you were asked, so nothing was done; try again")
	}
	return u, err
}

func samePaths(a, b []checkpoint.Step) bool {
	return slices.EqualFunc(a, b, func(x, y checkpoint.Step) bool { return x.Path == y.Path })
}

// restored is an undo that has been made. It is a turn of its own, so that it can be undone too.
type restored struct {
	checkpoint.Turn
	aside []checkpoint.SetAside
	// unrecorded says why its end has no checkpoint. A redo then takes "all".
	unrecorded error
}

// maxRecordedAside keeps an undo's record near the room that is reserved for it.
const maxRecordedAside = 64

// restore changes nothing unless there is room for its record, which alone leads to the files that it removes.
func (w *workspace) restore(ctx context.Context, u undoing, steps []checkpoint.Step, began time.Time) (r restored, err error) {
	record, err := w.store.ReserveTurn(began.UnixMilli())
	if err != nil {
		return r, fmt.Errorf("nothing was changed, since the undo could not be reversed: %w", err)
	}
	r.aside, err = checkpoint.Restore(w.top, steps, w.asideDir, time.UnixMilli(u.turns[0].Began).Add(-clockLag))
	if err != nil {
		record.Discard()
		return r, err
	}
	r.Turn = checkpoint.Turn{Began: began.UnixMilli(), Before: u.now, Lingers: u.lingers, Redo: u.turns[0].IsUndo()}
	// In the tree, commands could put something else in its place.
	r.Aside = slices.DeleteFunc(slices.Clone(r.aside), func(file checkpoint.SetAside) bool { return !sandbox.Within(file.Now, w.asideDir) })
	r.Aside = r.Aside[:min(len(r.Aside), maxRecordedAside)]
	for _, undone := range u.turns {
		r.Undoes = append(r.Undoes, undone.Began)
	}
	r.After, err = w.store.Follow(context.WithoutCancel(ctx), w.top, u.now)
	r.unrecorded = errors.Join(err, record.Update(r.Turn), record.Close())
	return r, nil
}

// warning is "" for an undo that is recorded whole.
func (r restored) warning() string {
	if r.unrecorded == nil {
		return ""
	}
	return "the files are back, but have no checkpoint, so it takes all to reverse this: " + safetext.Line(r.unrecorded.Error()) + "\n"
}
