package rewind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/git"
	"nullray/agent/store/checkpoint"
	"nullray/agent/store/session"
	"nullray/profiles/setting"
	"nullray/sandbox/denied"
)

// Checkpoints are those of the conversation with the user.
type Checkpoints struct {
	*workspace       // nil if off is set
	off        error // why no checkpoints are taken

	app      *app.App
	session  *session.Live
	hasTasks func(context.Context) bool // whether a command runs on in the background
	patch    *app.Output                // for --patch-out
	warm     sync.Once
	warmed   chan struct{} // closed after the warm-up
	life     context.Context
	end      context.CancelFunc
	isWaived atomic.Bool // the user has said that this turn may go on without one

	mu      sync.Mutex
	inTurn  bool              // between turns, a command such as that of /verify now is the user's own
	open    *openTurn         // once the turn under way has its checkpoint
	failure error             // why it has none
	gap     error             // why some turn of this run lacks one
	run     []checkpoint.Turn // this process's turns, in whichever session
	calls   int               // that are under way
	warned  string            // what was last said to be uncovered
}

// New writes nothing yet.
func New(a *app.App, live *session.Live, hasTasks func(context.Context) bool) (*Checkpoints, error) {
	c := &Checkpoints{app: a, session: live, hasTasks: hasTasks, warmed: make(chan struct{}), patch: a.Outputs[setting.PatchOut.Key()]}
	c.life, c.end = context.WithCancel(context.Background())
	c.workspace, c.off = openWorkspace(a.Root, a.RepositoryTop, a.Settings, a.Sandbox)
	if c.off == nil {
		c.store.Denied = func() (denied.Rules, bool) { return a.Denied(), guardsFiles(a.Sandbox) }
		c.store.Converted = func(ctx context.Context) ([]string, error) { return git.Converted(ctx, a.Cell()) }
	}
	if c.patch != nil && c.off != nil {
		return nil, fmt.Errorf("--patch-out needs checkpoints, but %w", c.off)
	}
	return c, nil
}

// AroundTurn takes the checkpoint at the end of the turn.
func (c *Checkpoints) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	c.mu.Lock()
	c.inTurn = true
	c.mu.Unlock()
	defer c.finishTurn()
	return next(ctx, prompt)
}

// Warm copies a new project's tree while the model thinks, which leaves the first real checkpoint
// only a walk to do. Begun any sooner, it would delay the first request in a large project.
func (c *Checkpoints) Warm() {
	// Orchestrate and peak only read themselves, but their subagents' work lands here.
	if c.off != nil || setting.IsReadOnlyMode(c.app.Mode().Name) || c.app.Gate() <= agent.GateRead {
		return
	}
	c.warm.Do(func() {
		go func() {
			defer close(c.warmed)
			if c.store.IsNew() {
				_, _ = c.store.Take(c.life, c.top) // the real one reports a failure
			}
		}()
	})
}

// warmUpEnded calls off a warm-up that has not begun.
func (c *Checkpoints) warmUpEnded() <-chan struct{} {
	c.warm.Do(func() { close(c.warmed) })
	return c.warmed
}

// takeAfterWarmUp lets an interrupt end the wait, which is long in a large project's first run.
func (c *Checkpoints) takeAfterWarmUp(ctx context.Context) (checkpoint.Snapshot, error) {
	asked := time.Now()
	slow := time.AfterFunc(3*time.Second, func() {
		c.app.Notice("copying the workspace for /undo; later checkpoints copy only what has changed")
	})
	defer slow.Stop()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-c.warmUpEnded():
	}
	return c.store.TakeSince(ctx, c.top, asked)
}

