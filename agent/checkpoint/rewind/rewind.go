package rewind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"nullray/agent/app"
	"nullray/agent/checkpoint"
	"nullray/agent/session"
	"nullray/sandbox/safetext"
)

var errNoTurn = errors.New("there is no earlier message to go back to")

func (k *Keeper) commands() []app.Command {
	return []app.Command{
		{Name: "rewind", Usage: "[N | undo]", Help: "take files and conversation back to before message N, or undo the last rewind",
			Complete: func() []string { return []string{"undo"} }, Run: k.rewind},
		{Name: "undo", Help: "take files and conversation back to before your last message", Run: k.undo},
		{Name: "diff", Usage: "[PATH]", Help: "show what this run has changed", Run: k.diff},
	}
}

func (k *Keeper) undo(ctx context.Context, args string) error {
	standing := session.Standing(k.session.Turns())
	switch {
	case args != "":
		return errors.New("/undo takes no argument; to go further back, use /rewind")
	case len(standing) == 0:
		return errNoTurn
	}
	return k.goBack(ctx, standing[len(standing)-1])
}

func (k *Keeper) rewind(ctx context.Context, args string) error {
	turns := k.session.Turns()
	standing := session.Standing(turns)
	if strings.EqualFold(args, "undo") {
		for place, turn := range slices.Backward(turns) {
			if turn.Rewinds > 0 {
				return k.goBack(ctx, place)
			}
		}
		return errors.New("this session has no rewind to undo")
	}
	if len(standing) == 0 {
		return errNoTurn
	}
	if args == "" {
		var out strings.Builder
		for i, place := range standing {
			fmt.Fprintf(&out, "%3d  %s  %s\n", i+1, turns[place].Began.Format("15:04"), label(turns[place]))
		}
		k.app.UI.Print(out.String() + "/rewind N goes back to before message N")
		return nil
	}
	number, err := strconv.Atoi(args)
	if err != nil || number < 1 || number > len(standing) {
		return fmt.Errorf("give a number from 1 to %d, or undo; /rewind alone lists the messages", len(standing))
	}
	return k.goBack(ctx, standing[number-1])
}

func label(turn session.Turn) string {
	if turn.Rewinds > 0 {
		return "the last rewind"
	}
	return `"` + safetext.Line(cmp.Or(turn.Prompt, "(continued)")) + `"`
}

// goBack undoes the turns from place on, once the user has seen what that changes.
func (k *Keeper) goBack(ctx context.Context, place int) error {
	k.finishTurn()
	turns := k.session.Turns()[place:]
	earlier, err := k.session.Before(place)
	if err != nil {
		return err
	}
	u, fault := k.plan(ctx, turns)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	q := question(fmt.Sprintf("Go back to before %s?", label(turns[0])), u)
	if fault != nil {
		q.Detail = "the files cannot be restored: " + fault.Error()
		q.Choices[0].Label = "take back the conversation alone"
	}
	answer, err := k.app.UI.Ask(ctx, q)
	if err != nil || answer.Name == answerNo {
		return err
	}
	began := time.Now()
	if u, err = k.restoreFiles(ctx, u, reachOf(answer)); err != nil {
		return err
	}
	k.session.BeginRewind(place, began)
	k.app.History.Replace(earlier)
	if err := k.noteUndo(ctx, u, began); err != nil {
		return fmt.Errorf("the files are back, but this rewind cannot be reversed: %w", err)
	}
	k.app.UI.Print(fmt.Sprintf("back to before %s; /rewind undo reverses this", label(turns[0])))
	return nil
}

func (k *Keeper) plan(ctx context.Context, turns []session.Turn) (undoing, error) {
	if k.off != nil {
		return undoing{}, k.off
	}
	var checkpointed []checkpoint.Turn
	for _, turn := range turns {
		if turn.Before != "" {
			checkpointed = append(checkpointed, k.recordOf(turn))
		}
	}
	if len(checkpointed) == 0 {
		return undoing{}, k.gap
	}
	u, err := k.planUndo(ctx, checkpointed)
	if err != nil {
		return undoing{}, err
	}
	return u, nil
}

// recordOf prefers the store's record, which has the user's saves. The transcript only names them.
func (k *Keeper) recordOf(turn session.Turn) checkpoint.Turn {
	before := checkpoint.Snapshot(turn.Before)
	if stored, err := k.store.Turn(turn.Began.UnixMilli()); err == nil && stored.Before == before {
		return stored
	}
	return checkpoint.Turn{Began: turn.Began.UnixMilli(), Before: before, After: checkpoint.Snapshot(turn.After), Saved: []checkpoint.Saved{{Paths: turn.Doubtful}}}
}

// restoreFiles gives the undo as it was made.
func (k *Keeper) restoreFiles(ctx context.Context, shown undoing, chosen reach) (undoing, error) {
	if len(shown.turns) == 0 {
		return shown, nil
	}
	u, err := k.replan(ctx, shown)
	if err != nil {
		return u, err
	}
	steps := u.Steps(chosen.conflicts, chosen.history)
	if slices.ContainsFunc(steps, func(step checkpoint.Step) bool { return step.Path == step.GitFolder() }) {
		// A standing cell would take a repository that comes back for a command's, and disarm it.
		k.app.RenewCells()
	}
	aside, err := k.restore(u, steps)
	if err != nil {
		u = undoing{}
	}
	if text := aftermath(u, chosen, aside); text != "" {
		k.app.UI.Print(strings.TrimSpace(text))
	}
	return u, err
}

// noteUndo gives the rewind that the session has just begun its checkpoints.
func (k *Keeper) noteUndo(ctx context.Context, u undoing, began time.Time) error {
	if len(u.turns) == 0 {
		return nil
	}
	turn, err := k.recordUndo(ctx, u, began)
	k.session.SetBefore(string(turn.Before))
	if turn.After != "" {
		k.session.SetAfter(string(turn.After), nil)
		k.run = append(k.run, turn)
	}
	return err
}
