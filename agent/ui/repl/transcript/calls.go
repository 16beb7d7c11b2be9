package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"nullray/agent"
	"nullray/agent/internal/phrase"
	"nullray/agent/ui/repl/render"
	"nullray/profiles/setting"
)

const indent = "  "

// fold is how many lines of a long block stay, at its start and at its end.
type fold struct{ head, tail int }

func (t *Transcript) bullet() string { return t.Screen.Glyph("● ", "* ") }

// subject is what a call works on: a search's pattern, a task, a command or a path.
func subject(call agent.Call) string {
	pattern, target := gjson.GetBytes(call.Args, "pattern").String(), call.Subject()
	task, input := gjson.GetBytes(call.Args, "task_id").String(), gjson.GetBytes(call.Args, "input").String()
	isOfTask := task != "" && gjson.GetBytes(call.Args, "command").Str == ""
	switch {
	case isOfTask && input != "":
		return "task " + task + " < " + strings.TrimSuffix(input, "\n")
	case isOfTask:
		return "task " + task
	case pattern == "":
		return cmp.Or(target, gjson.GetBytes(call.Args, "@values.0").Str)
	case target == "" || target == "." || strings.HasPrefix(pattern, target):
		return pattern
	}
	return pattern + " in " + target
}

func (t *Transcript) showCall(e agent.CallEnded) {
	t.EndReply()
	mark, name, text := t.Theme.Good, strings.TrimSpace(e.Call.Tool.Name), strings.TrimRight(e.Result.Text, "\n")
	block := Block{Title: strings.TrimSpace(name + " " + subject(e.Call)), Text: text, rows: render.Lines(t.Theme.Dim, text)}
	keep := fold{2, 4}
	var notes render.Line
	switch {
	case e.Result.Failed:
		mark, keep, notes = t.Theme.Bad, fold{3, 9}, render.Text(t.Theme.Bad, "  failed")
		if len(block.rows) == 1 { // a sentence, rather than a program's output
			block.rows = block.rows[0].Wrap(t.width() - len(indent))
		}
	case e.Result.Diff != "":
		patch := render.Diff(t.Theme, e.Result.Diff, strings.Count(e.Result.Diff, "\n+++ ") > 1)
		t.LastDiff, block.Text, block.rows, keep = e.Result.Diff, e.Result.Diff, patch.Lines, fold{head: 40}
		notes = render.Text(t.Theme.Good, fmt.Sprintf("  +%d", patch.Added)).Add(t.Theme.Bad, fmt.Sprintf(" -%d", patch.Removed))
		block.hidden = !setting.ViewAuto.In(t.Settings())
		if block.hidden {
			keep = fold{}
		}
	case e.Call.Tool.Parallel:
		keep = fold{}
	}
	if e.Took >= time.Second {
		notes = notes.Add(t.Theme.Dim, "  "+Elapsed(e.Took))
	}
	title := render.Text(mark, t.bullet()).Add(t.Theme.Bold, name).Add("", strings.TrimPrefix(block.Title, name))
	t.showBlock(t.shorten(title).Join(notes), block, keep)
}

// shorten keeps a long title to about two rows. /expand has all of it.
func (t *Transcript) shorten(title render.Line) render.Line {
	if !setting.Collapse.In(t.Settings()) {
		return title
	}
	return title.Fit(2*t.width() - 30)
}

func (t *Transcript) showBlock(title render.Line, block Block, keep fold) {
	const longLine = 400
	rows, number := block.rows, t.Blocks.add(block)
	left := len(rows) - keep.head - keep.tail
	note := fmt.Sprintf("%s, /expand %d", phrase.Count(left, "line"), number)
	switch {
	case len(rows) == 0:
	case !block.hidden && !setting.Collapse.In(t.Settings()):
	case keep == fold{}:
		title, rows = title.Add(t.Theme.Dim, "  ("+note+")"), nil
	case left > 1:
		rows = slices.Concat(rows[:keep.head], []render.Line{render.Text(t.Theme.Dim, "... "+note)}, rows[keep.head+left:])
		fallthrough
	default:
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i] = rows[i].Fit(longLine)
		}
	}
	t.printBlock(title, rows)
}

func (t *Transcript) printBlock(title render.Line, rows []render.Line) {
	if len(rows) == 0 {
		t.print(brief, title)
	} else {
		t.print(long, append([]render.Line{title}, render.Gutter(render.Text("", indent), rows, t.width())...)...)
	}
}

// Expand shows a block whole.
func (t *Transcript) Expand(block Block) {
	t.EndReply()
	t.printBlock(render.Text(t.Theme.Accent, t.bullet()).Add(t.Theme.Bold, block.Title), block.rows)
}

// Elapsed is a time in whole seconds.
func Elapsed(d time.Duration) string { return d.Truncate(time.Second).String() }
