package rewind

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"nullray/agent"
	"nullray/agent/store/checkpoint"
)

// openTurn is the turn under way. It rests while no tool can change a file: the model
// thinks, or the user is asked. What is written then is taken for the user's work.
type openTurn struct {
	checkpoint.Turn
	root   *os.Root
	file   *checkpoint.TurnFile
	hold   *checkpoint.Hold
	latest checkpoint.Snapshot

	history *history // as the turn found it
	edited  []string // by file tools

	restSince time.Time // zero while a tool may be at work
	standing  []string  // the saved paths that were there when the rest began
}

func (t *openTurn) rest() {
	t.restSince = t.file.Now()
	t.standing = slices.DeleteFunc(t.savedPaths(), t.isGone)
}

func (t *openTurn) isGone(path string) bool {
	_, err := t.root.Lstat(path)
	return err != nil
}

func (t *openTurn) savedPaths() (paths []string) {
	for _, saved := range t.Saved {
		paths = append(paths, saved.Paths...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// forgetRemoved drops what the user has saved and then removed, such as an editor's swap file.
func (t *openTurn) forgetRemoved() {
	for _, path := range t.standing {
		if !t.isGone(path) {
			continue
		}
		for i := range t.Saved {
			t.Saved[i].Paths = slices.DeleteFunc(t.Saved[i].Paths, func(saved string) bool { return saved == path })
		}
	}
	t.standing = nil
}

// noteSaves records the files in which now differs from the latest snapshot, and that were written after since.
func (t *openTurn) noteSaves(store *checkpoint.Store, now checkpoint.Snapshot, since time.Time) error {
	t.forgetRemoved()
	changes, err := store.Changes(t.latest, now)
	if err != nil {
		return err
	}
	saved := checkpoint.Saved{Snapshot: now}
	for _, c := range changes {
		info, err := t.root.Lstat(c.Path)
		if err == nil && !info.IsDir() && info.Sys().(*syscall.Stat_t).Ctim.Nano() > since.UnixNano() {
			saved.Paths = append(saved.Paths, c.Path)
		}
	}
	if len(saved.Paths) > 0 {
		t.Saved = append(t.Saved, saved)
	}
	t.latest = now
	return t.file.Update(t.Turn)
}

// Observe notes when the tools come to rest.
func (c *Checkpoints) Observe(event agent.Event) {
	change := 0
	var edited []string
	switch event := event.(type) {
	case agent.CallStarted:
		change = 1
	case agent.CallEnded:
		change, edited = -1, c.editedBy(event)
	case agent.Requesting: // a merge is no call
	default:
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls += change
	if c.open != nil {
		c.open.edited = append(c.open.edited, edited...)
	}
	if c.calls == 0 && c.open != nil && c.open.restSince.IsZero() {
		c.open.rest()
	}
}

func (c *Checkpoints) editedBy(ended agent.CallEnded) (paths []string) {
	if ended.Result.Failed || ended.Result.Diff == "" {
		return nil
	}
	action, _ := ended.Call.Action()
	for _, path := range action.Paths {
		paths = append(paths, strings.TrimPrefix(filepath.Clean(path), c.app.Workspace+"/"))
	}
	return paths
}

// endRest needs c.mu.
func (c *Checkpoints) endRest(ctx context.Context) {
	if since := c.open.restSince; !since.IsZero() {
		c.keepSaves(ctx, since)
	}
	if ctx.Err() == nil {
		c.open.restSince = time.Time{}
	}
}

// Held is told that every command has been stopped since a time, and still is.
func (c *Checkpoints) Held(since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open != nil && c.open.restSince.IsZero() {
		c.keepSaves(c.life, since)
	}
}

// keepSaves stores what has been written since a time, before a tool can overwrite it.
func (c *Checkpoints) keepSaves(ctx context.Context, since time.Time) {
	if !c.store.WrittenSince(ctx, c.top, since) {
		c.open.forgetRemoved()
		return
	}
	now, err := c.store.Follow(ctx, c.top, c.open.latest)
	if err == nil {
		c.holdUncovered()
		err = c.open.noteSaves(c.store, now, since)
	}
	if err != nil && ctx.Err() == nil {
		c.app.Notice("what you have just saved has no checkpoint, so /undo may take it for the model's work: %v", err)
	}
}
