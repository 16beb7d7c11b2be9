package rewind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	plan, _, fault := k.plan(ctx, turns)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	question := ask(turns[0], plan, fault)
	answer, err := k.app.UI.Ask(ctx, question)
	if err != nil || answer.Name == "n" {
		return err
	}
	var now checkpoint.Snapshot
	if fault == nil {
		// The user may have saved a file while the question stood.
		shown := plan
		if plan, now, err = k.plan(ctx, turns); err != nil {
			return err
		}
		if !samePaths(shown.Clean, plan.Clean) || !samePaths(shown.Conflicts, plan.Conflicts) {
			return errors.New("files changed while you were asked, so nothing was done; try again")
		}
	}
	changes := plan.Clean
	if answer.Name == "all" {
		changes = append(changes, plan.Conflicts...)
	}
	k.session.BeginRewind(place)
	err = k.restore(now, changes)
	k.app.History.Replace(earlier)
	if err == nil {
		k.app.UI.Print(fmt.Sprintf("back to before %s; /rewind undo reverses this", label(turns[0])))
	}
	return err
}

func samePaths(a, b []checkpoint.Change) bool {
	return slices.EqualFunc(a, b, func(x, y checkpoint.Change) bool { return x.Path == y.Path })
}

// plan works out how to undo what turns did to the files, and what they are now.
func (k *Keeper) plan(ctx context.Context, turns []session.Turn) (plan checkpoint.Plan, now checkpoint.Snapshot, err error) {
	var spans []span
	for _, turn := range turns {
		if turn.Before != "" {
			spans = append(spans, span{checkpoint.Snapshot(turn.Before), checkpoint.Snapshot(turn.After), turn.Doubtful})
		}
	}
	if k.off != nil || len(spans) == 0 {
		return plan, "", k.off
	}
	last := spans[len(spans)-1]
	if now, err = k.take(ctx, cmp.Or(last.after, last.before)); err != nil {
		return plan, "", err
	}
	changes, err := k.changes(spans, now)
	if err != nil {
		return plan, "", err
	}
	changes = slices.DeleteFunc(changes, checkpoint.Change.Routine)
	if plan, err = k.Store.Plan(checkpoint.Reverse(changes), now); err != nil {
		return plan, "", err
	}
	if slices.ContainsFunc(spans, func(s span) bool { return s.after == "" }) {
		// nullray was killed in a turn, so nothing tells its changes from the user's.
		plan.Clean, plan.Conflicts = nil, append(plan.Conflicts, plan.Clean...)
	}
	top, err := k.app.Root.Open(".")
	if err != nil {
		return plan, "", err
	}
	defer top.Close()
	plan.SpareMovedIn(top, turns[0].Began.Add(-clockLag))
	return plan, now, nil
}

func ask(to session.Turn, plan checkpoint.Plan, fault error) app.Question {
	yes := app.Choice{Names: []string{"y", "yes"}, Label: "go back"}
	no := app.Choice{Names: []string{"n", "no"}, Label: "stay"}
	question := app.Question{Title: fmt.Sprintf("Go back to before %s?", label(to)), Choices: []app.Choice{yes, no}}
	question.Detail = strings.TrimSpace(describe("files:", plan.Clean) +
		describe("files that you may have changed since, or that have no other copy:", plan.Conflicts) + describe("left as they are:", plan.Skipped))
	switch {
	case fault != nil:
		question.Detail = "the files cannot be restored: " + fault.Error()
		question.Choices[0].Label = "take back the conversation alone"
	case len(plan.Conflicts) > 0:
		yes.Label = "go back, but keep those files"
		question.Choices = []app.Choice{yes, {Names: []string{"all"}, Label: "go back in those too"}, no}
	case question.Detail == "":
		question.Detail = "no file changes"
	}
	return question
}

// restore makes the changes as a turn of their own, which starts from now.
func (k *Keeper) restore(now checkpoint.Snapshot, changes []checkpoint.Change) error {
	if len(changes) == 0 {
		return nil
	}
	top, err := k.app.Root.Open(".")
	if err != nil {
		return err
	}
	defer top.Close()
	k.mu.Lock()
	k.before = now
	k.mu.Unlock()
	k.session.SetBefore(string(now))
	k.pauses.interrupt()
	defer k.finishTurn()
	if faults := checkpoint.Apply(top, changes); len(faults) > 0 {
		return fmt.Errorf("%d of %d paths were not restored:\n%w", len(faults), len(changes), errors.Join(faults[:min(len(faults), shownPaths)]...))
	}
	return nil
}