// Prepare makes sure that the turn under way has its first checkpoint.
func (c *Checkpoints) Prepare(ctx context.Context) {
	before := c.historyForNewTurn(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil && c.beginTurn(ctx, before) {
		c.open.rest()
	}
}

// Mark must be called right before a turn changes files.
func (c *Checkpoints) Mark(ctx context.Context) error {
	failure := c.mark(ctx)
	switch {
	case failure != nil && c.patch != nil:
		return fmt.Errorf("not run: --patch-out needs a checkpoint first: %w", failure)
	case failure == nil || ctx.Err() != nil || c.off != nil || !c.app.Sandbox.Keeps("S18") || c.isWaived.Load():
		return ctx.Err()
	}
	return c.askToGoOn(ctx, failure)
}

// askToGoOn is for a user who counts on undo: nothing at the start told them otherwise.
func (c *Checkpoints) askToGoOn(ctx context.Context, failure error) error {
	answer, err := c.app.Ask(ctx, app.Question{Title: "Change files without a checkpoint?", Detail: failure.Error(), Choices: []app.Choice{
		{Names: []string{"y", "yes"}, Label: "go on; what is destroyed cannot be had back"}, {Names: []string{answerNo, "no"}, Label: "change nothing"},
	}})
	if err == nil && answer.Name != answerNo {
		c.isWaived.Store(true)
		return nil
	}
	why := fmt.Sprintf("it could not be undone, since this turn has no checkpoint: %v; NULLRAY_CHECKPOINT_QUOTA=0 does without", failure)
	c.app.Refused("checkpoint", "a change", why)
	return errors.New("not run: " + why)
}

// mark says why the turn has no checkpoint, if it has none.
func (c *Checkpoints) mark(ctx context.Context) (failure error) {
	before := c.historyForNewTurn(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open != nil {
		c.endRest(ctx)
	} else {
		c.beginTurn(ctx, before)
	}
	return c.failure
}

func (c *Checkpoints) isOpen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open != nil
}

func (c *Checkpoints) historyForNewTurn(ctx context.Context) *history {
	c.mu.Lock()
	begins := c.inTurn && c.open == nil && c.failure == nil
	c.mu.Unlock()
	if !begins {
		return nil
	}
	return c.readHistory(ctx)
}

// beginTurn tries once in a turn. It needs c.mu.
func (c *Checkpoints) beginTurn(ctx context.Context, before *history) (begun bool) {
	if !c.inTurn || c.failure != nil {
		return false
	}
	if c.off != nil {
		c.failure = c.off
		c.session.SetUncovered()
		return false
	}
	began, prompt := c.session.Latest()
	turn := checkpoint.Turn{Began: began.UnixMilli(), Prompt: prompt}
	var file *checkpoint.TurnFile
	var err error
	turn.Before, err = c.takeAfterWarmUp(ctx)
	if err == nil {
		file, err = c.store.BeginTurn(turn)
	}
	switch {
	case err == nil:
		c.open = &openTurn{Turn: turn, file: file, latest: turn.Before, hold: c.store.NewHold(c.top), root: c.root, history: before}
		c.session.SetBefore(string(turn.Before))
		c.holdUncovered()
	case ctx.Err() == nil:
		c.failure, c.gap = err, err
		c.session.SetUncovered()
		c.app.Notice("this turn has no checkpoint: %v", err)
	}
	return err == nil
}

// holdUncovered names what the last snapshot lacks, unless the user has been told.
func (c *Checkpoints) holdUncovered() {
	warning := describeUncovered(c.open.hold.Add())
	if warning != c.warned && warning != "" {
		c.app.Notice("%s", warning)
	}
	c.warned = warning
}

// finishTurn runs after an interrupt too, which is when /undo is most wanted.
func (c *Checkpoints) finishTurn() {
	var after *history
	if c.isOpen() {
		after = c.readHistory(c.life)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	turn := c.open
	c.inTurn, c.open, c.failure = false, nil, nil
	c.isWaived.Store(false)
	if turn == nil {
		return
	}
	turn.Moves = turn.history.movesTo(after)
	changes, err := c.endTurn(turn)
	if err != nil {
		c.gap = err
		c.app.Notice("the end of this turn has no checkpoint, so /undo cannot tell its changes from yours: %v", err)
	}
	if err == nil && !c.app.Headless {
		c.showChanged(turn.Turn)
	}
	if len(turn.Unstored) > 0 {
		c.app.Notice("this turn edited build products or dependencies, which an undo does not take back: %s", enumerate(turn.Unstored))
	}
	saved, err := turn.hold.Release(changes)
	for _, note := range removalNotes(checkpoint.LostProducts(changes, checkpoint.KeepsIdentities(c.top)), saved, err) {
		c.app.Notice("%s", note)
	}
}

func (c *Checkpoints) endTurn(turn *openTurn) (changes []checkpoint.Change, err error) {
	defer turn.file.Close()
	// Asked before the snapshot, which a task may outlast only briefly. Those of a print run end with its turn.
	turn.Lingers = !setting.Print.In(c.app.Settings()) && c.hasTasks(c.life)
	turn.After, err = c.store.Follow(c.life, c.top, turn.latest)
	if err != nil {
		return nil, err
	}
	if !turn.restSince.IsZero() {
		if err := turn.noteSaves(c.store, turn.After, turn.restSince); err != nil {
			return nil, err
		}
	}
	turn.Unstored = c.store.LeftOut(turn.After, turn.edited)
	c.session.SetAfter(string(turn.After), turn.savedPaths())
	c.run = append(c.run, turn.Turn)
	changes, err = c.store.Changes(turn.Before, turn.After)
	if err != nil {
		return nil, err
	}
	if len(turn.Saved)+len(turn.Moves)+len(turn.Unstored) == 0 && !turn.Lingers && !c.changesFiles(changes) {
		turn.file.Discard() // nullray undo wants the last turn that did something
		return changes, nil
	}
	return changes, turn.file.Update(turn.Turn)
}

func (c *Checkpoints) changesFiles(changes []checkpoint.Change) bool {
	isOwn := c.ownDoing()
	return slices.ContainsFunc(changes, func(change checkpoint.Change) bool { return change.Matters() && !isOwn(change) })
}

// Close ends the last turn, and writes the patch of --patch-out.
func (c *Checkpoints) Close() error {
	c.finishTurn()
	c.end()
	<-c.warmUpEnded()
	if c.workspace == nil {
		return nil
	}
	return errors.Join(c.writePatch(), c.close())
}
