package rewind

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"nullray/agent/app"
	"nullray/agent/store/checkpoint"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

// Command is "nullray undo": it takes back the files of the workspace's last turn,
// whichever run made it. Transcripts stay as they are.
type Command struct {
	Yes  bool // ask nothing
	All  bool // also in files that the user has changed since
	Git  bool // also in repositories' branches, stash and index
	Redo bool // reverse the last undo instead

	Root          *os.Root
	RepositoryTop string
	Settings      *setting.Settings
	Sandbox       sandbox.Plan
	Answers       io.Reader // nil if there is nobody to ask
	Out           io.Writer
}

// Run shows what it would do, and does it on the user's yes.
func (c Command) Run(ctx context.Context) (err error) {
	w, err := openWorkspace(c.Root, c.RepositoryTop, func() *setting.Settings { return c.Settings }, c.Sandbox)
	if err != nil {
		return fmt.Errorf("there are no checkpoints: %w", err)
	}
	defer func() { err = errors.Join(err, w.close()) }()
	turn, found, err := w.store.LastTurn(c.Redo)
	switch {
	case err != nil:
		return err
	case !found && c.Redo:
		return fmt.Errorf("there is no undo to reverse in %s", c.Root.Name())
	case !found:
		return fmt.Errorf("there is no turn to undo in %s; if nullray ran in another folder, name it with --workspace", c.Root.Name())
	}
	u, err := w.planUndo(ctx, []checkpoint.Turn{turn})
	if err != nil {
		return fmt.Errorf("%s cannot be undone: %w", nameOf(turn), err)
	}
	chosen, confirmed, err := c.confirm(question("Go back to before "+nameOf(turn)+"?", u))
	if err != nil || !confirmed {
		return err
	}
	if !c.Yes {
		u, err = w.replan(ctx, u)
		if err != nil {
			return err
		}
	}
	return c.goBack(ctx, w, u, chosen)
}

func (c Command) goBack(ctx context.Context, w *workspace, u undoing, chosen reach) error {
	done, err := w.restore(ctx, u, u.Steps(chosen.conflicts, chosen.history), time.Now())
	if err != nil {
		fmt.Fprint(c.Out, aftermath(undoing{}, chosen, done.aside))
		return err
	}
	fmt.Fprint(c.Out, aftermath(u, chosen, done.aside)+done.warning())
	command, reverse := "nullray undo", "nullray undo --redo"
	if c.Redo {
		command, reverse = reverse, command
	}
	name, flags := nameOf(u.turns[0]), ""
	if len(u.Conflicts) > 0 && !chosen.conflicts || chosen.keepsSharedHistoryOf(u) {
		flags += " --all"
	}
	if chosen.keepsHistoryOf(u) {
		flags += " --git"
	}
	switch {
	case flags == "":
		_, err = fmt.Fprintf(c.Out, "back to before %s; %s reverses this\n", name, reverse)
	case c.Redo: // a further undo is one of the turn, and not of this redo
		_, err = fmt.Fprintf(c.Out, "otherwise back to before %s\n", name)
	default:
		_, err = fmt.Fprintf(c.Out, "otherwise back to before %s; %s reverses this, and then %s%s takes back all of it\n", name, reverse, command, flags)
	}
	return err
}

func (c Command) confirm(q app.Question) (chosen reach, confirmed bool, err error) {
	fmt.Fprintf(c.Out, "%s\n%s\n", q.Title, q.Detail)
	chosen = reach{conflicts: c.All, history: c.Git}
	switch {
	case c.Yes:
		return chosen, true, nil
	case c.Answers == nil:
		return chosen, false, errors.New("nothing was changed, since there is no terminal to ask on; add --yes")
	}
	for lines := bufio.NewScanner(c.Answers); ; {
		for _, choice := range q.Choices {
			fmt.Fprintf(c.Out, "[%s] %s\n", choice.Names[0], choice.Label)
		}
		fmt.Fprint(c.Out, "> ")
		if !lines.Scan() {
			return chosen, false, lines.Err()
		}
		if answer, understood := q.Match(lines.Text()); understood {
			more := reachOf(answer)
			return reach{chosen.conflicts || more.conflicts, chosen.history || more.history}, answer.Name != answerNo, nil
		}
	}
}

func nameOf(turn checkpoint.Turn) string {
	when := time.UnixMilli(turn.Began).Format(time.DateTime)
	switch {
	case len(turn.Undoes) > 0:
		return "the undo of " + when
	case turn.Prompt != "":
		return fmt.Sprintf(`"%s" of %s`, safetext.Line(turn.Prompt), when)
	}
	return "the turn of " + when
}
