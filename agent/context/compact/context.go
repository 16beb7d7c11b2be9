package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"nullray/agent/model"
	"nullray/profiles/setting"
)

// describe is /context.
func (c *Compactor) describe(ctx context.Context, _ string) error {
	request := c.app.Frame()
	request.Messages = c.app.History.Messages()
	capacity := max(1, c.capacity(ctx))
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(label string, size int) {
		_, _ = fmt.Fprintf(table, "%s\t%7d\t%3d%%\n", label, c.tokens(size), size*100/capacity)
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
	_ = table.Flush()
	c.app.UI.Print(fmt.Sprintf("%sestimated tokens, of %d; compaction starts at %d%%", &text, c.tokens(capacity+1), fullAt))
	c.listLoaded()
	return nil
}

func (c *Compactor) listLoaded() {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, loaded := range c.app.Loaded {
		for _, line := range loaded() {
			_, _ = fmt.Fprint(table, "\n  ", line)
		}
	}
	_ = table.Flush()
	if text.Len() > 0 {
		c.app.UI.Print("loaded:" + text.String())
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
