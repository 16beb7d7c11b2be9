package rewind

import (
	"fmt"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/store/checkpoint"
	"nullray/sandbox/safetext"
)

const (
	shownPaths = 30 // in a list
	namedPaths = 5  // in a line
)

// section puts lines under a heading, or gives nothing if there are none.
func section(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	if len(lines) > shownPaths {
		lines = append(lines[:shownPaths], fmt.Sprintf("and %d more", len(lines)-shownPaths))
	}
	var text strings.Builder
	text.WriteString(heading + "\n")
	for _, line := range lines {
		text.WriteString("  " + safetext.Line(line) + "\n")
	}
	return text.String()
}

func enumerate(names []string) string { return safetext.Line(phrase.List(names, namedPaths)) }

// stepLines gives one line for all that a .git folder holds.
func stepLines(steps []checkpoint.Step) (lines []string) {
	movedAway := map[string]bool{}
	for _, step := range steps {
		movedAway[step.MovedTo] = true
	}
	lastGit := ""
	for _, step := range steps {
		if step.ListedAs != "" {
			if line := "change  " + step.ListedAs; !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
			continue
		}
		switch git := step.GitFolder(); {
		case git != "" && git == lastGit, movedAway[step.Path] && !step.New.Exists():
		case git == step.Path && !step.New.Exists():
			lines = append(lines, step.String())
		case git == step.Path:
			lines = append(lines, step.String()+" (with its config and hooks)")
		case git != "":
			lines = append(lines, "repair  "+git+"/")
		case step.MovedTo != "":
			lines = append(lines, "move    "+step.MovedTo+" to "+step.Path)
		case step.LeavesSome:
			lines = append(lines, step.String()+" (but for the build output or files of yours in it)")
		case step.ToLastSave:
			lines = append(lines, step.String()+" (to what you last saved)")
		case step.SetsAside() && !movedAway[step.Path]:
			lines = append(lines, step.String()+" (what is there is set aside)")
		default:
			lines = append(lines, step.String())
		}
		if git := step.GitFolder(); git != "" {
			lastGit = git
		}
	}
	return lines
}

