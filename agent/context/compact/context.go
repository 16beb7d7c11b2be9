package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// describe is /context.
func (c *Compactor) describe(ctx context.Context, _ string) error {
	request := c.app.Frame()
	request.Messages = c.app.History.Messages()
	capacity := max(1, c.capacity(ctx))
	var rows strings.Builder
	row := func(label string, size int) {
		fmt.Fprintf(&rows, "%s\t%7d\t%3d%%\n", label, c.tokens(size), size*100/capacity)
	}
	size := setting.PromptFull
	if c.app.Lean() {
		size = setting.PromptLean
	}
	_, listed := c.app.Catalog()
	row("system prompt ("+size+")", len(request.System)+len(c.app.DescribeSituation()))
	row(fmt.Sprintf("%d tools (%d more by name)", len(request.Tools), len(listed)), toolsSize(request.Tools))
	sizes := sizesByKind(request.Messages)
	for _, kind := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], strings.Compare(a, b)) }) {
		row(kind, sizes[kind])
	}
	row("free", max(0, capacity-requestSize(request)))
	c.app.UI.Print(fmt.Sprintf("%sestimated tokens, of %d; compaction starts at %d%%", phrase.Table(rows.String()), c.tokens(capacity+1), fullAt))
	c.listLoaded()
	return nil
}

func (c *Compactor) listLoaded() {
	var rows strings.Builder
	for _, loaded := range c.app.Loaded {
		for _, line := range loaded() {
			fmt.Fprint(&rows, "\n  ", line)
		}
	}
	if rows.Len() > 0 {
		c.app.UI.Print("loaded:" + phrase.Table(rows.String()))
	}
}

func sizesByKind(messages []model.Message) map[string]int {
	sizes := map[string]int{}
	for _, m := range messages {
		kind := "your messages"
		switch {
		case IsNotes(m):
			kind = "notes from compaction"
		case m.Role == model.System:
			continue
		case m.Role == model.Reminder:
			kind = "reminders"
		case m.Role == model.Assistant:
			kind = "replies and calls"
		case m.Role == model.Tool:
			kind = "results of " + oneLine(m.Name, 40)
		}
		sizes[kind] += messageSize(&m)
	}
	return sizes
}
