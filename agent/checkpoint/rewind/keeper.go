package rewind

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	*workspace       // nil if off is set
	off        error // why no checkpoints are taken

	app     *app.App
	session *session.Live
	patch   *os.File // for --patch-out
	warm    sync.Once
	warmed  chan struct{} // nil before the warm-up, and closed after it
	life    context.Context
	end     context.CancelFunc

	mu      sync.Mutex
	open    *openTurn         // once the turn under way has its checkpoint
	failure error             // why it has none
	gap     error             // why some turn of this run lacks one
	run     []checkpoint.Turn // this process's turns, in whichever session
	calls   int               // that are under way
	warned  string            // what was last said to be uncovered
}

// Install adds checkpoints to an App that has a session.
func Install(a *app.App) error {
	live := app.Find[*session.Live](a)
	if a.Parent != nil || live == nil {
		return nil
	}
	k := &Keeper{app: a, session: live, patch: a.Files[profiles.PatchOut.Key()]}
	k.life, k.end = context.WithCancel(context.Background())
	k.workspace, k.off = openWorkspace(a.Root, a.Settings(), a.Sandbox)
	if k.patch != nil && k.off != nil {
		return fmt.Errorf("--patch-out needs checkpoints, but %w", k.off)
	}
	app.Provide(a, k)
	a.Checkpoints = k
	a.Observers = append(a.Observers, k.observe)
	a.AroundTurn = append(a.AroundTurn, k.aroundTurn)
	a.Commands = append(a.Commands, k.commands()...)
	a.OnClose = append(a.OnClose, k.close)
	return nil
}

func (k *Keeper) aroundTurn(next app.TurnFunc) app.TurnFunc {
	return func(ctx context.Context, prompt string) agent.Outcome {
		// Orchestrate and peak only read themselves, but their subagents' work lands here.
		if k.off == nil && !profiles.IsReadOnlyMode(k.app.Mode().Name) && k.app.Gate() > agent.GateRead {
			k.warm.Do(k.warmUp)
		}
		defer k.finishTurn()
		return next(ctx, prompt)
	}
}

// warmUp copies the tree while the model thinks, which leaves the first real
// checkpoint only a walk to do.
func (k *Keeper) warmUp() {
	k.warmed = make(chan struct{})
	go func() {
		defer close(k.warmed)
		_, _ = k.take(k.life, "") // the real one reports a failure
	}()
}

// takeAfterWarmUp lets an interrupt end the wait, which is long in a large project's first run.
func (k *Keeper) takeAfterWarmUp(ctx context.Context) (checkpoint.Snapshot, error) {
	slow := time.AfterFunc(3*time.Second, func() {
		k.app.Notice("copying the workspace for /undo; later checkpoints copy only what has changed")
	})
	defer slow.Stop()
	if k.warmed != nil {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-k.warmed:
		}
	}
	return k.take(ctx, "")
}

// Prepare makes sure that the turn under way has its first checkpoint.
func (k *Keeper) Prepare(ctx context.Context) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open == nil && k.beginTurn(ctx) {
		k.open.rest()
	}
}

// Mark must be called right before a turn changes files.
func (k *Keeper) Mark(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.open != nil {
		k.endRest(ctx)
	} else {
		k.beginTurn(ctx)
	}
	if k.patch != nil && k.failure != nil {
		return fmt.Errorf("not run: --patch-out needs a checkpoint first: %w", k.failure)
	}
	return ctx.Err()
}

// beginTurn tries once in a turn. It needs k.mu.
func (k *Keeper) beginTurn(ctx context.Context) (begun bool) {
	if k.off != nil || k.failure != nil {
		return false
	}
	began, prompt := k.session.Latest()
	turn := checkpoint.Turn{Began: began.UnixMilli(), Prompt: prompt}
	var file *checkpoint.TurnFile
	var err error
	if turn.Before, err = k.takeAfterWarmUp(ctx); err == nil {
		file, err = k.store.BeginTurn(turn)
	}
	switch {
	case err == nil:
		k.open = &openTurn{Turn: turn, file: file, latest: turn.Before, hold: k.store.NewHold(), root: k.root}
		k.session.SetBefore(string(turn.Before))
		k.holdUncovered()
	case ctx.Err() == nil:
		k.failure, k.gap = err, err
		k.app.Notice("this turn has no checkpoint, so its changes cannot be undone: %v", err)
	}
	return err == nil
}

// holdUncovered names what the last snapshot lacks, unless the user has been told.
func (k *Keeper) holdUncovered() {
	top, err := k.root.Open(".")
	if err != nil {
		return
	}
	defer top.Close()
	warning := describeUncovered(k.open.hold.Add(top))
	if warning != k.warned && warning != "" {
		k.app.Notice("%s", warning)
	}
	k.warned = warning
}

// finishTurn runs after an interrupt too, which is when /undo is most wanted.
func (k *Keeper) finishTurn() {
	k.mu.Lock()
	defer k.mu.Unlock()
	turn := k.open
	k.open, k.failure = nil, nil
	if turn == nil {
		return
	}
	changes, err := k.endTurn(turn)
	if err != nil {
		k.gap = err
		k.app.Notice("the end of this turn has no checkpoint, so /undo cannot tell its changes from yours: %v", err)
	}
	saved, err := turn.hold.Release(changes)
	for _, note := range removalNotes(changes, saved, err) {
		k.app.Notice("%s", note)
	}
}

func (k *Keeper) endTurn(turn *openTurn) (changes []checkpoint.Change, err error) {
	defer turn.file.Close()
	if turn.After, err = k.take(k.life, turn.latest); err != nil {
		return nil, err
	}
	if !turn.restSince.IsZero() {
		if err := turn.noteSaves(k.store, turn.After, turn.restSince); err != nil {
			return nil, err
		}
	}
	k.session.SetAfter(string(turn.After), turn.savedPaths())
	k.run = append(k.run, turn.Turn)
	if changes, err = k.store.Changes(turn.Before, turn.After); err != nil {
		return nil, err
	}
	if len(turn.Saved) == 0 && !k.changesFiles(changes) {
		turn.file.Discard() // nullray undo wants the last turn that did something
		return changes, nil
	}
	return changes, turn.file.Update(turn.Turn)
}

func (k *Keeper) changesFiles(changes []checkpoint.Change) bool {
	isOwn := k.ownDoing()
	for _, c := range changes {
		if c.Matters() && !isOwn(c) {
			return true
		}
	}
	return false
}

func (k *Keeper) close() error {
	k.finishTurn()
	k.end()
	if k.warmed != nil {
		<-k.warmed
	}
	if k.workspace == nil {
		return nil
	}
	return errors.Join(k.writePatch(), k.store.Close())
}