func lostLines(u undoing) (lines []string) {
	for _, c := range u.Lost {
		lines = append(lines, c.Path+": "+c.Skipped())
	}
	for _, turn := range u.turns {
		for _, path := range turn.Unstored {
			lines = append(lines, path+": it lies in a build product or a dependency tree")
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func gitFolders(steps []checkpoint.Step) (folders []string) {
	for _, step := range steps {
		folders = append(folders, step.GitFolder()+"/")
	}
	return slices.Compact(folders)
}

// preview says what an undo would do.
func preview(u undoing) string {
	doubtful := "files that you may have changed since:"
	if slices.ContainsFunc(u.turns, func(turn checkpoint.Turn) bool { return turn.After == "" || turn.Lingers }) {
		doubtful = "files that you may have changed since, or else a turn that was cut off or left a task running:"
	}
	text := section("files:", stepLines(u.Clean)) +
		section(doubtful, stepLines(u.Conflicts)) +
		section("repositories whose commits, branches or stash have changed:", gitFolders(u.History)) +
		section("in git's folder, the turn changed these, and so have you:", u.SharedPaths) +
		section("stays as it is, since you have moved HEAD:", u.KeptIndexes) +
		section("git's folder lies outside the workspace, so these stay as they are:", historyMoves(u.turns)) +
		section("cannot be restored:", lostLines(u))
	if text == "" {
		return "no file changes"
	}
	return strings.TrimSpace(text)
}

// reach is how much of an undo the user wants beyond its clean steps.
type reach struct{ conflicts, history bool }

func (r reach) keepsHistoryOf(u undoing) bool {
	return len(u.History) > 0 && !r.history || r.keepsSharedHistoryOf(u)
}

func (r reach) keepsSharedHistoryOf(u undoing) bool {
	return len(u.SharedHistory) > 0 && (!r.history || !r.conflicts)
}

func reachOf(answer app.Answer) reach {
	return reach{conflicts: answer.Name == "all" || answer.Name == "both", history: answer.Name == "git" || answer.Name == "both"}
}

const answerNo = "n"

func question(title string, u undoing) app.Question {
	choices := []app.Choice{{Names: []string{"y", "yes"}, Label: "go back"}}
	var kept []string
	if len(u.Conflicts) > 0 {
		kept = append(kept, "your changes")
		choices = append(choices, app.Choice{Names: []string{"all"}, Label: "set your changes aside too"})
	}
	if len(u.History)+len(u.SharedHistory) > 0 {
		kept = append(kept, "git's history")
	}
	if len(u.History) > 0 {
		choices = append(choices, app.Choice{Names: []string{"git"}, Label: "take branches, stash and index back too"})
	}
	switch {
	case len(u.SharedHistory) > 0:
		choices = append(choices, app.Choice{Names: []string{"both"}, Label: "take all back, your own changes to those too"})
	case len(kept) == 2:
		choices = append(choices, app.Choice{Names: []string{"both"}, Label: "all and git"})
	}
	if len(kept) > 0 {
		choices[0].Label += ", but keep " + strings.Join(kept, " and ")
	}
	return app.Question{Title: title, Detail: preview(u), Choices: append(choices, app.Choice{Names: []string{answerNo, "no"}, Label: "stay"})}
}

// aftermath says in what the tree still differs from what it was, and where things went.
func aftermath(u undoing, chosen reach, aside []checkpoint.SetAside) string {
	var moves, differences []string
	for _, item := range aside {
		moves = append(moves, item.Path+" is now "+item.Now)
	}
	if len(u.Conflicts) > 0 && !chosen.conflicts {
		differences = append(differences, "your changes were kept")
	}
	if chosen.keepsHistoryOf(u) {
		differences = append(differences, "git's history was kept")
	}
	if len(historyMoves(u.turns)) > 0 {
		differences = append(differences, "git's branches, stash and index could not be taken back")
	}
	if lost := len(lostLines(u)); lost > 0 {
		differences = append(differences, phrase.Count(lost, "path")+" could not be restored")
	}
	text := section("set aside, since it may have no other copy:", moves)
	if len(differences) > 0 {
		text += strings.Join(differences, "; ") + "\n"
	}
	return text
}

func describeUncovered(paths []checkpoint.Uncovered) string {
	var held, unheld, unreadable []string
	for _, u := range paths {
		switch {
		case u.Unreadable():
			unreadable = append(unreadable, u.Path)
		case u.Held:
			held = append(held, u.Path)
		default:
			unheld = append(unheld, u.Path)
		}
	}
	const noRoom = " (there is no room for a copy in NULLRAY_CHECKPOINT_QUOTA, or on the disk)"
	var parts []string
	if len(held) > 0 {
		parts = append(parts, "a change inside "+enumerate(held)+noRoom)
	}
	if len(unheld) > 0 {
		parts = append(parts, "the loss of "+enumerate(unheld)+noRoom)
	}
	if len(unreadable) > 0 {
		parts = append(parts, "the loss of "+enumerate(unreadable)+" (nullray cannot read that)")
	}
	if len(parts) == 0 {
		return ""
	}
	return "an undo could not take back " + strings.Join(parts, ", nor ")
}

// removalNotes tell of what a turn has removed that its checkpoint does not hold.
func removalNotes(products []string, saved []checkpoint.SetAside, unsaved error) (notes []string) {
	if len(products) > 0 {
		notes = append(notes, "this turn removed build products or dependencies, which an undo does not bring back: "+enumerate(products))
	}
	var names []string
	for _, file := range saved {
		if file.Now == "" {
			names = append(names, file.Path)
		} else {
			notes = append(notes, safetext.Line("this turn removed "+file.Path+", and the checkpoints' disk has no room for it; an undo does not bring it back, but a copy is at "+file.Now))
		}
	}
	slices.Sort(names)
	if len(names) > 0 {
		notes = append(notes, fmt.Sprintf("this turn removed %s; a copy is kept beside the checkpoints for %d days, for an undo", enumerate(names), checkpoint.HeldDays))
	}
	if unsaved != nil {
		notes = append(notes, "this turn removed what could not be saved for an undo: "+safetext.Line(unsaved.Error()))
	}
	return notes
}
