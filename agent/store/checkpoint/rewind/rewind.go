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
	"nullray/agent/store/checkpoint"
	"nullray/agent/store/session"
	"nullray/sandbox/safetext"
)

var errNoTurn = errors.New("there is no earlier message to go back to")

// Commands are /rewind, /undo and /diff.
func (c *Checkpoints) Commands() []app.Command {
	return []app.Command{
		{Name: "rewind", Usage: "[N | undo]", Help: "take files and conversation back to before message N, or undo the last rewind",
			Complete: app.Choices("undo"), Run: c.rewind},
		{Name: "undo", Help: "take files and conversation back to before your last message", Run: c.undo},
		{Name: "diff", Usage: "[PATH]", Help: "show what this run has changed", Run: c.diff},
	}
}

func (c *Checkpoints) undo(ctx context.Context, args string) error {
	standing := session.Standing(c.session.Turns())
	switch {
	case args != "":
		return errors.New("/undo takes no argument; to go further back, use /rewind")
	case len(standing) == 0:
		return errNoTurn
	}
	return c.goBack(ctx, standing[len(standing)-1])
}

func (c *Checkpoints) rewind(ctx context.Context, args string) error {
	turns := c.session.Turns()
	standing := session.Standing(turns)
	if strings.EqualFold(args, "undo") {
		for place, turn := range slices.Backward(turns) {
			if turn.Rewinds > 0 {
				return c.goBack(ctx, place)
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
		c.app.UI.Print(out.String() + "/rewind N goes back to before message N")
		return nil
	}
	number, err := strconv.Atoi(args)
	if err != nil || number < 1 || number > len(standing) {
		return fmt.Errorf("give a number from 1 to %d, or undo; /rewind alone lists the messages", len(standing))
	}
	return c.goBack(ctx, standing[number-1])
}

func label(turn session.Turn) string {
	if turn.Rewinds > 0 {
		return "the last rewind"
	}
	return `"` + safetext.Line(cmp.Or(turn.Prompt, "(continued)")) + `"`
}

// goBack undoes the turns from place on, once the user has seen what that changes.
func (c *Checkpoints) goBack(ctx context.Context, place int) error {
	c.finishTurn()
	turns := c.session.Turns()[place:]
	earlier, err := c.session.Before(place)
	if err != nil {
		return err
	}
	u, fault := c.plan(ctx, turns)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	q := question(fmt.Sprintf("Go back to before %s?", label(turns[0])), u)
	if fault != nil {
		q.Detail = "the files cannot be restored: " + fault.Error()
		q.Choices[0].Label = "take back the conversation alone"
	} else if uncovered := uncoveredAmong(turns); len(uncovered) > 0 {
		q.Detail += "\n" + strings.TrimSpace(section("these have no checkpoint, so what they changed stays:", uncovered))
	}
	answer, err := c.app.UI.Ask(ctx, q)
	if err != nil || answer.Name == answerNo {
		return err
	}
	began := time.Now()
	done, err := c.restoreFiles(ctx, u, reachOf(answer), began)
	if err != nil {
		return err
	}
	c.session.BeginRewind(place, began)
	c.app.History.Replace(earlier)
	c.noteUndo(done.Turn)
	c.app.UI.Print(fmt.Sprintf("back to before %s; /rewind undo reverses this", label(turns[0])))
	return nil
}

func uncoveredAmong(turns []session.Turn) (labels []string) {
	for _, turn := range turns {
		if turn.Uncovered {
			labels = append(labels, label(turn))
		}
	}
	return labels
}

func (c *Checkpoints) plan(ctx context.Context, turns []session.Turn) (undoing, error) {
	if c.off != nil {
		return undoing{}, c.off
	}
	var checkpointed []checkpoint.Turn
	for _, turn := range turns {
		if turn.Before != "" {
			checkpointed = append(checkpointed, c.recordOf(turn))
		}
	}
	if len(checkpointed) == 0 && len(uncoveredAmong(turns)) > 0 {
		return undoing{}, cmp.Or(c.gap, errors.New("there is no checkpoint, as after an import or a run that took none"))
	}
	if len(checkpointed) == 0 {
		return undoing{}, nil
	}
	u, err := c.planUndo(ctx, c.store.WithUndos(checkpointed))
	if err != nil {
		return undoing{}, err
	}
	return u, nil
}

// recordOf prefers the store's record, which has the user's saves. The transcript only names them.
func (c *Checkpoints) recordOf(turn session.Turn) checkpoint.Turn {
	before := checkpoint.Snapshot(turn.Before)
	if stored, err := c.store.Turn(turn.Began.UnixMilli()); err == nil && stored.Before == before {
		return stored
	}
	return checkpoint.Turn{Began: turn.Began.UnixMilli(), Before: before, After: checkpoint.Snapshot(turn.After), Saved: []checkpoint.Saved{{Paths: turn.Doubtful}}}
}

func (c *Checkpoints) restoreFiles(ctx context.Context, shown undoing, chosen reach, began time.Time) (restored, error) {
	if len(shown.turns) == 0 {
		return restored{}, nil
	}
	u, err := c.replan(ctx, shown)
	if err != nil {
		return restored{}, err
	}
	steps := u.Steps(chosen.conflicts, chosen.history)
	if slices.ContainsFunc(steps, func(step checkpoint.Step) bool { return step.Path == step.GitFolder() }) {
		// A standing cell would take a repository that comes back for a command's, and disarm it.
		c.app.RenewCells()
	}
	u.lingers = slices.ContainsFunc(u.turns, func(turn checkpoint.Turn) bool { return turn.Lingers }) && c.hasTasks(ctx)
	if u.lingers {
		c.app.Notice("a command still runs in the background, and may go on changing files")
	}
	done, err := c.restore(ctx, u, steps, began)
	if err != nil {
		u = undoing{}
	}
	if text := aftermath(u, chosen, done.aside) + done.warning(); text != "" {
		c.app.UI.Print(strings.TrimSpace(text))
	}
	return done, err
}

// noteUndo gives the rewind that the session has just begun its checkpoints, if it changed files.
func (c *Checkpoints) noteUndo(turn checkpoint.Turn) {
	if turn.Before != "" {
		c.session.SetBefore(string(turn.Before))
	}
	if turn.After != "" {
		c.session.SetAfter(string(turn.After), nil)
		c.run = append(c.run, turn)
	}
}
