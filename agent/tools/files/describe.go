package files

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"nullray/agent/tools/files/charset"
	"nullray/sandbox/excerpt"
)

const maxPreview = 1 << 20

// description is what became of one file.
type description struct {
	summary   string
	diff      string // empty if none can show it
	unchanged bool
}

func (c *changeSet) descriptions(yield func(description) bool) {
	for _, d := range c.drafts {
		if c.removalFor(d) == nil && !yield(d.describe()) {
			return
		}
	}
	for _, r := range c.removals {
		if r.isMove {
			continue
		}
		gone := description{summary: "deleted " + r.path}
		if r.draft != nil {
			gone.diff = r.draft.diff("a/"+r.path, os.DevNull, r.draft.before, nil)
		}
		if !yield(gone) {
			return
		}
	}
}

// preview gives the diff whole or not at all: the user must see all of what
// they approve, and without a diff they are shown the call's arguments.
func (c *changeSet) preview() string {
	var whole strings.Builder
	for d := range c.descriptions {
		whole.WriteString(d.diff)
		if d.diff == "" && !d.unchanged || whole.Len() > maxPreview {
			return ""
		}
	}
	return whole.String()
}

func (c *changeSet) report() (summary, diff string) {
	var summaries, diffs excerpt.Writer
	for d := range c.descriptions {
		_, _ = summaries.Write([]byte(d.summary + "\n"))
		_, _ = diffs.Write([]byte(d.diff))
	}
	return summaries.Take(), diffs.Take()
}

func (d *draft) describe() description {
	what, from, before := "changed "+d.path, "a/"+d.path, d.before
	switch {
	case d.movedFrom != nil && d.info == nil:
		what, from, before = "moved "+d.movedFrom.path+" to "+d.path, "a/"+d.movedFrom.path, d.movedFrom.before
	case d.movedFrom != nil:
		// One diff cannot show both the file that goes and the one that it replaces.
		return description{summary: "moved " + d.movedFrom.path + " over " + d.path}
	case d.info == nil:
		what, from = "created "+d.path, os.DevNull
	case bytes.Equal(d.before, d.after):
		return description{summary: d.path + " already holds that text", unchanged: true}
	}
	diff := d.diff(from, "b/"+d.path, before, d.after)
	size := fmt.Sprintf(" (%d bytes)", len(d.after))
	if _, hunks, found := strings.Cut(diff, "\n@@"); found {
		size = fmt.Sprintf(" (+%d -%d)", strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-"))
	}
	if d.known == stale {
		size += "; other parts of it have changed since you read it"
	}
	return description{summary: what + size, diff: diff}
}

func (d *draft) diff(from, to string, before, after []byte) string {
	before, after = d.charset.Decode(before), d.charset.Decode(after)
	if charset.IsBinary(before) || charset.IsBinary(after) {
		return ""
	}
	return boundedDiff(from, to, before, after)
}
