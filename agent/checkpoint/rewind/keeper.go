// Package rewind ties checkpoints to a session's turns: /rewind, /undo, /diff and --patch-out.
//
// A turn that can change files gets two snapshots: one before its first such tool
// call and one at its end. So steps cost nothing, and what changed between turns is
// known to be the user's.
package rewind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/checkpoint"
	"nullray/agent/session"
	"nullray/profiles"
)

// Keeper takes an App's checkpoints.
type Keeper struct {
	Store *checkpoint.Store

	app     *app.App
	session *session.Live
	patch   *os.File // for --patch-out
	pauses  pauses
	warm    sync.Once
	warmed  chan struct{} // nil before the warm-up, and closed after it
	tooMuch error         // what the warm-up found, once it has ended
	life    context.Context
	end     context.CancelFunc

	mu     sync.Mutex
	off    error               // why no checkpoints are taken
	before checkpoint.Snapshot // of the turn under way
	run    []span              // this process's turns, in whichever session
}

// span is a turn's two snapshots.
type span struct {
	before, after checkpoint.Snapshot
	doubtful      []string // the paths that changed while no tool ran
}

// Install adds checkpoints to an App that has a session.
func Install(a *app.App) error {
	live, settings := app.Find[*session.Live](a), a.Settings()
	if a.Parent != nil || live == nil {
		return nil
	}
	quota := profiles.CheckpointQuota.In(settings)
	dir := filepath.Join(settings.Dirs.State, "agent", "checkpoints")
	k := &Keeper{Store: checkpoint.NewStore(dir, profiles.ProjectID(a.Workspace), quota),
		app: a, session: live, patch: a.Files[profiles.PatchOut.Key()]}
	k.life, k.end = context.WithCancel(context.Background())
	switch {
	case quota == 0:
		k.off = errors.New("NULLRAY_CHECKPOINT_QUOTA is 0")
	case settings.Dirs.State == "":
		k.off = errors.New("neither HOME nor XDG_STATE_HOME is set")
	case profiles.Print.In(settings) && !live.Saved() && k.patch == nil:
		k.off = errors.New("print mode takes them only with --session or --patch-out")
	}
	if k.patch != nil && k.off != nil {
		return fmt.Errorf("--patch-out needs checkpoints, but %w", k.off)
	}
	if k.off == nil {
		k.Store.Excluded = OwnState(a.Workspace, settings.Dirs)
	}
	app.Provide(a, k)
	a.Observers = append(a.Observers, k.pauses.observe)
	a.AroundTurn = append(a.AroundTurn, k.aroundTurn)
	a.AroundCall = append(a.AroundCall, k.aroundCall)
	a.Commands = append(a.Commands, k.commands()...)
	a.OnClose = append(a.OnClose, k.close)
	return nil
}

// OwnState lists what nullray itself keeps in the workspace, which is no work of the
// model's. Its folders can lie there too, as when the workspace is ~/.config.
func OwnState(workspace string, dirs profiles.Dirs) (paths []string) {
	for _, name := range []string{".gitignore", "artifacts", "logs", "memory", "plans", "rag", "tasks", "traces", "worktrees"} {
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

func (k *Keeper) aroundTurn(next app.TurnFunc) app.TurnFunc {
	return func(ctx context.Context, prompt string) agent.Outcome {
		// Orchestrate and peak only read themselves, but their subagents' work lands here.
		if !profiles.IsReadOnlyMode(k.app.Mode().Name) && k.app.Gate() > agent.GateRead {
			k.warm.Do(k.warmUp)
		}
		defer k.finishTurn()
		return next(ctx, prompt)
	}
}

// warmUp copies the tree while the model thinks, which leaves the first real
// checkpoint only a walk to do.
func (k *Keeper) warmUp() {
	if k.off == nil {
		k.warmed = make(chan struct{})
		go func() {
			defer close(k.warmed)
			if _, err := k.take(k.life, ""); errors.Is(err, checkpoint.ErrTooLarge) {
				k.tooMuch = err
			}
		}()
	}
}

// takeAfterWarmUp lets an interrupt end the wait, which is long in a large project's first run.
func (k *Keeper) takeAfterWarmUp(ctx context.Context) (checkpoint.Snapshot, error) {
	if k.warmed != nil {
		slow := time.AfterFunc(3*time.Second, func() {
			k.app.Notice("copying the workspace for /undo; later checkpoints copy only what has changed")
		})
		defer slow.Stop()
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-k.warmed:
		}
	}
	if k.tooMuch != nil {
		return "", k.tooMuch
	}
	return k.take(ctx, "")
}

func (k *Keeper) aroundCall(next agent.Runner) agent.Runner {
	return func(ctx context.Context, call agent.Call) agent.Result {
		if call.Tool.Gate > agent.GateRead && !k.app.Mode().ReadOnly {
			if err := k.mark(ctx); err != nil {
				return agent.Failure("%v", err)
			}
		}
		return next(ctx, call)
	}
}

// Mark must be called before a turn changes files other than by a tool call.
func (k *Keeper) Mark(ctx context.Context) error {
	defer k.pauses.interrupt()
	return k.mark(ctx)
}

// mark makes sure that the turn under way has its first checkpoint.
func (k *Keeper) mark(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.before == "" && k.off == nil {
		snapshot, err := k.takeAfterWarmUp(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			k.giveUp(err)
		default:
			k.before = snapshot
			k.pauses.restart()
			k.session.SetBefore(string(snapshot))
		}
	}
	if k.patch != nil && k.off != nil {
		return fmt.Errorf("not run: --patch-out needs a checkpoint first: %w", k.off)
	}
	return nil
}

func (k *Keeper) giveUp(err error) {
	k.off = err
	k.app.Notice("no more checkpoints in this run, so /undo cannot restore files: %v", err)
}

// finishTurn runs after an interrupt too, which is when /undo is most wanted.
func (k *Keeper) finishTurn() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.before == "" {
		return
	}
	turn := span{before: k.before}
	k.before = ""
	var changes []checkpoint.Change
	var err error
	if turn.after, err = k.take(k.life, turn.before); err == nil {
		changes, err = k.Store.Changes(turn.before, turn.after)
	}
	if err != nil {
		k.giveUp(err)
		return
	}
	turn.doubtful = k.pauses.touched(k.app.Root, changes)
	k.session.SetAfter(string(turn.after), turn.doubtful)
	k.run = append(k.run, turn)
}

// take makes a snapshot of the workspace, to be compared with base if there is one.
func (k *Keeper) take(ctx context.Context, base checkpoint.Snapshot) (checkpoint.Snapshot, error) {
	top, err := k.app.Root.Open(".")
	if err != nil {
		return "", err
	}
	defer top.Close()
	if base == "" {
		return k.Store.Take(ctx, top)
	}
	return k.Store.Follow(ctx, top, base)
}

// changes gives the net effect of spans. One that never ended lasts until the next began.
func (k *Keeper) changes(spans []span, now checkpoint.Snapshot) ([]checkpoint.Change, error) {
	steps := make([][]checkpoint.Change, len(spans))
	for i, s := range spans {
		if s.after == "" {
			if s.after = now; i+1 < len(spans) {
				s.after = spans[i+1].before
			}
		}
		var err error
		if steps[i], err = k.Store.Changes(s.before, s.after); err != nil {
			return nil, err
		}
		doubtful := slices.Sorted(slices.Values(s.doubtful))
		for j, c := range steps[i] {
			_, steps[i][j].Mixed = slices.BinarySearch(doubtful, c.Path)
		}
	}
	return slices.DeleteFunc(checkpoint.Compose(steps...), k.isOwnOutput), nil
}

// isOwnOutput holds for a file that nullray's stdout or stderr is redirected to.
func (k *Keeper) isOwnOutput(c checkpoint.Change) bool {
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		output, err := stream.Stat()
		if err != nil || !output.Mode().IsRegular() {
			return false
		}
		changed, _ := k.app.Root.Lstat(c.Path)
		return os.SameFile(output, changed)
	})
}

func (k *Keeper) close() error {
	k.finishTurn()
	k.end()
	if k.warmed != nil {
		<-k.warmed
	}
	return errors.Join(k.writePatch(), k.Store.Close())
}
